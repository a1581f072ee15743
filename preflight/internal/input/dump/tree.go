package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/input/dump/archive"
	"github.com/shakedown-k8s/shakedown/preflight/internal/input/dump/objects"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// layouts are tried in order: an Insights archive also has some of must-gather's folders.
var layouts = []*layout{&insights, &supportBundleKit, &troubleshoot, &sonobuoy, &mustGather, &clusterInfo}

// maxRootDepth is how many folders may wrap a bundle.
const maxRootDepth = 32

var errNothing = errors.New("it holds no Kubernetes objects")

// tree reads a folder or an archive: the bundles in it, and whatever lies beside them.
func (r *reader) tree(t *archive.Tree) error {
	roots := findRoots(t)
	dumpsBefore := len(r.bundles) + len(r.snapshots)
	found := false
	var passedOver error
	var broken []error
	err := t.Each(func(name string, open func() io.Reader) error {
		if b, inner := roots.locate(split(t, name)); b != nil {
			found = true
			return inFile(name, r.bundled(b, inner, open))
		}
		outcome, err := r.unbundled(name, open())
		err = inFile(name, err)
		switch {
		case limit.Exceeded(err), outcome == fatal:
			return err
		case outcome == wasRead:
			found = true
		case outcome == damaged:
			broken = append(broken, err)
		case outcome == strayDamaged:
			r.notePassedOver(err)
			passedOver = cmp.Or(passedOver, err)
		case !errors.Is(err, objects.ErrForeign) && !errors.Is(err, objects.ErrBinary):
			passedOver = cmp.Or(passedOver, err)
		}
		return nil
	})
	// A bundle says for itself what it lacks. Among plain files, nothing tells which kind a damaged one held.
	besideADump := len(r.bundles)+len(r.snapshots) > dumpsBefore
	switch {
	case err != nil:
		return err
	case len(broken) > 0 && !besideADump:
		return broken[0]
	case !found && passedOver != nil:
		return fmt.Errorf("%w (%w)", errNothing, passedOver)
	case !found:
		return errNothing
	}
	for _, err := range broken {
		r.notePassedOver(err)
	}
	return nil
}

func inFile(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", words.Printable(name), err)
}

func (r *reader) notePassedOver(err error) {
	r.notes = append(r.notes, "passed over the file "+withoutAdvice(err))
}

func withoutAdvice(err error) string {
	cause, _, _ := strings.Cut(err.Error(), "; ")
	return cause
}

// split includes a folder's own name, so that a bundle is recognised when its inner folder was given.
func split(t *archive.Tree, name string) []string {
	return strings.SplitN(t.Folder+"/"+name, "/", 2*maxRootDepth)
}

// roots holds a tree's bundles by their folder.
type roots map[string]*bundle

func findRoots(t *archive.Tree) roots {
	found := roots{}
	for _, name := range t.Names {
		parts := split(t, name)
		for depth := range min(len(parts), maxRootDepth) {
			index := slices.IndexFunc(layouts, func(l *layout) bool { return l.marks(parts[depth:]) })
			if index < 0 {
				continue
			}
			root := strings.Join(parts[:depth], "/") + "/"
			if depth == 0 {
				root = ""
			}
			if b := found[root]; b == nil || index < slices.Index(layouts, b.layout) {
				found[root] = newBundle(layouts[index])
			}
			break
		}
	}
	return found
}

// locate returns the outermost bundle that has a use for a file, and the file's path within it.
// A file that lies directly in a bundle's root may be the user's own, and a deeper one another bundle's.
func (found roots) locate(parts []string) (*bundle, []string) {
	var outer *bundle
	var outerPath []string
	root := ""
	for depth := 0; depth < min(len(parts), maxRootDepth) && len(found) > 0; depth++ {
		if b := found[root]; b != nil {
			if _, ok := b.layout.place(parts[depth:]); ok || b.layout.aside(b, parts[depth:]) != nil {
				return b, parts[depth:]
			} else if b.layout.closed {
				return b, parts[depth:]
			} else if b.layout != &clusterInfo || isPodLog(parts[depth:]) {
				outer, outerPath = b, parts[depth:]
			}
		}
		root += parts[depth] + "/"
	}
	return outer, outerPath
}

