package dump

import (
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// clusterInfo is the layout of `kubectl cluster-info dump --output-directory`.
var clusterInfo = layout{
	name:  "cluster-info",
	marks: func(path []string) bool { return len(path) == 2 && stem(path[1]) == "replication-controllers" },
	place: func(path []string) (place, bool) {
		at := place{resource: strings.ReplaceAll(stem(path[len(path)-1]), "-", ""), anyGroup: true}
		if len(path) == 2 {
			at.namespace = path[0]
			return at, at.resource != "nodes" && slices.Contains(clusterInfoResources, at.resource)
		}
		return at, is(path, "nodes")
	},
	aside: noAside,
	lacks: func(b *bundle, view *snapshot.View, namespace string) string {
		dumped := !view.Custom && slices.Contains(clusterInfoResources, view.Resource)
		stream := b.fullLists+b.emptyLists == 0
		switch {
		case stream && (dumped && (!view.Namespaced || b.namespaces[namespace]) ||
			!dumped && len(b.kinds[view.GroupKind()]) > 0):
			return "" // Other kinds are there if the user appended them.
		case !dumped:
			return "kubectl cluster-info dump never includes them"
		case view.Namespaced && !b.folders[namespace]:
			return "kubectl cluster-info dump covers only kube-system and the current namespace unless told otherwise"
		}
		return "the dump ended before it reached them"
	},
	knowsNamespaces: func(b *bundle) bool { return b.everyNamespace || b.folders["kube-public"] },
	advice: func(view *snapshot.View, _ string) string {
		if view.Custom || !slices.Contains(clusterInfoResources, view.Resource) {
			return ""
		}
		return "run `kubectl cluster-info dump --all-namespaces`"
	},
}

var clusterInfoResources = []string{
	"nodes", "events", "replicationcontrollers", "services", "daemonsets", "deployments", "replicasets", "pods",
}

func isPodLog(path []string) bool { return len(path) == 3 && path[2] == "logs.txt" }

// clusterInfoStream recognises the command's standard output by its lists, or returns nil.
func clusterInfoStream(f *file) *bundle {
	if f.Lists["NodeList"] == 0 || f.Lists["EventList"] == 0 || f.Lists["ReplicationControllerList"] == 0 {
		return nil
	}
	b := newBundle(&clusterInfo)
	named := set[string]{}
	for _, object := range f.decoded {
		named[object.Namespace] = true
	}
	delete(named, "")
	// An empty list doesn't name its namespace. With --all-namespaces two are empty: kube-public and kube-node-lease.
	dumped := f.Lists["PodList"]
	b.everyNamespace = dumped >= 4 && dumped >= len(named)+2 && dumped == f.Lists["EventList"]
	return b
}
