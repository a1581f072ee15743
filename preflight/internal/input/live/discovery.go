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
func (c *Client) Resolve(ctx context.Context, view *snapshot.View) (resource schema.GroupVersionResource, served bool, err error) {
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
