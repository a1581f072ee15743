package dump

import (
	"cmp"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

const (
	clusterResources = "cluster-resources"
	customResources  = "custom-resources"
)

// troubleshoot is the layout of troubleshoot.sh's support bundles.
var troubleshoot = layout{
	name: "troubleshoot",
	marks: func(path []string) bool {
		return is(path, "cluster-info", "cluster_version") || is(path, clusterResources, "groups") ||
			under(path, clusterResources, "pods") && len(path) == 3
	},
	place: troubleshootPlace,
	aside: troubleshootAside,
	lacks: func(b *bundle, view *snapshot.View, namespace string) string {
		// Only custom resources get no file when there are none, and early releases don't collect them at all.
		if view.Custom && b.whole[part{resource: crdList}] && b.crdGroups[view.Group] && b.hasCustomResources() &&
			(!view.Namespaced || b.folders[namespace]) {
			return ""
		}
		return "the support bundle did not collect them"
	},
	// A collector that is given namespaces lists only those, and nobody gives it kube-public.
	knowsNamespaces: func(b *bundle) bool { return b.whole[part{resource: namespaceList}] && b.namespaces["kube-public"] },
	advice: func(view *snapshot.View, _ string) string {
		if view.Kind == "Secret" || view.Group == "admissionregistration.k8s.io" || view.Group == apiServiceKind.Group {
			return ""
		}
		return "collect a bundle with a current troubleshoot.sh whose clusterResources collector names no namespaces"
	},
}

var troubleshootNames = map[string]string{
	"pvs": "persistentvolumes", "pvcs": "persistentvolumeclaims", "ingress": "ingresses",
	"network-policy": "networkpolicies", "resource-quota": "resourcequotas",
}

func troubleshootResource(name string) string {
	return cmp.Or(troubleshootNames[name], strings.ReplaceAll(name, "-", ""))
}

// troubleshootPlace reads cluster-resources/[custom-resources/]NAME.json and NAME/NS.json.
func troubleshootPlace(path []string) (place, bool) {
	if !under(path, clusterResources) {
		return place{}, false
	}
	path = path[1:]
	custom := under(path, customResources)
	if custom {
		path = path[1:]
	}
	name := stem(path[0])
	at := place{resource: troubleshootResource(name), anyGroup: true}
	if custom {
		resource := schema.ParseGroupResource(name)
		at = place{group: resource.Group, resource: resource.Resource}
	}
	if len(path) == 2 {
		at.namespace = stem(path[1])
	}
	return at, len(path) <= 2 && name != "auth-cani-list" && name != "image-pull-secrets"
}

func troubleshootAside(b *bundle, path []string) func(io.Reader) error {
	name, isErrors := strings.CutSuffix(stem(path[len(path)-1]), "-errors")
	switch {
	case is(path, "cluster-info", "cluster_version"):
		return func(r io.Reader) error {
			var version struct {
				Info versionInfo `json:"info"`
			}
			err := decode(r, &version)
			b.serverVersion = version.Info.GitVersion
			return err
		}
	case under(path, "node-metrics") && len(path) == 2:
		return func(r io.Reader) error {
			var summary views.KubeletSummary
			if err := decode(r, &summary); err != nil {
				return err
			}
			return summary.NoteIn(b.facts)
		}
	case is(path, clusterResources, "groups"):
		return func(r io.Reader) error {
			var groups []apiGroup
			return b.noteGroups(&groups, decode(r, &groups))
		}
	case is(path, clusterResources, "resources"):
		return b.readAPIResources
	case isErrors && under(path, clusterResources) && (len(path) == 2 || len(path) == 3 && name == customResources):
		return func(r io.Reader) error { return b.readTroubleshootErrors(name, r) }
	}
	return nil
}

type versionInfo struct {
	GitVersion string `json:"gitVersion"`
}

type apiGroup struct {
	Name string `json:"name"`
}

// noteGroups takes the API groups that were decoded without an error.
func (b *bundle) noteGroups(groups *[]apiGroup, err error) error {
	b.allGroups = err == nil && len(*groups) > 0
	if b.allGroups {
		for _, group := range *groups {
			b.groups[group.Name] = true
		}
	}
	return err
}

func (b *bundle) readAPIResources(r io.Reader) error {
	var lists []struct {
		GroupVersion string     `json:"groupVersion"`
		Resources    []apiGroup `json:"resources"`
	}
	if err := decode(r, &lists); err != nil {
		return err
	}
	for _, list := range lists {
		group := schema.FromAPIVersionAndKind(list.GroupVersion, "").Group
		for _, resource := range list.Resources {
			b.resources[schema.GroupResource{Group: group, Resource: resource.Name}] = true
		}
	}
	b.allResources = len(lists) > 0
	return nil
}

// readTroubleshootErrors reads an array of messages, or a map to them from a namespace or a custom resource's name.
func (b *bundle) readTroubleshootErrors(name string, r io.Reader) error {
	data, err := io.ReadAll(r)
	var byKey map[string]string
	if snapshot.Unmarshal(data, &byKey) != nil {
		byKey = map[string]string{"": string(data)}
		if strings.Trim(string(data), "[] \r\n") == "" {
			return err
		}
	}
	resource := newCatalogue(nil).find(place{resource: troubleshootResource(name), anyGroup: true}).GroupResource
	for key, message := range byKey {
		switch {
		case isUnserved(message):
		case name == customResources:
			b.fail(schema.ParseGroupResource(key), "", refused(message))
		default:
			b.fail(resource, key, refused(message))
		}
	}
	return err
}

func (b *bundle) hasCustomResources() bool {
	for kind := range b.kinds {
		if b.crdGroups[kind.Group] {
			return true
		}
	}
	return false
}
