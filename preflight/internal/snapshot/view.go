// Package snapshot holds what was read from a cluster or a dump, and what was not.
package snapshot

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// View is one way of reading one kind: which objects, and which of their fields.
// Fetching, RBAC, coverage and the docs all derive from the views that checks declare.
type View struct {
	// ID names the view in snapshot files. It defaults to Kind.group; a kind's further views must set it.
	ID                             string
	Group, Version, Kind, Resource string
	Namespaced                     bool
	// Custom marks an API that a cluster need not serve.
	Custom bool
	// Namespace and Name narrow the view, where set.
	Namespace, Name string
	// AnyNameInDumps lifts Name for objects that are at hand anyway. The view's own filter must pick among them.
	AnyNameInDumps bool
	// FieldSelector narrows a live read. The view's own filter must do the same for dumps.
	FieldSelector string
	// Annotations lists the keys to keep; a trailing * matches a prefix. Others can hold secrets, and are dropped.
	Annotations []string
	// Optional marks a view that the first release didn't read. Older roles and snapshots lack it, so a gap in it
	// is named in the report, and never makes a check unknown.
	Optional bool
	// Revisions lists what the view has started to keep since it was released. Files store how many of them they
	// have, so only ever append to it.
	Revisions []Revision
	// Path is set for an Endpoint, which has no objects.
	Path string

	decode   func(Raw, *Pool) (metav1.Object, error)
	restore  func([]byte, *Pool) (metav1.Object, error)
	collect  func([]metav1.Object) any
	digest   func([]byte, Facts) error
	protobuf bool
}

// Raw is one object as a source found it. Its Data may be reused once it has been decoded.
type Raw struct {
	schema.GroupVersionKind
	Namespace, Name string
	Data            []byte
	// Protobuf is set when Data is not JSON.
	Protobuf bool
}

// Trim is what a view's trim function may know beside the object.
type Trim struct {
	// Version is the API version that the object came in.
	Version string
	Pool    *Pool
}

// Of is a view whose objects have type T.
type Of[T any] struct{ *View }

type pointerTo[T any] interface {
	*T
	metav1.Object
}

type protoMessage interface {
	Unmarshal([]byte) error
}

// Define makes a view whose type has the API's own shape, whole or in part. Trim drops what no check reads, and
// returns false to leave the object out. It may be nil, and must be safe to repeat. It must not change the
// insides of the types that Pool.options lists, which objects share from the start.
func Define[T any, P pointerTo[T]](view View, trim func(*T, Trim) bool) Of[T] {
	of := DefineFunc[T, P](view, func(raw Raw, pool *Pool) (*T, error) {
		object := new(T)
		var err error
		if message, ok := any(object).(protoMessage); ok && raw.Protobuf {
			err = message.Unmarshal(raw.Data)
		} else {
			err = unmarshal(raw.Data, object, pool.options())
		}
		if err != nil || trim != nil && !trim(object, Trim{Version: raw.Version, Pool: pool}) {
			return nil, err
		}
		return object, nil
	})
	// A custom struct inherits Unmarshal from the ObjectMeta that it embeds, so the method alone proves nothing.
	_, marshals := any(new(T)).(protoMessage)
	_, builtIn := any(new(T)).(interface{ GetObjectKind() schema.ObjectKind })
	of.protobuf = marshals && builtIn && !view.Custom
	of.restore = func(data []byte, pool *Pool) (metav1.Object, error) {
		return of.decode(Raw{GroupVersionKind: of.GroupKind().WithVersion(of.Version), Data: data}, pool)
	}
	return of
}

