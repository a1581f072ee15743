package snapshot

import (
	"cmp"
	"slices"
	"sort"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Snapshot is a cluster at one time. It never changes, and neither may the objects that it hands out.
type Snapshot struct {
	Meta
	tables    map[string]table
	coverage  map[string]Coverage
	inventory map[string]int
}

// Meta is what a source knows beside the objects.
type Meta struct {
	// Live is set when the objects came from an API server.
	Live       bool      `json:"live,omitempty"`
	CapturedAt time.Time `json:"capturedAt,omitzero"`
	// ServerVersion is the API server's gitVersion, where known.
	ServerVersion string `json:"serverVersion,omitempty"`
	// Formats names the kinds of dump that were read, such as "insights".
	Formats []string `json:"formats,omitempty"`
	// Notes say what was passed over in the input.
	Notes []string `json:"notes,omitempty"`
	Facts Facts    `json:"facts,omitempty"`
}

// table holds one view's objects, sorted by namespace and name.
type table struct {
	objects []metav1.Object
	typed   any
	// revision counts the view's Revisions that all of the objects have.
	revision int
}

// Inventory counts the distinct objects read, by Kind.group.
func (s *Snapshot) Inventory() map[string]int { return s.inventory }

// List returns the view's objects, sorted by namespace and name.
func (o Of[T]) List(s *Snapshot) []*T {
	typed, _ := s.tables[o.ID].typed.([]*T)
	return typed
}

// In returns the objects of one namespace, sorted by name.
func (o Of[T]) In(s *Snapshot, namespace string) []*T {
	objects := s.tables[o.ID].objects
	first := sort.Search(len(objects), func(i int) bool { return objects[i].GetNamespace() >= namespace })
	end := sort.Search(len(objects), func(i int) bool { return objects[i].GetNamespace() > namespace })
	return o.List(s)[first:end:end]
}

// Objects is List for code that handles any kind.
func (v *View) Objects(s *Snapshot) []metav1.Object { return s.tables[v.ID].objects }

// Object is Get for code that handles any kind.
func (v *View) Object(s *Snapshot, namespace, name string) metav1.Object {
	objects := s.tables[v.ID].objects
	if i, found := search(objects, key{namespace, name}); found {
		return objects[i]
	}
	return nil
}

// Get returns one object, or nil.
func (o Of[T]) Get(s *Snapshot, namespace, name string) *T {
	i, found := search(s.tables[o.ID].objects, key{namespace, name})
	if !found {
		return nil
	}
	return o.List(s)[i]
}

// Ref names one of the view's objects in a finding.
func (v *View) Ref(object metav1.Object) *report.Object {
	apiVersion, kind := v.GroupKind().WithVersion(v.Version).ToAPIVersionAndKind()
	return &report.Object{APIVersion: apiVersion, Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

func search(sorted []metav1.Object, want key) (int, bool) {
	return slices.BinarySearchFunc(sorted, want, func(object metav1.Object, want key) int {
		return keyOf(object).compare(want)
	})
}

type key struct{ namespace, name string }

func keyOf(object metav1.Object) key { return key{object.GetNamespace(), object.GetName()} }

func (k key) compare(other key) int {
	if order := cmp.Compare(k.namespace, other.namespace); order != 0 {
		return order
	}
	return cmp.Compare(k.name, other.name)
}
