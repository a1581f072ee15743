package checks_test

import (
	"cmp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
)

// serve starts a control plane that holds the cluster, with a CRD without a schema for each custom kind. No operator runs.
func serve(t *testing.T, c *fixtures.Cluster) *rest.Config {
	t.Helper()
	definitions, defined := fixtures.New(""), map[schema.GroupVersionKind]bool{}
	for _, object := range c.Objects {
		kind := object.GetObjectKind().GroupVersionKind()
		if defined[kind] || !takesCRDs(kind.Group) {
			continue
		}
		defined[kind] = true
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		scope := "Namespaced"
		if object.GetNamespace() == "" {
			scope = "Cluster"
		}
		definitions.AddYAML(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.%s},
			spec: {group: %[2]s, names: {plural: %[1]s, kind: %[3]s}, scope: %[4]s, versions: [{name: %[5]s, served: true, storage: true,
			schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
			resource.Resource, kind.Group, kind.Kind, scope, kind.Version)
	}
	cluster := controlplane.StartForTest(t, controlplane.Options{})
	if err := cmp.Or(cluster.Load(t.Context(), objects(definitions)...), cluster.Load(t.Context(), objects(c)...)); err != nil {
		t.Fatal(err)
	}
	return cluster.Config
}

func takesCRDs(group string) bool {
	return strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
}

func objects(c *fixtures.Cluster) (all []runtime.Object) {
	for _, object := range c.Objects {
		all = append(all, object)
	}
	return all
}