// DefineFunc makes a view whose type is derived from the object's JSON. Decode returns nil to leave the object out.
// T is stored in snapshot files as encoding/json writes it.
func DefineFunc[T any, P pointerTo[T]](view View, decode func(Raw, *Pool) (*T, error)) Of[T] {
	if view.ID == "" {
		view.ID = view.GroupKind().String()
	}
	view.decode = func(raw Raw, pool *Pool) (metav1.Object, error) {
		object, err := decode(raw, pool)
		if object == nil || err != nil {
			return nil, err
		}
		view.trimMeta(P(object), raw)
		return P(object), nil
	}
	view.restore = func(data []byte, _ *Pool) (metav1.Object, error) {
		object := new(T)
		return P(object), Unmarshal(data, object)
	}
	view.collect = func(objects []metav1.Object) any {
		typed := make([]*T, len(objects))
		for i, object := range objects {
			typed[i] = object.(P)
		}
		return typed
	}
	return Of[T]{&view}
}

// GroupKind returns the kind that the view reads.
func (v *View) GroupKind() schema.GroupKind { return schema.GroupKind{Group: v.Group, Kind: v.Kind} }

// GroupResource returns the name that kubectl and RBAC know the kind by.
func (v *View) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: v.Group, Resource: v.Resource}
}

// Protobuf tells whether the view can decode protobuf of its own Version.
func (v *View) Protobuf() bool { return v.protobuf }

// Decode returns the trimmed object, or nil if the view leaves it out. It is safe for concurrent use.
func (v *View) Decode(raw Raw, pool *Pool) (metav1.Object, error) { return v.decode(raw, pool) }

func (v *View) selects(namespace, name string) bool {
	return (v.Namespace == "" || v.Namespace == namespace) && (v.Name == "" || v.Name == name || v.AnyNameInDumps)
}

func (v *View) trimMeta(object metav1.Object, raw Raw) {
	object.SetManagedFields(prereleaseWriters(object.GetManagedFields()))
	object.SetSelfLink("")
	object.SetAnnotations(KeepKeys(object.GetAnnotations(), v.Annotations))
	if !v.Namespaced {
		object.SetNamespace("")
	} else if object.GetNamespace() == "" {
		object.SetNamespace(raw.Namespace)
	}
	if typed, ok := object.(interface{ GetObjectKind() schema.ObjectKind }); ok && !v.Custom {
		typed.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{}) // JSON has it and protobuf doesn't.
	}
}

// prereleaseWriters keeps who wrote the object through an alpha or beta API, and when, since a release may remove
// that API. Which fields they wrote goes, and so does a client that has since written it through another API.
func prereleaseWriters(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	var kept []metav1.ManagedFieldsEntry
	for _, entry := range entries {
		if isPrerelease(entry.APIVersion) && !hasMovedOn(entry, entries) {
			entry.FieldsType = ""
			entry.FieldsV1 = nil
			kept = append(kept, entry)
		}
	}
	return kept
}

func isPrerelease(apiVersion string) bool {
	version := apiVersion[strings.LastIndex(apiVersion, "/")+1:]
	return strings.Contains(version, "alpha") || strings.Contains(version, "beta")
}

// hasMovedOn is needed because an entry stays for as long as it owns a field that later writes leave as it is.
func hasMovedOn(old metav1.ManagedFieldsEntry, entries []metav1.ManagedFieldsEntry) bool {
	for _, entry := range entries {
		if entry.Manager != old.Manager || entry.Subresource != old.Subresource || entry.APIVersion == old.APIVersion {
			continue
		}
		// Times are in whole seconds.
		if old.Time.Before(entry.Time) || old.Time.Equal(entry.Time) && !isPrerelease(entry.APIVersion) {
			return true
		}
	}
	return false
}

// KeepKeys returns the entries whose keys are listed, or nil. A trailing * matches a prefix.
func KeepKeys(all map[string]string, keys []string) map[string]string {
	var kept map[string]string
	for key, value := range all {
		for _, want := range keys {
			if prefix, open := strings.CutSuffix(want, "*"); key == want || open && strings.HasPrefix(key, prefix) {
				if kept == nil {
					kept = map[string]string{}
				}
				kept[key] = value
				break
			}
		}
	}
	return kept
}

// Distinct returns the views without repeats, sorted by ID.
func Distinct(views []*View) []*View {
	views = slices.SortedStableFunc(slices.Values(views), func(a, b *View) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(views, func(a, b *View) bool { return a.ID == b.ID })
}
