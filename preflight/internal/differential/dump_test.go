package differential

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// These API groups and resources are the control plane's own business, or are secret, and no roll depends on them.
var (
	undumpedGroups = []string{
		"apiextensions.k8s.io", "apiregistration.k8s.io", "certificates.k8s.io", "coordination.k8s.io", "events.k8s.io",
		"flowcontrol.apiserver.k8s.io", "networking.k8s.io", "rbac.authorization.k8s.io",
	}
	undumpedResources = []string{"componentstatuses", "events", "secrets"}
)

// dump returns the cluster as "kubectl get -o json" prints it, with every kind that is served. Unlike a snapshot,
// that also serves a later rehearsal that reads more.
func (b bed) dump(ctx context.Context) ([]byte, error) {
	served, err := b.Client.Discovery().ServerPreferredResources()
	if err != nil {
		return nil, err
	}
	all := unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list"}}, served) {
		version, err := schema.ParseGroupVersion(group.GroupVersion)
		if err != nil {
			return nil, err
		}
		for _, resource := range group.APIResources {
			if slices.Contains(undumpedGroups, version.Group) || slices.Contains(undumpedResources, resource.Name) {
				continue
			}
			objects, err := b.dynamic.Resource(version.WithResource(resource.Name)).List(ctx, metav1.ListOptions{})
			if err != nil {
				return nil, fmt.Errorf("dump %s: %w", resource.Name, err)
			}
			all.Items = append(all.Items, objects.Items...)
		}
	}
	for _, item := range all.Items {
		item.SetManagedFields(nil)
	}
	return json.MarshalIndent(&all, "", " ")
}
