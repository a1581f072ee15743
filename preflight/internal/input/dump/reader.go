package dump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/shakedown-k8s/shakedown/preflight/internal/input/dump/archive"
	"github.com/shakedown-k8s/shakedown/preflight/internal/input/dump/objects"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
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

	identities []*identity
	// identity belongs to the file or bundle whose objects are being kept.
	identity *identity
	// shadowed names the objects of which there is both a manifest and a cluster's copy.
	shadowed set[string]
	// edited names, by view, those of which there are different copies with one resource version.
	edited map[*snapshot.View][]string
	// cuts says, by kind, where a stream ends within an object.
	cuts   map[schema.GroupKind]string
	notes  []string
	memory *limit.Memory

	// source names the input being read.
	source string
	// opener and counted hold the totals of the input being read.
	opener  *archive.Opener
	counted int
}

func newReader(views []*snapshot.View) *reader {
	r := &reader{
		builder: snapshot.NewBuilder(views), catalogue: newCatalogue(views), plain: newContents(),
		shadowed: set[string]{}, edited: map[*snapshot.View][]string{},
		cuts: map[schema.GroupKind]string{}, memory: limit.NewMemory(),
	}
	r.builder.Observe = r.observeKept
	return r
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
	visitor := archive.Visitor{Tree: r.tree, Stream: func(stream io.Reader) error {
		text, start := objects.Text(stream)
		return r.looseFile("", text, start)
	}}
	var names []string
	for i, path := range in.Paths {
		if slices.Contains(in.Paths[:i], path) {
			continue
		}
		r.opener, r.counted = archive.NewOpener(ctx), 0
		r.source = words.Printable(path)
		var err error
		switch {
		case path == "":
			return errors.New("a path is empty")
		case path != "-":
			err = r.opener.Path(path, visitor)
		case in.Stdin == nil:
			path, err = "standard input", errors.New("it can't be used here; name a file")
		default:
			r.source = "standard input"
			path, err = r.source, r.opener.Input(in.Stdin, visitor)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		names = append(names, path)
	}
	if len(r.plain.kinds)+len(r.bundles)+len(r.snapshots) == 0 {
		return fmt.Errorf("%s: it holds no Kubernetes objects, only empty lists", strings.Join(names, ", "))
	}
	return oneCluster(r.identities)
}

// describe names a file of the input being read, or that input itself for "".
func (r *reader) describe(name string) string {
	if name == "" {
		return r.source
	}
	return words.Printable(name) + " in " + r.source
}

func (r *reader) addIdentity(name string) *identity {
	id := newIdentity(r.describe(name))
	r.identities = append(r.identities, id)
	return id
}

// looseFile reads a file that is not part of a bundle.
func (r *reader) looseFile(name string, text io.Reader, start []byte) error {
	r.identity = r.addIdentity(name)
	if snapshot.IsFile(start) {
		header, err := r.builder.Load(text, r.memory)
		if err == nil {
			r.snapshots = append(r.snapshots, header)
		}
		return err
	}
	f, err := r.file(text, objects.Options{})
	if err != nil {
		return err
	}
	if f.Cut != nil {
		r.dropCutObject(f, name)
	}
	into := r.plain
	if b := clusterInfoStream(f); b != nil {
		r.bundles, into = append(r.bundles, b), b.contents
	}
	r.keep(f, into)
	return nil
}

// dropCutObject leaves out the object in which a stream ends, since half of one misleads.
func (r *reader) dropCutObject(f *file, name string) {
	cut := f.Cut
	kind := r.catalogue.current(cut.Type).GroupKind()
	f.decoded = slices.DeleteFunc(f.decoded, func(object snapshot.Decoded) bool {
		return object.Kind == kind && object.Namespace == cut.Namespace && object.Name == cut.Name
	})
	last := report.Object{Kind: cut.Kind, Namespace: cut.Namespace, Name: cut.Name}
	r.cuts[kind] = fmt.Sprintf("%s ends in the middle of %s, so it was cut short", r.describe(name), last)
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
		if err := r.checkSpelling(raw.GroupVersionKind); err != nil {
			return err
		}
		if r.observe != nil {
			r.observe(raw)
		}
		decoded, err := r.builder.Decode(raw)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		if counts[decoded.Kind]++; r.builder.Wants(decoded.Kind) &&
			max(counts[decoded.Kind], r.builder.Count(decoded.Kind)) > limit.OfOneKind {
			return limit.ErrOfOneKind
		}
		f.decoded = append(f.decoded, decoded)
		if node := daemonNode(raw); node != "" {
			f.daemonNodes[raw.Name] = node
		}
		return r.memory.Add(len(raw.Data))
	})
	f.Summary = summary
	r.counted += summary.Objects
	return f, err
}

var builtInKindName = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)

// checkSpelling refuses a near miss of a kind that is read. It would be counted as another kind, and its objects lost.
func (r *reader) checkSpelling(kind schema.GroupVersionKind) error {
	if r.builder.Wants(kind.GroupKind()) {
		return nil
	}
	if kind.Group == "" || kind.Group == "apps" || kind.Group == budgetKind.Group {
		if !builtInKindName.MatchString(kind.Kind) {
			return fmt.Errorf("no cluster has the kind %.60q; write it as the API does, such as Pod or StatefulSet", kind.Kind)
		}
	}
	for _, view := range r.builder.Views() {
		sameName := strings.EqualFold(strings.TrimSpace(kind.Kind), view.Kind) || strings.EqualFold(kind.Kind, view.Resource)
		sameGroup := strings.EqualFold(kind.Group, view.Group) || kind.Group == "" && !view.Custom
		if sameName && sameGroup {
			apiVersion, name := view.GroupKind().WithVersion(view.Version).ToAPIVersionAndKind()
			return fmt.Errorf("no cluster has the kind %q in %q; write `apiVersion: %s` and `kind: %s`",
				kind.Kind, kind.GroupVersion(), apiVersion, name)
		}
	}
	return nil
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
