package live

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

func (c *Client) discoverGroups(ctx context.Context) error {
	var list metav1.APIGroupList
	if err := retry(ctx, func() error { return c.getJSON(ctx, "/apis", &list) }); err != nil {
		return err
	}
	if len(list.Groups) == 0 {
		return errors.New("it has none, so it is not a Kubernetes API server")
	}
	c.groups = map[string][]string{"": {"v1"}}
	for _, group := range list.Groups {
		for _, version := range group.Versions {
			c.groups[group.Name] = append(c.groups[group.Name], version.Version)
		}
	}
	return nil
}

// Resolve finds where the server serves a view: at the view's own version if it can, else at the one it prefers.
// Only the view's group is asked, so a broken aggregated API elsewhere costs nothing.
func (c *Client) Resolve(
	ctx context.Context, view *snapshot.View,
) (resource schema.GroupVersionResource, served bool, err error) {
	versions := c.groups[view.Group]
	if slices.Contains(versions, view.Version) {
		versions = append([]string{view.Version}, versions...)
	}
	for _, version := range versions {
		groupVersion := schema.GroupVersion{Group: view.Group, Version: version}
		resources, err := c.resourcesOf(ctx, groupVersion)
		if err != nil {
			return resource, false, err
		}
		for _, r := range resources {
			if r.Kind == view.Kind && !strings.Contains(r.Name, "/") {
				return groupVersion.WithResource(r.Name), true, nil
			}
		}
	}
	return resource, false, nil
}

var errNotDiscovered = errors.New(snapshot.Undiscovered)

// builtInSince gives the minor from which every cluster serves the kinds that we read of a group.
var builtInSince = map[string]uint{
	"": 0, "apps": 9, "autoscaling": 9, "batch": 9, "policy": 9,
	"admissionregistration.k8s.io": 16, "apiextensions.k8s.io": 16, "apiregistration.k8s.io": 16,
	"certificates.k8s.io": 16, "coordination.k8s.io": 16, "scheduling.k8s.io": 16,
	"storage.k8s.io": 18, "node.k8s.io": 20, "discovery.k8s.io": 21,
}

// mustServe tells whether an API's absence from discovery is a fault of the server or of a proxy before it, rather
// than proof that there are no such objects. An optional kind may be newer than the rest of its group.
func (c *Client) mustServe(view *snapshot.View) bool {
	since, builtIn := builtInSince[view.Group]
	if !builtIn || view.Custom || view.Optional && len(c.groups[view.Group]) > 0 {
		return false
	}
	running, err := version.ParseGeneric(c.ServerVersion)
	return err != nil || running.Minor() >= since
}

func (c *Client) resourcesOf(ctx context.Context, groupVersion schema.GroupVersion) ([]metav1.APIResource, error) {
	ask, _ := c.resources.LoadOrStore(groupVersion, sync.OnceValues(func() ([]metav1.APIResource, error) {
		var list metav1.APIResourceList
		err := retry(ctx, func() error { return c.getJSON(ctx, apiPath(groupVersion), &list) })
		if apierrors.IsNotFound(err) && groupVersion.Group != "" { // Its last CRD has just gone.
			return nil, nil
		}
		return list.APIResources, err
	}))
	return ask.(func() ([]metav1.APIResource, error))()
}

func apiPath(groupVersion schema.GroupVersion) string {
	if groupVersion.Group == "" {
		return path.Join("/api", groupVersion.Version)
	}
	return path.Join("/apis", groupVersion.Group, groupVersion.Version)
}
