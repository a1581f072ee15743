package snapshot

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Edit is one change to one view's objects.
type Edit struct {
	view *View
	key  key
	// object is nil for a removal.
	object metav1.Object
}

// Put adds an object, or replaces the one of that name. To change an object of a snapshot, put a deep copy: pods
// share their specs and labels.
func (o Of[T]) Put(object *T) Edit { return o.PutObject(any(object).(metav1.Object)) }

// PutObject is Put for an object that the view has decoded.
func (v *View) PutObject(object metav1.Object) Edit { return Edit{v, keyOf(object), object} }

// Remove takes an object away, if it is there.
func (v *View) Remove(namespace, name string) Edit { return Edit{view: v, key: key{namespace, name}} }

// With returns the snapshot after the edits, of which the last one for an object wins. The receiver stays as it is,
// and the two share all that was not edited. The result's Meta is its own, so the caller may set a new ServerVersion.
// Coverage and inventory still describe what was read.
func (s *Snapshot) With(edits ...Edit) *Snapshot {
	changes := map[string]map[key]metav1.Object{}
	views := map[string]*View{}
	for _, edit := range edits {
		id := edit.view.ID
		if changes[id] == nil {
			changes[id] = map[key]metav1.Object{}
			views[id] = edit.view
		}
		changes[id][edit.key] = edit.object
	}
	edited := *s
	edited.Facts = maps.Clone(s.Facts)
	edited.tables = maps.Clone(s.tables)
	for id, changed := range changes {
		t := s.tables[id]
		t.objects = applyChanges(t.objects, changed)
		t.typed = views[id].collect(t.objects)
		edited.tables[id] = t
	}
	return &edited
}

// applyChanges merges changes into sorted objects. A nil object is a removal.
func applyChanges(objects []metav1.Object, changes map[key]metav1.Object) []metav1.Object {
	merged := make([]metav1.Object, 0, len(objects)+len(changes))
	for _, changed := range slices.SortedFunc(maps.Keys(changes), key.compare) {
		at, found := search(objects, changed)
		merged = append(merged, objects[:at]...)
		if found {
			at++
		}
		objects = objects[at:]
		if object := changes[changed]; object != nil {
			merged = append(merged, object)
		}
	}
	return append(merged, objects...)
}
