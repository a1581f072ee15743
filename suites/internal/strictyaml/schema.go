package strictyaml

import "reflect"

// A Schema is the part of JSON Schema that describes our structs.
type Schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	// Additional is false for a struct, and the schema of the values for a map.
	Additional any                `json:"additionalProperties,omitempty"`
	Items      *Schema            `json:"items,omitempty"`
	OneOf      []*Schema          `json:"oneOf,omitempty"`
	Defs       map[string]*Schema `json:"$defs,omitempty"`
}

// A Describer is a type whose UnmarshalYAML takes something other than its fields.
type Describer interface{ Schema() *Schema }

// SchemaOf describes the YAML that Decode takes for a type.
func SchemaOf(t reflect.Type) *Schema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if describer, ok := reflect.New(t).Interface().(Describer); ok {
		return describer.Schema()
	}
	switch t.Kind() {
	case reflect.Struct:
		return structSchema(t)
	case reflect.Slice:
		return &Schema{Type: []string{"array"}, Items: SchemaOf(t.Elem())}
	case reflect.Map:
		return &Schema{Type: []string{"object"}, Additional: SchemaOf(t.Elem())}
	case reflect.Int:
		return &Schema{Type: []string{"integer"}}
	case reflect.Float64:
		return &Schema{Type: []string{"number"}}
	case reflect.Bool:
		return &Schema{Type: []string{"boolean"}}
	}
	// Any scalar reads as a string, as the 5 does in [sleep, 5].
	return &Schema{Type: []string{"string", "number", "boolean"}}
}

func structSchema(t reflect.Type) *Schema {
	s := &Schema{Type: []string{"object"}, Properties: map[string]*Schema{}, Additional: false}
	for _, f := range fieldsOf(t) {
		s.Properties[f.key] = SchemaOf(f.typ)
		s.Properties[f.key].Description = f.doc
		if f.required {
			s.Required = append(s.Required, f.key)
		}
	}
	if len(s.Required) == 0 {
		s.Type = append(s.Type, "null")
	}
	return s
}
