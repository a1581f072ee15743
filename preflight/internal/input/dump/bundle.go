package dump

import (
	"cmp"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// layout describes one tool's bundles. Its functions take a path within the bundle, split at the slashes.
type layout struct {
	// name goes into Meta.Formats.
	name string
	// marks tells whether this path occurs only in such a bundle.
	marks func(path []string) bool
	// place tells which objects a file holds.
	place func(path []string) (place, bool)
	// aside returns the reader of a file that holds no objects but tells about the bundle, or nil.
	aside func(b *bundle, path []string) func(io.Reader) error
	// lacks says why the absence of a file doesn't prove that there are no such objects, or "" if it does.
	lacks func(b *bundle, view *snapshot.View, namespace string) string
	// knowsNamespaces tells whether the cluster has no namespaces but those that the bundle names.
	knowsNamespaces func(b *bundle) bool
	// advice says how this tool collects what is missing, or "" if it can't.
	advice func(view *snapshot.View, namespace string) string
	// closed is set where folders of the bundle could be mistaken for another bundle.
	closed      bool
	nullStrings bool
}

// place is what a file's path says about its objects.
type place struct {
	group, version, resource, namespace string
	// anyGroup is set when the path names no group, and single when the file holds one object rather than a list.
	anyGroup, single bool
}

// failure is why some objects could not be had.
type failure struct{ cause, detail string }

// part is one resource in one namespace, which is empty for the whole cluster.
type part struct {
	resource  schema.GroupResource
	namespace string
}

// bundle is one dump that a tool made, with what it did and did not collect.
type bundle struct {
	*contents
	layout *layout
	// identity is set once one of the bundle's files has been reached.
	identity *identity

	// whole has the lists that were read, and some the parts that have a file for each object.
	whole, some set[part]
	failures    map[part]failure
	// folders has the namespaces that have any file.
	folders               set[string]
	emptyLists, fullLists int

	// allGroups and allResources are set when discovery was saved, so that what is not in it is not served.
	allGroups, allResources bool
	capturedAt              time.Time

	sonobuoy sonobuoyRun
	aleph    alephs
	// facts has the optional evidence that needs no other file to be understood.
	facts snapshot.Facts
	// everyNamespace is set for a stream of `kubectl cluster-info dump --all-namespaces`.
	everyNamespace bool
}

func newBundle(l *layout) *bundle {
	return &bundle{
		contents: newContents(),
		layout:   l,
		whole:    set[part]{},
		some:     set[part]{},
		failures: map[part]failure{},
		folders:  set[string]{},
		aleph:    alephs{builds: map[string]string{}, nodes: map[string]string{}}, facts: snapshot.Facts{},
	}
}

func (b *bundle) noteFile(resource schema.GroupResource, at place, f *file) {
	b.resources[resource], b.groups[resource.Group] = true, true
	b.noteFolder(at.namespace)
	for pod, node := range f.daemonNodes {
		b.aleph.nodes[pod] = node
	}
	switch p := (part{resource, at.namespace}); {
	case at.single:
		b.some[p] = true
	case f.Objects == 0:
		b.whole[p] = true
		b.emptyLists++
	default:
		b.whole[p] = true
		b.fullLists++
	}
}

func (b *bundle) noteFolder(namespace string) {
	if namespace != "" {
		b.folders[namespace], b.namespaces[namespace] = true, true
	}
}

// fail keeps the first failure in the order of their text, so that the order of an archive decides nothing.
func (b *bundle) fail(resource schema.GroupResource, namespace string, f failure) {
	b.resources[resource] = true
	b.noteFolder(namespace)
	if p := (part{resource, namespace}); b.failures[p] == (failure{}) || f.detail < b.failures[p].detail {
		b.failures[p] = f
	}
}

// refused turns the collector's own error into a failure. Its text is not repeated, since it can hold anything.
func refused(message string) failure {
	if strings.Contains(strings.ToLower(message), "forbidden") {
		return failure{snapshot.Forbidden, "the collector was forbidden to list them"}
	}
	return failure{snapshot.NotCollected, "the collector failed to list them"}
}

// isUnserved tells whether a collector's error only means that there is no such list.
func isUnserved(message string) bool {
	return strings.Contains(message, "could not find the requested resource") ||
		strings.Contains(message, "does not allow this method")
}

// denies tells whether the bundle shows that the cluster has no such API.
func (b *bundle) denies(view *snapshot.View) bool {
	switch {
	case b.shows(view) || view.Group == "" || view.Group == "apps":
		return false
	case b.allResources, b.allGroups && !b.groups[view.Group]:
		return true
	}
	// A group that exists without any CRD is served by an aggregated API server.
	return view.Custom && b.whole[part{resource: crdList}] && (b.crdGroups[view.Group] || !b.groups[view.Group])
}

func (b *bundle) serves(view *snapshot.View) bool {
	return b.shows(view) || !b.denies(view) && (!view.Custom || b.groups[view.Group])
}

func (b *bundle) knowsNamespaces(view *snapshot.View) bool {
	return b.denies(view) || b.whole[part{resource: view.GroupResource()}] || b.layout.knowsNamespaces(b)
}

// gap tells what the bundle lacks of a view in one namespace, which is empty for a kind that has none.
func (b *bundle) gap(view *snapshot.View, namespace string) (report.Gap, bool) {
	here, everywhere := part{view.GroupResource(), namespace}, part{resource: view.GroupResource()}
	if b.sonobuoy.selective {
		return b.describe(view, namespace, failure{snapshot.NotCollected, "Sonobuoy ran with a label selector"}), true
	}
	if b.whole[here] || b.whole[everywhere] || b.denies(view) || view.Name != "" && b.has(view, namespace) {
		return report.Gap{}, false
	}
	if view.Namespace != "" && !b.namespaces[view.Namespace] && b.layout.knowsNamespaces(b) {
		return report.Gap{}, false
	}
	f := cmp.Or(b.failures[here], b.failures[everywhere])
	if f.cause == "" {
		f = failure{snapshot.NotCollected, b.layout.lacks(b, view, namespace)}
	}
	return b.describe(view, namespace, f), f.detail != ""
}

func (b *bundle) describe(view *snapshot.View, namespace string, f failure) report.Gap {
	gap := view.Gap(namespace, f.cause, f.detail)
	if advice := b.layout.advice(view, gap.Namespace); advice != "" {
		gap.Collect = advice + ", or " + gap.Collect
	}
	return gap
}

func noAside(*bundle, []string) func(io.Reader) error { return nil }

// decode reads a small JSON file.
func decode(r io.Reader, into any) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	return snapshot.Unmarshal(data, into)
}

// is tells whether a path is exactly these names, but for the file's extension.
func is(path []string, names ...string) bool {
	last := len(names) - 1
	return len(path) == len(names) && under(path, names[:last]...) && stem(path[last]) == names[last]
}

// under tells whether a path lies below these folders.
func under(path []string, folders ...string) bool {
	if len(path) <= len(folders) {
		return false
	}
	for i, folder := range folders {
		if path[i] != folder {
			return false
		}
	}
	return true
}