// bundled reads one of a bundle's files. Damage costs only what that file should have held.
func (r *reader) bundled(b *bundle, parts []string, open func() io.Reader) error {
	if b.identity == nil {
		b.identity = r.addIdentity("")
		r.bundles = append(r.bundles, b)
	}
	name := strings.Join(parts, "/")
	var use func(text io.Reader, start []byte) error
	at, holdsObjects := b.layout.place(parts)
	if aside := b.layout.aside(b, parts); aside != nil {
		use = func(text io.Reader, _ []byte) error { return aside(io.LimitReader(text, limit.ObjectBytes)) }
		holdsObjects = false
	} else if holdsObjects {
		use = func(text io.Reader, _ []byte) error { return r.placed(b, at, text) }
	} else if len(parts) == 1 && isDataName(parts[0]) {
		use = func(text io.Reader, start []byte) error {
			err := r.looseFile(name, text, start)
			if result := judgeFile(err, name, start); result != wasRead && result != otherSort {
				r.notePassedOver(inFile(name, err))
			}
			return err
		}
	} else {
		return nil
	}
	err := r.opener.Nested(open(), archive.Visitor{
		Stream: func(stream io.Reader) error { return use(objects.Text(stream)) },
		Tree:   func(*archive.Tree) error { return objects.ErrBinary },
	})
	if limit.Exceeded(err) {
		return err
	}
	if err != nil && holdsObjects {
		detail := fmt.Sprintf("the file %s is unreadable (%s)", name, withoutAdvice(err))
		b.fail(r.catalogue.find(at).GroupResource, at.namespace, failure{snapshot.Unreadable, detail})
	}
	return nil
}

func (r *reader) placed(b *bundle, at place, text io.Reader) error {
	kind := r.catalogue.find(at)
	f, err := r.file(text, objects.Options{Default: kind.typeIn(at.version), RepairNulls: b.layout.nullStrings})
	if err != nil {
		return err
	}
	if f.Cut != nil {
		return objects.ErrTruncated
	}
	r.identity = b.identity
	r.keep(f, b.contents)
	b.noteFile(kind.GroupResource, at, f)
	return nil
}

// outcome is what became of a file that is in no bundle.
type outcome int

const (
	wasRead outcome = iota
	// otherSort is a file that was never meant to hold objects, and strayDamaged such a file that doesn't parse.
	otherSort
	strayDamaged
	// damaged is a file of objects, of which none was kept.
	damaged
	// fatal is a damaged archive or snapshot, which may be the very dump that was meant.
	fatal
)

// unbundled reads a file of a plain folder. Unless it was read, the error says why not.
func (r *reader) unbundled(name string, content io.Reader) (outcome, error) {
	result := fatal
	err := r.opener.Nested(content, archive.Visitor{
		Tree: func(t *archive.Tree) error {
			err := r.tree(t)
			if err == nil {
				result = wasRead
			} else if errors.Is(err, errNothing) {
				result = otherSort
			}
			return err
		},
		Stream: func(stream io.Reader) error {
			text, start := objects.Text(stream)
			if !isDataName(name) && !mentionsObjects.Match(start) && !bytes.Contains(start, []byte("NAME")) && len(start) > 0 {
				result = otherSort
				return objects.ErrForeign
			}
			err := r.looseFile(name, text, start)
			result = judgeFile(err, name, start)
			return err
		},
	})
	switch {
	case errors.Is(err, archive.ErrUnsupported):
		return otherSort, err
	case err != nil && result == wasRead:
		return fatal, err
	}
	return result, err
}

var mentionsObjects = regexp.MustCompile(`(?:apiVersion|kind|items|metadata)["']? *:`)

// judgeFile tells a file that was meant to hold objects from one that never did.
func judgeFile(err error, name string, start []byte) outcome {
	ext := path.Ext(name)
	switch {
	case err == nil:
		return wasRead
	case snapshot.IsFile(start):
		return fatal
	case errors.Is(err, objects.ErrForeign), errors.Is(err, objects.ErrEmpty), errors.Is(err, archive.ErrSpecial):
		return otherSort
	case isDataName(name):
		syntax := errors.Is(err, objects.ErrJSON) || errors.Is(err, objects.ErrYAML)
		// A file that was cut within its first key may have been about to name a kind.
		cutAfterAKey := errors.Is(err, objects.ErrTruncated) && bytes.Contains(start, []byte(":"))
		if (syntax || cutAfterAKey) && !mentionsObjects.Match(start) {
			return strayDamaged
		}
		return damaged
	case errors.Is(err, objects.ErrBinary), errors.Is(err, objects.ErrTable):
		return otherSort
	case mentionsObjects.Match(start) && ext != ".log" && ext != ".md":
		return damaged
	}
	return otherSort
}

func isDataName(name string) bool {
	return slices.Contains([]string{".json", ".jsonl", ".ndjson", ".yaml", ".yml"},
		path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz")))
}

// stem returns a file's name without the extensions that data files have.
func stem(name string) string {
	name = strings.TrimSuffix(name, ".gz")
	if isDataName(name) {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}
