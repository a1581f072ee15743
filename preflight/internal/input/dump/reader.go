package dump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/shakedown-k8s/shakedown/preflight/internal/input/dump/archive"
	"github.com/shakedown-k8s/shakedown/preflight/internal/input/dump/objects"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
)

// reader gathers the objects of all inputs, and what each source says about its own coverage.
type reader struct {
	builder   *snapshot.Builder
	catalogue catalogue
	// observe, where set, sees every object, from several goroutines.
	observe func(snapshot.Raw)

	plain     *contents
	bundles   []*bundle
	snapshots []snapshot.Header

	// opener and counted hold the totals of the input being read.
	opener  *archive.Opener
	counted int
}

func newReader(views []*snapshot.View) *reader {
	return &reader{builder: snapshot.NewBuilder(views), catalogue: newCatalogue(views), plain: newContents()}
}

// read returns as soon as ctx ends, although a read from a silent pipe can't be interrupted.
func (r *reader) read(ctx context.Context, in Input) error {
	done := make(chan error, 1)
	go func() { done <- r.inputs(ctx, in) }()
	select {
	case err := <-done:
		return cmp.Or(context.Cause(ctx), err)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *reader) inputs(ctx context.Context, in Input) error {
	visitor := archive.Visitor{Tree: r.tree, Stream: func(stream io.Reader) error { return r.looseFile(objects.Text(stream)) }}
	var names []string
	for i, path := range in.Paths {
		if slices.Contains(in.Paths[:i], path) {
			continue
		}
		r.opener, r.counted = archive.NewOpener(ctx), 0
		var err error
		switch {
		case path == "":
			return errors.New("a path is empty")
		case path != "-":
			err = r.opener.Path(path, visitor)
		case in.Stdin == nil:
			path, err = "standard input", errors.New("it can't be used here; name a file")
		default:
			path, err = "standard input", r.opener.Input(in.Stdin, visitor)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		names = append(names, path)
	}
	if len(r.plain.kinds)+len(r.bundles)+len(r.snapshots) == 0 {
		return fmt.Errorf("%s: it holds no Kubernetes objects, only empty lists", strings.Join(names, ", "))
	}
	return nil
}

// looseFile reads a file that is not part of a bundle.
func (r *reader) looseFile(text io.Reader, start []byte) error {
	if snapshot.IsFile(start) {
		header, err := r.builder.Load(text)
		if err == nil {
			r.snapshots = append(r.snapshots, header)
		}
		return err
	}
	f, err := r.file(text, objects.Options{})
	if err != nil {
		return err
	}
	into := r.plain
	if b := clusterInfoStream(f); b != nil {
		r.bundles, into = append(r.bundles, b), b.contents
	}
	r.keep(f, into)
	return nil
}

// file is a file's objects. They are kept only once all of it has been read, since half a list misleads.
type file struct {
	objects.Summary
	decoded []snapshot.Decoded
	// daemonNodes gives the node of each machine-config-daemon pod.
	daemonNodes map[string]string
}

func (r *reader) file(text io.Reader, options objects.Options) (*file, error) {
	var mu sync.Mutex
	f := &file{daemonNodes: map[string]string{}}
	counts := map[schema.GroupKind]int{}
	options.Earlier = r.counted
	summary, err := objects.Read(text, options, func(o objects.Object) error {
		raw := snapshot.Raw{GroupVersionKind: r.catalogue.current(o.Type), Namespace: o.Namespace, Name: o.Name, Data: o.Data}
		if r.observe != nil {
			r.observe(raw)
		}
		decoded, err := r.builder.Decode(raw)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		if counts[decoded.Kind]++; r.builder.Wants(decoded.Kind) && max(counts[decoded.Kind], r.builder.Count(decoded.Kind)) > limit.OfOneKind {
			return limit.ErrOfOneKind
		}
		f.decoded = append(f.decoded, decoded)
		if node := daemonNode(raw); node != "" {
			f.daemonNodes[raw.Name] = node
		}
		return nil
	})
	f.Summary = summary
	r.counted += summary.Objects
	return f, err
}

func (r *reader) keep(f *file, into *contents) {
	named := map[schema.GroupKind]bool{}
	for _, view := range r.builder.Views() {
		named[view.GroupKind()] = named[view.GroupKind()] || view.Name != ""
	}
	for _, decoded := range f.decoded {
		r.builder.Keep(decoded)
		into.add(decoded, named[decoded.Kind])
	}
	into.noteTime(f.Newest)
	into.serverVersion = cmp.Or(into.serverVersion, f.ServerVersion)
}
