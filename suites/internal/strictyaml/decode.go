// Package strictyaml reads YAML into structs with errors that name their line, and derives a JSON Schema from the same
// structs. A field's key is in its yaml tag and its description in its doc tag. The tag need:"yes" makes it required.
package strictyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Unmarshal reads a file that has one document.
func Unmarshal(data []byte, into any) error {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var document, second yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return errors.New("it is empty")
	} else if err != nil {
		return malformed(err)
	}
	if err := decoder.Decode(&second); err == nil && second.Content[0].Tag != "!!null" {
		return fmt.Errorf("line %d: a second document begins; give each its own file", second.Line)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return malformed(err)
	}
	// This finds repeated keys, and aliases that contain themselves, before anything follows them.
	if err := document.Decode(new(any)); err != nil {
		return plain(err)
	}
	return Decode(document.Content[0], into)
}

// Decode is node.Decode that refuses unknown keys and missing ones. Call it from an UnmarshalYAML method too.
func Decode(node *yaml.Node, into any) error {
	if err := check(node, reflect.TypeOf(into).Elem(), "this"); err != nil {
		return err
	}
	return plain(node.Decode(into))
}

func malformed(err error) error {
	return fmt.Errorf("%w; this is not valid YAML, which takes only plain spaces to indent and after a colon", plain(err))
}

func plain(err error) error {
	var mistyped *yaml.TypeError
	switch {
	case err == nil:
		return nil
	case errors.As(err, &mistyped):
		return errors.New(mistyped.Errors[0])
	}
	return errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
}

var unmarshaler = reflect.TypeFor[yaml.Unmarshaler]()

func check(node *yaml.Node, t reflect.Type, name string) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if reflect.PointerTo(t).Implements(unmarshaler) {
		return nil
	}
	null := node.Tag == "!!null"
	switch t.Kind() {
	case reflect.Struct:
		if node.Kind != yaml.MappingNode && !null {
			return fmt.Errorf("line %d: %s must be a mapping, with keys such as %s", node.Line, name, fieldsOf(t)[0].key)
		}
		return checkKeys(node, fieldsOf(t))
	case reflect.Slice:
		if node.Kind != yaml.SequenceNode && !null {
			return fmt.Errorf("line %d: %s must be a list, as in [a, b]", node.Line, name)
		}
		for _, item := range node.Content {
			if item.Tag == "!!null" {
				return fmt.Errorf("line %d: an item of %s is empty", item.Line, name)
			}
			if err := check(item, t.Elem(), "an item of "+name); err != nil {
				return err
			}
		}
	case reflect.Int:
		if node.Tag != "!!int" { // The library would round 1.5 down.
			return fmt.Errorf("line %d: %s must be a whole number", node.Line, name)
		}
	}
	return nil
}

func checkKeys(node *yaml.Node, fields []field) error {
	given := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		i := slices.IndexFunc(fields, func(f field) bool { return f.key == key.Value })
		if i < 0 {
			var known []string
			for _, f := range fields {
				known = append(known, f.key)
			}
			return fmt.Errorf("line %d: unknown key %q; the keys here are %s", key.Line, key.Value, strings.Join(known, ", "))
		}
		given[key.Value] = value.Tag != "!!null" && (value.Kind != yaml.ScalarNode || value.Value != "")
		if err := check(value, fields[i].typ, key.Value); err != nil {
			return err
		}
	}
	for _, f := range fields {
		if f.required && !given[f.key] {
			return fmt.Errorf("line %d: %q is missing", node.Line, f.key)
		}
	}
	return nil
}

type field struct {
	key, doc string
	required bool
	typ      reflect.Type
}

func fieldsOf(t reflect.Type) []field {
	var fields []field
	for f := range t.Fields() {
		switch key := f.Tag.Get("yaml"); key {
		case "":
		case ",inline":
			fields = append(fields, fieldsOf(f.Type)...)
		default:
			fields = append(fields, field{key: key, doc: f.Tag.Get("doc"), required: f.Tag.Get("need") == "yes", typ: f.Type})
		}
	}
	return fields
}
