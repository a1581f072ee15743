package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Source reads the given views from somewhere. Sources alone do I/O.
type Source func(ctx context.Context, views []*View) (*Snapshot, error)

// Builder collects objects for a Snapshot. Its methods are safe for concurrent use.
type Builder struct {
	Meta Meta
	Pool *Pool
	// Observe, where set, sees each object that is put, one at a time, with the copy that was there before or nil.
	Observe func(view *View, object, earlier metav1.Object)

	views  []*View
	byKind map[schema.GroupKind][]*View

	mu        sync.Mutex
	objects   map[string]map[key]metav1.Object
	seen      map[schema.GroupKind]map[uint64]struct{}
	counted   map[string]int
	coverage  map[string]Coverage
	revisions map[string]int
}

// NewBuilder starts a snapshot of the given views.
func NewBuilder(views []*View) *Builder {
	b := &Builder{
		Pool:      &Pool{},
		views:     views,
		byKind:    map[schema.GroupKind][]*View{},
		objects:   map[string]map[key]metav1.Object{},
		seen:      map[schema.GroupKind]map[uint64]struct{}{},
		coverage:  map[string]Coverage{},
		revisions: map[string]int{},
	}
	for _, view := range views {
		b.byKind[view.GroupKind()] = append(b.byKind[view.GroupKind()], view)
		b.objects[view.ID] = map[key]metav1.Object{}
		b.revisions[view.ID] = len(view.Revisions)
	}
	return b
}

// Views returns the views being read.
func (b *Builder) Views() []*View { return b.views }

// Wants tells whether any view reads this kind. Add only counts the others, and needs no Data for them.
func (b *Builder) Wants(kind schema.GroupKind) bool { return len(b.byKind[kind]) > 0 }

// Add counts an object, and gives it to each view of its kind.
func (b *Builder) Add(raw Raw) error {
	decoded, err := b.Decode(raw)
	if err == nil {
		b.Keep(decoded)
	}
	return err
}

// Decoded is an object that is not in the snapshot yet, for a source that keeps all of a file or none of it.
type Decoded struct {
	Kind            schema.GroupKind
	Namespace, Name string
	// objects has a place for each view of the kind.
	objects []metav1.Object
}

// Decode is the first half of Add.
func (b *Builder) Decode(raw Raw) (Decoded, error) {
	views := b.byKind[raw.GroupKind()]
	if len(views) > 0 && !views[0].Namespaced {
		raw.Namespace = ""
	}
	decoded := Decoded{
		Kind: raw.GroupKind(), Namespace: raw.Namespace, Name: raw.Name, objects: make([]metav1.Object, len(views)),
	}
	for i, view := range views {
		if !view.selects(raw.Namespace, raw.Name) {
			continue
		}
		var err error
		if decoded.objects[i], err = view.Decode(raw, b.Pool); err != nil {
			return Decoded{}, fmt.Errorf("%s %q: %w", raw.Kind, raw.Name, err)
		}
	}
	return decoded, nil
}

// Keep is the second half of Add.
func (b *Builder) Keep(decoded Decoded) {
	b.mu.Lock()
	b.count(decoded.Kind, key{decoded.Namespace, decoded.Name})
	b.mu.Unlock()
	for i, object := range decoded.objects {
		if object != nil {
			b.Put(b.byKind[decoded.Kind][i], object)
		}
	}
}

// Put adds objects that the view has decoded. Of two copies of an object the newer stays, whichever came first.
func (b *Builder) Put(view *View, objects ...metav1.Object) {
	b.mu.Lock()
	defer b.mu.Unlock()
	held := b.objects[view.ID]
	for _, object := range objects {
		k := keyOf(object)
		b.count(view.GroupKind(), k)
		if b.Observe != nil {
			b.Observe(view, object, held[k])
		}
		if other, ok := held[k]; !ok || newer(object, other) {
			held[k] = object
		}
	}
}

// Cover records how much of a view was read. A view that is never covered counts as not collected.
func (b *Builder) Cover(view *View, coverage Coverage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.coverage[view.ID] = coverage
}

// Count returns how many distinct objects of a kind were seen so far.
func (b *Builder) Count(kind schema.GroupKind) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.seen[kind])
}

// Build returns the snapshot. The builder must not be used afterwards.
func (b *Builder) Build() *Snapshot {
	s := &Snapshot{Meta: b.Meta, tables: map[string]table{}, coverage: b.coverage, inventory: map[string]int{}}
	s.CapturedAt = s.CapturedAt.UTC()
	for _, view := range b.views {
		objects := slices.SortedFunc(maps.Values(b.objects[view.ID]), func(x, y metav1.Object) int {
			return keyOf(x).compare(keyOf(y))
		})
		s.tables[view.ID] = table{objects: objects, typed: view.collect(objects), revision: b.revisions[view.ID]}
	}
	maps.Copy(s.inventory, b.counted)
	for kind, seen := range b.seen {
		s.inventory[kind.String()] = max(len(seen), s.inventory[kind.String()])
	}
	return s
}

func (b *Builder) count(kind schema.GroupKind, k key) {
	if b.seen[kind] == nil {
		b.seen[kind] = map[uint64]struct{}{}
	}
	b.seen[kind][maphash.Comparable(seeds[0], k)] = struct{}{}
}

// newer orders copies by resource version, then by content, so that the order of the input decides nothing.
func newer(x, y metav1.Object) bool {
	a, b := x.GetResourceVersion(), y.GetResourceVersion()
	if order := cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)); order != 0 {
		return order > 0
	}
	first, _ := json.Marshal(x) // Both were decoded from JSON or protobuf, so both marshal.
	second, _ := json.Marshal(y)
	return cmp.Or(cmp.Compare(len(first), len(second)), bytes.Compare(first, second)) > 0
}
