package dump

import (
	"bytes"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// This file tells the user of manifests among the inputs, which belong after --with.

// isManifest tells whether an object was written by hand or by a template, rather than read from a cluster.
func isManifest(object metav1.Object) bool {
	return object.GetUID() == "" && object.GetResourceVersion() == "" && object.GetCreationTimestamp().Time.IsZero()
}

// observeKept sees each object that a view keeps, with the copy that it had before, if any.
func (r *reader) observeKept(view *snapshot.View, object, earlier metav1.Object) {
	id := r.identity
	id.note(view, object)
	if view.ID != view.GroupKind().String() {
		return // Such a view may keep too little of an object to tell.
	}
	if !isManifest(object) {
		id.stored = true
		id.manifests = nil
	} else if !id.stored {
		id.manifests = append(id.manifests, view.Ref(object).String())
	}
	switch {
	case earlier == nil:
	case isManifest(object) != isManifest(earlier):
		r.shadowed[view.Ref(object).String()] = true
	case id != r.identities[0] && view.GroupKind() != podKind && isEditOf(object, earlier):
		r.edited[view] = append(r.edited[view], view.Ref(object).String())
	}
}

// isEditOf tells whether two copies differ although the cluster had only one with that resource version.
func isEditOf(object, earlier metav1.Object) bool {
	if object.GetResourceVersion() != earlier.GetResourceVersion() {
		return false
	}
	first, _ := json.Marshal(object) // Both were decoded from JSON, so both marshal.
	second, _ := json.Marshal(earlier)
	return !bytes.Equal(first, second)
}

// manifestNotes says what became of manifests that were given beside a cluster.
func (r *reader) manifestNotes(s *snapshot.Snapshot) []string {
	var ignored, edited, added []string
	for name := range r.shadowed {
		ignored = append(ignored, name)
	}
	for view, names := range r.edited {
		if len(view.Lacks(s)) == 0 { // An older snapshot's copies differ by what it didn't keep.
			edited = append(edited, names...)
		}
	}
	if slices.ContainsFunc(r.identities, func(id *identity) bool { return id.stored }) {
		for _, id := range r.identities {
			added = append(added, id.manifests...)
		}
		added = slices.DeleteFunc(added, func(name string) bool { return r.shadowed[name] })
	}
	var notes []string
	note := func(names []string, before, after string) {
		if len(names) > 0 {
			list := words.List(slices.Compact(slices.Sorted(slices.Values(names))))
			notes = append(notes, before+list+after+"; use --with to judge the cluster with a manifest applied")
		}
	}
	note(ignored, "the manifest of ", " is ignored, because in --from the cluster's own copy wins")
	note(edited, "the inputs have an edited copy of ", ", and in --from either copy may win")
	note(added, "the manifest of ", " is read as it stands, because in --from no controller acts on it")
	return notes
}
