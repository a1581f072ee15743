package checks

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

type schema = apiextensionsv1.JSONSchemaProps

// realCRDs returns the projects' own CRDs that lie beside the repository, by name.
func realCRDs(t *testing.T) map[string]*apiextensionsv1.CustomResourceDefinition {
	files, _ := filepath.Glob("../../../../shared/crds/*/*.yaml") // The pattern is well formed.
	if len(files) == 0 {
		t.Skip("the real CRDs are not in ../shared/crds")
	}
	crds := map[string]*apiextensionsv1.CustomResourceDefinition{}
	for _, file := range files {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		data, err := os.ReadFile(file)
		if err := cmp.Or(err, yaml.Unmarshal(data, crd)); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		if crd.APIVersion == "apiextensions.k8s.io/v1" { // The others are kept for their history.
			crds[crd.Name] = crd
		}
	}
	return crds
}

// derived are the types that a view computes from an object, and whose fields are its own.
var derived = []reflect.Type{reflect.TypeFor[views.Fields](), reflect.TypeFor[views.MachineConfig]()}

// sharedField comes of one struct serving the settings of both Longhorn and Harvester, which alone has defaults.
const sharedField = "Setting.longhorn.io.default is not in the CRD"

// A misspelt field decodes to its zero value without an error, and its check then passes in silence.
func TestViewsMatchTheRealCRDs(t *testing.T) {
	crds, wanted := realCRDs(t), platforms.Views()
	for _, c := range All() {
		wanted = append(wanted, c.Views(check.Settings{})...)
	}
	var compared []string
	for _, view := range snapshot.Distinct(wanted) {
		crd := crds[view.GroupResource().String()]
		if crd == nil || !view.Custom {
			continue
		}
		compared = append(compared, view.ID)
		if crd.Spec.Names.Kind != view.Kind || (crd.Spec.Scope == apiextensionsv1.NamespaceScoped) != view.Namespaced {
			t.Errorf("%s: the CRD's kind is %s, and its scope %s", view.ID, crd.Spec.Names.Kind, crd.Spec.Scope)
		}
		var schemas []*schema
		served := false
		for _, version := range crd.Spec.Versions {
			schemas, served = append(schemas, version.Schema.OpenAPIV3Schema), served || version.Name == view.Version
		}
		if !served {
			t.Errorf("%s: the CRD has no version %s", view.ID, view.Version)
		}
		if !slices.Contains(derived, view.Type()) {
			for _, problem := range mismatches(view.ID, view.Type(), schemas) {
				if problem != sharedField {
					t.Error(problem)
				}
			}
		}
	}
	if len(compared) == 0 {
		t.Error("no view was compared")
	}
	t.Logf("compared %d views: %v", len(compared), compared)
}

func TestMismatchesAreFound(t *testing.T) {
	var view struct {
		Size   string `json:"size"`
		Colour string `json:"colour"`
		Name   string `json:"name"`
	}
	got := mismatches("w", reflect.TypeOf(view), []*schema{{Type: "object", Properties: map[string]schema{"size": {Type: "integer"}, "name": {Type: "string"}}}})
	if want := []string{"w.size is no string in the CRD", "w.colour is not in the CRD"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

var jsonTypes = map[reflect.Kind]string{
	reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int32: "integer", reflect.Int64: "integer",
	reflect.Float64: "number", reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object",
}

// mismatches lists the fields of a type that none of the API's versions has, or has with another type.
func mismatches(path string, goType reflect.Type, schemas []*schema) (problems []string) {
	for goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	_, decodesItself := reflect.New(goType).Interface().(json.Unmarshaler)
	switch want := jsonTypes[goType.Kind()]; {
	case len(schemas) == 0:
		return []string{path + " is not in the CRD"}
	case decodesItself || goType == reflect.TypeFor[metav1.ObjectMeta]() || slices.ContainsFunc(schemas, isOpen):
		return nil
	case !slices.ContainsFunc(schemas, func(s *schema) bool { return s.Type == want }):
		return []string{path + " is no " + want + " in the CRD"}
	case goType.Kind() != reflect.Struct:
		if want != "array" && want != "object" {
			return nil
		}
		return mismatches(path+"[]", goType.Elem(), children(schemas, ""))
	}
	for field := range goType.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous {
			problems = append(problems, mismatches(path, field.Type, schemas)...)
		} else if field.IsExported() && name != "-" {
			problems = append(problems, mismatches(path+"."+name, field.Type, children(schemas, name))...)
		}
	}
	return problems
}

func isOpen(s *schema) bool {
	return s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields && len(s.Properties) == 0
}

// children returns the schemas of a property, or of the items of a list or map.
func children(schemas []*schema, name string) (found []*schema) {
	for _, s := range schemas {
		if property, ok := s.Properties[name]; ok {
			found = append(found, &property)
		} else if s.Items != nil && name == "" {
			found = append(found, s.Items.Schema)
		} else if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
			found = append(found, s.AdditionalProperties.Schema)
		}
	}
	return found
}
