// Package fieldset reduces an object to the fields that it sets, and finds those that a CRD's schema would drop.
package fieldset

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
)

// Set is an object's JSON with every value replaced by true, and without its metadata and its empty fields.
type Set string

// Document is a decoded object, values included.
type Document struct{ fields map[string]any }

// Parse decodes an object, and leaves out what no schema prunes. Its error never quotes the data.
func Parse(data []byte) (Document, error) {
	var d Document
	if json.Unmarshal(data, &d.fields) != nil {
		return d, fmt.Errorf("its %d bytes are not a JSON object", len(data))
	}
	for _, key := range []string{"apiVersion", "kind", "metadata"} {
		delete(d.fields, key)
	}
	return d, nil
}

// Set drops the document's values.
func (d Document) Set() Set { return Set(encode(outline(d.fields))) }

// Lacks returns the paths at which the other document has data and this one has no field.
func (d Document) Lacks(other Document) []string {
	paths := missing(nil, "", other.fields, d.fields)
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Schema is one version of a CRD, as the API server prunes by it.
type Schema struct{ structural *schema.Structural }

// NewSchema reads an openAPIV3Schema, which has one form in v1 and v1beta1 CRDs.
func NewSchema(data []byte) (*Schema, error) {
	var external apiextensionsv1.JSONSchemaProps
	if err := json.Unmarshal(data, &external); err != nil {
		return nil, err
	}
	var internal apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &internal, nil); err != nil {
		return nil, err
	}
	structural, err := schema.NewStructural(&internal)
	return &Schema{structural}, err
}

// Drops returns the paths that the API server would prune, such as "spec.units[].enable", in order.
func (s *Schema) Drops(set Set) ([]string, error) {
	before, err := Parse([]byte(set))
	if err != nil {
		return nil, err
	}
	after, _ := Parse([]byte(set)) // It has just parsed.
	pruning.Prune(after.fields, s.structural, true)
	return after.Lacks(before), nil
}

// outline returns nil for a value that holds nothing. A list keeps one item of each shape.
func outline(value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for key, child := range value {
			child = outline(child)
			if child != nil {
				kept[key] = child
			}
		}
		if len(kept) > 0 {
			return kept
		}
	case []any:
		shapes := map[string]any{}
		for _, item := range value {
			item = outline(item)
			if item != nil {
				shapes[encode(item)] = item
			}
		}
		var kept []any
		for _, key := range slices.Sorted(maps.Keys(shapes)) {
			kept = append(kept, shapes[key])
		}
		if len(kept) > 0 {
			return kept
		}
	default:
		if value != nil && value != "" {
			return true
		}
	}
	return nil
}

func encode(value any) string {
	data, _ := json.Marshal(value) // Decoded JSON always marshals.
	return string(data)
}

// missing compares lists only when their lengths agree, since pruning never removes an item.
func missing(paths []string, path string, before, after any) []string {
	switch before := before.(type) {
	case map[string]any:
		kept, isObject := after.(map[string]any)
		for key, child := range before {
			if other, found := kept[key]; found {
				paths = missing(paths, join(path, key), child, other)
			} else if isObject && hasData(child) {
				paths = append(paths, join(path, key))
			}
		}
	case []any:
		if kept, _ := after.([]any); len(kept) == len(before) {
			for i := range before {
				paths = missing(paths, path+"[]", before[i], kept[i])
			}
		}
	}
	return paths
}

// hasData is false for zero values, which any Go controller omits when it writes an object back.
func hasData(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), hasData)
	case []any:
		return len(value) > 0
	}
	return value != nil && value != "" && value != false && value != 0.0
}

func join(path, key string) string {
	if key == "" || strings.ContainsAny(key, ".[] \n") {
		return path + "[" + strconv.Quote(key) + "]"
	}
	return strings.TrimPrefix(path+"."+key, ".")
}
