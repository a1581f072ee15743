package dump

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

var (
	nodeKind       = schema.GroupKind{Kind: "Node"}
	podKind        = schema.GroupKind{Kind: "Pod"}
	namespaceKind  = schema.GroupKind{Kind: "Namespace"}
	budgetKind     = schema.GroupKind{Group: "policy", Kind: "PodDisruptionBudget"}
	crdKind        = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	apiServiceKind = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}

	namespaceList = schema.GroupResource{Resource: "namespaces"}
	crdList       = schema.GroupResource{Group: crdKind.Group, Resource: "customresourcedefinitions"}
)

type set[T comparable] map[T]bool

// contents is what one source's objects show about the cluster.
type contents struct {
	// kinds gives the namespaces in which each kind has objects.
	kinds map[schema.GroupKind]set[string]
	// named holds the objects of those kinds that a view reads by name.
	named      set[objectName]
	namespaces set[string]
	// groups and resources are the APIs that evidently exist; crdGroups are the groups that CRDs define.
	groups, crdGroups set[string]
	resources         set[schema.GroupResource]
	newest            time.Time
	serverVersion     string
}

type objectName struct {
	kind            schema.GroupKind
	namespace, name string
}

func newContents() *contents {
	return &contents{
		kinds: map[schema.GroupKind]set[string]{}, named: set[objectName]{}, namespaces: set[string]{},
		groups: set[string]{}, crdGroups: set[string]{}, resources: set[schema.GroupResource]{},
	}
}

func (c *contents) add(object snapshot.Decoded, byName bool) {
	if c.kinds[object.Kind] == nil {
		c.kinds[object.Kind], c.groups[object.Kind.Group] = set[string]{}, true
	}
	c.kinds[object.Kind][object.Namespace] = true
	if object.Namespace != "" {
		c.namespaces[object.Namespace] = true
	}
	if byName {
		c.named[objectName{object.Kind, object.Namespace, object.Name}] = true
	}
	first, group, _ := strings.Cut(object.Name, ".")
	switch object.Kind {
	case namespaceKind:
		c.namespaces[object.Name] = true
	case crdKind:
		c.resources[schema.GroupResource{Group: group, Resource: first}], c.crdGroups[group] = true, true
	case apiServiceKind:
		c.groups[group] = true
	}
}

func (c *contents) noteTime(at time.Time) {
	if at.After(c.newest) {
		c.newest = at
	}
}

// has tells whether a view finds any object in a namespace.
func (c *contents) has(view *snapshot.View, namespace string) bool {
	if view.Name != "" {
		return c.named[objectName{view.GroupKind(), namespace, view.Name}]
	}
	return c.kinds[view.GroupKind()][namespace]
}

// shows tells whether the view's very API is known to exist.
func (c *contents) shows(view *snapshot.View) bool {
	return len(c.kinds[view.GroupKind()]) > 0 || c.resources[view.GroupResource()]
}
