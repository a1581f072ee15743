package suites

import (
	"context"
	"fmt"
	"strings"

	"github.com/onsi/ginkgo/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/e2e-framework/klient/decoder"

	"github.com/shakedown-k8s/shakedown/chaos/faults"
)

const standInCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  scope: %[5]s
  names: {kind: %[4]s, plural: %[1]s}
  versions:
  - {name: %[3]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

// ServeStandIn makes the cluster serve one of OpenShift's kinds, with no schema and no controller. The namespace
// is empty for a kind that has none.
func (s *stage) ServeStandIn(
	ctx context.Context, kind schema.GroupVersionKind, namespace string,
) dynamic.ResourceInterface {
	ginkgo.GinkgoHelper()
	plural, scope := strings.ToLower(kind.Kind)+"s", "Namespaced"
	if namespace == "" {
		scope = "Cluster"
	}
	s.Prepare(ctx, &faults.Create{Object: s.Object(standInCRD, plural, kind.Group, kind.Version, kind.Kind, scope)})
	resource := s.Cluster.Dynamic.Resource(kind.GroupVersion().WithResource(plural)).Namespace(namespace)
	s.Steady(ctx, "the cluster serves "+plural, noticeDeadline, func(ctx context.Context) error {
		_, err := resource.List(ctx, metav1.ListOptions{})
		return err
	})
	return resource
}

// Object decodes a manifest from a format string.
func (s *stage) Object(format string, args ...any) *unstructured.Unstructured {
	ginkgo.GinkgoHelper()
	var object unstructured.Unstructured
	s.Must(decoder.DecodeString(fmt.Sprintf(format, args...), &object))
	return &object
}

// CreateStandIn makes an object of such a kind, which goes with its CRD. It asks until every API server knows the kind.
func (s *stage) CreateStandIn(
	ctx context.Context, resource dynamic.ResourceInterface, object *unstructured.Unstructured,
) {
	ginkgo.GinkgoHelper()
	s.Steady(ctx, object.GetKind()+" "+object.GetName()+" exists", noticeDeadline, func(ctx context.Context) error {
		stored, err := resource.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: "shakedown"})
		if err == nil {
			*object = *stored
		}
		return err
	})
}
