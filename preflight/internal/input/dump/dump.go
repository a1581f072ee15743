// Package dump reads clusters from files: plain objects, support bundles and saved snapshots.
package dump

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Input names the files to read. Their objects are merged.
type Input struct {
	// Paths are files, folders or archives; "-" is Stdin.
	Paths []string
	Stdin io.Reader
	// AssumeEmpty lists kinds that the dump lacks because the cluster has none.
	AssumeEmpty []string
}

// Read is a snapshot.Source.
func (in Input) Read(ctx context.Context, views []*snapshot.View) (*snapshot.Snapshot, error) {
	r := newReader(views)
	empty, err := r.catalogue.resolve(in.AssumeEmpty)
	if err != nil {
		return nil, fmt.Errorf("--assume-empty: %w", err)
	}
	if err := r.read(ctx, in); err != nil {
		return nil, err
	}
	r.builder.Meta = r.meta()
	for _, view := range views {
		r.builder.Cover(view, r.coverage(view, empty[view.GroupKind()]))
	}
	s := r.builder.Build()
	s.Notes = append(s.Notes, r.manifestNotes(s)...)
	if r.onlySnapshots() { // They must give the report of the run that saved them.
		return s, nil
	}
	return withContradictions(s), nil
}

// Objects returns every object in the input as JSON, untrimmed. It is for small inputs, such as a release's CRDs.
// An object that is almost of an expected kind, or is of one and doesn't decode, is an error.
func (in Input) Objects(ctx context.Context, expected ...*snapshot.View) ([]snapshot.Raw, error) {
	var mu sync.Mutex
	var all []snapshot.Raw
	r := newReader(expected)
	r.observe = func(raw snapshot.Raw) {
		raw.Data = withType(raw)
		mu.Lock()
		defer mu.Unlock()
		all = append(all, raw)
	}
	if err := r.read(ctx, in); err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b snapshot.Raw) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name),
			bytes.Compare(a.Data, b.Data))
	})
	return all, nil
}

// withType copies an object's data, with the kind that its list or its path gave it.
func withType(raw snapshot.Raw) []byte {
	var own struct {
		Kind string `json:"kind"`
	}
	if snapshot.Unmarshal(raw.Data, &own) != nil || own.Kind != "" {
		return bytes.Clone(raw.Data)
	}
	return fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,%s`, raw.GroupVersion().String(), raw.Kind, raw.Data[1:])
}
