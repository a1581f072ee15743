package releases

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/shakedown-k8s/shakedown/preflight/internal/expression"
)

// API is a version of a kind that Kubernetes stops serving.
type API struct {
	Minor      Minor  `yaml:"minor"`
	APIVersion string `yaml:"apiVersion"`
	// Kind is empty for all kinds of that version.
	Kind string `yaml:"kind"`
	// Instead is the apiVersion, or the feature, that takes its place.
	Instead string `yaml:"instead"`
	// DeleteFirst is set where the target can't read the stored objects either.
	DeleteFirst   bool `yaml:"deleteFirst"`
	ClusterScoped bool `yaml:"clusterScoped"`
	Origin        `yaml:",inline"`

	// insteadSince is the first minor that serves Instead, where that is known.
	insteadSince Minor
}

func (a API) validate() error {
	if a.Minor == 0 || a.APIVersion == "" || a.DeleteFirst && a.Kind == "" {
		return errors.New("it needs a minor and an apiVersion, and a kind if its objects must be deleted first")
	}
	if a.DeleteFirst {
		_, err := expression.Kind(a.APIVersion, a.Kind, "")
		return err
	}
	return nil
}

// GroupVersionKind returns what the row names.
func (a *API) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(a.APIVersion, a.Kind)
}

// Resource returns the kind's plural name.
func (a *API) Resource() string {
	resource, _ := meta.UnsafeGuessKindToResource(a.GroupVersionKind())
	return resource.Resource
}

// Superseded tells whether a cluster of this minor serves a later version of the kind too.
func (a *API) Superseded(running Minor) bool {
	return strings.Contains(a.Instead, "/") && a.insteadSince <= running
}

// RemovalOf returns the row that ends a version of a kind, or nil.
func (d *Data) RemovalOf(apiVersion, kind string) *API {
	return first(d.APIs, func(a *API) bool { return a.APIVersion == apiVersion && (a.Kind == "" || a.Kind == kind) })
}

// RemovalOfResource is RemovalOf for a plural name.
func (d *Data) RemovalOfResource(apiVersion, resource string) *API {
	return first(d.APIs, func(a *API) bool {
		return a.APIVersion == apiVersion && (a.Kind == "" || a.Resource() == resource)
	})
}

// The methods that k8s.io/api generates from its types' lifecycle tags.
type (
	introduced interface{ APILifecycleIntroduced() (major, minor int) }
	removed    interface{ APILifecycleRemoved() (major, minor int) }
	replaced   interface {
		APILifecycleReplacement() schema.GroupVersionKind
	}
)

// lifecycleAPIs lists the beta kinds whose end k8s.io/api records. The API server goes by the same numbers, so an
// update of that module brings the table up to date. An alpha kind's number is only a default, which is often put off.
func lifecycleAPIs() []API {
	var rows []API
	known := scheme.Scheme.AllKnownTypes()
	for kind, goType := range known {
		object := reflect.New(goType).Interface()
		ending, ends := object.(removed)
		if !ends || !strings.Contains(kind.Version, "beta") || strings.HasSuffix(kind.Kind, "List") {
			continue
		}
		_, minor := ending.APILifecycleRemoved()
		row := API{
			Minor: Minor(minor), APIVersion: kind.GroupVersion().String(), Kind: kind.Kind,
			Origin: Origin{Source: "the lifecycle data of k8s.io/api"},
		}
		successor := kind.GroupKind().WithVersion("v1")
		if named, ok := object.(replaced); ok {
			successor = named.APILifecycleReplacement()
		}
		if successorType, exists := known[successor]; exists {
			row.Instead = successor.GroupVersion().String()
			if start, ok := reflect.New(successorType).Interface().(introduced); ok {
				_, since := start.APILifecycleIntroduced()
				row.insteadSince = Minor(since)
			}
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b API) int {
		return cmp.Or(cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Kind, b.Kind))
	})
	return rows
}
