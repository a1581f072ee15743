package dump

import (
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// sonobuoy is the layout of Sonobuoy's results.
var sonobuoy = layout{
	name: "sonobuoy",
	marks: func(path []string) bool {
		at, ok := sonobuoyPlace(path)
		return ok && (at.version != "" || stem(path[len(path)-1]) == "Nodes") || is(path, "meta", "query-time")
	},
	place: sonobuoyPlace,
	aside: sonobuoyAside,
	lacks: sonobuoyLacks,
	knowsNamespaces: func(b *bundle) bool {
		return b.whole[part{resource: namespaceList}] || len(b.sonobuoy.queries) > 0 && b.namespaces["kube-public"]
	},
	advice: func(view *snapshot.View, _ string) string {
		if view.Kind == "Secret" || view.Custom {
			return ""
		}
		return "run Sonobuoy 0.54 or later without a list of Resources and without Filters"
	},
}

// sonobuoyRun is what Sonobuoy recorded of its own queries.
type sonobuoyRun struct {
	// queries has each query's error, which is empty if it succeeded.
	queries   map[sonobuoyQuery]string
	selective bool
}

type sonobuoyQuery struct{ resource, namespace string }

// sonobuoyPlace reads resources/cluster/FILE and resources/ns/NS/FILE, where FILE is GROUP_VERSION_PLURAL.json
// or, in early releases, Plural.json.
func sonobuoyPlace(path []string) (place, bool) {
	var at place
	if under(path, "resources", "ns") && len(path) == 4 {
		at.namespace = path[2]
	} else if len(path) != 3 || !under(path, "resources", "cluster") && !under(path, "resources", "non-ns") {
		return at, false
	}
	name := stem(path[len(path)-1])
	if words := strings.Split(name, "_"); len(words) == 3 && isVersion(words[1]) {
		at.group, at.version, at.resource = groupNamed(words[0]), words[1], words[2]
	} else {
		at.resource, at.anyGroup = strings.ToLower(name), true
	}
	return at, true
}

func sonobuoyAside(b *bundle, path []string) func(io.Reader) error {
	switch {
	case is(path, "serverversion"):
		return func(r io.Reader) error {
			var version versionInfo
			err := decode(r, &version)
			b.serverVersion = version.GitVersion
			return err
		}
	case is(path, "servergroups"):
		return func(r io.Reader) error {
			var list struct {
				Groups []apiGroup `json:"groups"`
			}
			return b.noteGroups(&list.Groups, decode(r, &list))
		}
	case is(path, "meta", "config"), is(path, "config"):
		return func(r io.Reader) error {
			var config struct {
				Filters struct{ LabelSelector string }
			}
			err := decode(r, &config)
			b.sonobuoy.selective = config.Filters.LabelSelector != ""
			return err
		}
	case is(path, "meta", "query-time"):
		return b.readQueries
	}
	return nil
}

func (b *bundle) readQueries(r io.Reader) error {
	var queries []struct {
		Resource  string         `json:"queryobj"`
		Namespace string         `json:"namespace"`
		Error     jsontext.Value `json:"error"`
	}
	if err := decode(r, &queries); err != nil {
		return err
	}
	b.sonobuoy.queries = map[sonobuoyQuery]string{}
	for _, q := range queries {
		key := sonobuoyQuery{strings.ToLower(q.Resource), q.Namespace}
		message := strings.TrimPrefix(string(q.Error), "null")
		if isUnserved(message) {
			message = ""
		}
		b.sonobuoy.queries[key] = max(b.sonobuoy.queries[key], message)
		b.noteFolder(q.Namespace)
	}
	return nil
}

func sonobuoyLacks(b *bundle, view *snapshot.View, namespace string) string {
	message, asked := b.sonobuoy.queries[sonobuoyQuery{view.Resource, namespace}]
	switch {
	case !asked:
		return "Sonobuoy did not query them"
	case message != "":
		return refused(message).detail
	case view.Custom && len(b.kinds[view.GroupKind()]) == 0:
		for other := range b.resources {
			if other.Resource == view.Resource && other.Group != view.Group {
				return "Sonobuoy keeps only one of the resources that are named " + view.Resource
			}
		}
	}
	return ""
}
