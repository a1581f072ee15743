package admission

import (
	"reflect"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apimachinery/pkg/runtime"
)

var emptyMap = types.NewStringInterfaceMap(types.DefaultTypeAdapter, nil)

// input is an object that expressions can read, with the fields of it that we know.
type input struct {
	// object is nil where we know nothing of it.
	object any
	fields fields
	// decoded is the object as JSON has it. It is made on first use.
	decoded map[string]any
}

func (in *input) value(name string, e *evaluation) ref.Val {
	if in.decoded == nil && in.object != nil {
		in.decoded, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(in.object) // API types always convert.
	}
	if in.decoded == nil {
		e.meet(blindSpot{unknown: true, reads: name})
		return emptyMap
	}
	return place{evaluation: e, input: in, name: name}.wrap(in.decoded)
}

// place is a path within an input.
type place struct {
	evaluation *evaluation
	input      *input
	name, path string
	// open is set where every field within is known, unless it is listed as dropped.
	open bool
}

func (p place) wrap(value any) ref.Val {
	switch value := value.(type) {
	case map[string]any:
		return &partial{types.NewStringInterfaceMap(types.DefaultTypeAdapter, value), value, p}
	case []any:
		items := make([]ref.Val, len(value))
		for i, item := range value {
			items[i] = p.wrap(item)
		}
		return types.NewRefValList(types.DefaultTypeAdapter, items)
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

func (p place) unknown() {
	p.evaluation.meet(blindSpot{unknown: true, reads: strings.TrimSuffix(p.name+"."+p.path, ".")})
}

// partial is a map of which we know some fields. It tells the evaluation when an expression reads another, or looks
// at the map as a whole, so that a field that we dropped is never taken for one that is absent.
type partial struct {
	traits.Mapper
	values map[string]any
	at     place
}

// Find implements traits.Mapper.
func (m *partial) Find(key ref.Val) (ref.Val, bool) {
	name, _ := key.Value().(string)
	child := m.at
	child.path = strings.TrimPrefix(m.at.path+"."+name, ".")
	fields := m.at.input.fields
	switch extent := fields.extents[child.path]; {
	case extent == dropped, extent == inherited && !m.at.open:
		child.unknown()
		return m.Mapper.Find(key)
	case extent == whole:
		child.open = true
	}
	value, found := m.values[name]
	if !found || !fields.mixed[child.path] {
		return m.Mapper.Find(key)
	}
	return child.wrap(value), true
}

// Get implements traits.Indexer.
func (m *partial) Get(key ref.Val) ref.Val {
	if value, found := m.Find(key); found {
		return value
	}
	return m.Mapper.Get(key)
}

// Contains implements traits.Container.
func (m *partial) Contains(key ref.Val) ref.Val {
	_, found := m.Find(key)
	return types.Bool(found)
}

// Iterator implements traits.Iterable.
func (m *partial) Iterator() traits.Iterator {
	m.at.unknown()
	return m.Mapper.Iterator()
}

// Size implements traits.Sizer.
func (m *partial) Size() ref.Val {
	m.at.unknown()
	return m.Mapper.Size()
}

// Equal implements ref.Val.
func (m *partial) Equal(other ref.Val) ref.Val {
	m.at.unknown()
	return m.Mapper.Equal(other)
}

// ConvertToNative implements ref.Val.
func (m *partial) ConvertToNative(to reflect.Type) (any, error) {
	m.at.unknown()
	return m.Mapper.ConvertToNative(to)
}
