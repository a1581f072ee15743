package controlplane

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"
)

// A location is where objects of one kind are kept.
type location struct {
	resource  schema.GroupVersionResource
	namespace string
}

type objectName struct{ kind, namespace, name string }

// An item is an object on its way into the cluster.
type item struct {
	given  *unstructured.Unstructured
	client dynamic.ResourceInterface
	uid    types.UID
}

// Load creates plain objects, typed or unstructured, in any order, and their namespaces. They may come from a dump.
//
// Pods start on the node that they name and keep their status, if they have one. Controllers adopt the pods that they
// own, and make those that are missing. Other owner references get the new UIDs. Nodes and custom resources keep
// their status; all other status is the controllers' work, so call [Cluster.Settle] before reading it.
func (c *Cluster) Load(ctx context.Context, objects ...runtime.Object) error {
	steps, named, err := plan(objects)
	if err != nil {
		return fmt.Errorf("load: %w", err)
	}
	for _, step := range steps {
		if err := each(ctx, step, c.create); err != nil {
			return err
		}
	}
	return each(ctx, slices.Concat(steps...), func(ctx context.Context, it *item) error {
		return it.restoreOwners(ctx, named)
	})
}

func plan(objects []runtime.Object) ([][]*item, map[objectName]*item, error) {
	steps, named := make([][]*item, len(loadOrder)), map[objectName]*item{}
	add := func(object *unstructured.Unstructured) {
		it, step := &item{given: object}, loadStep(object.GetKind())
		steps[step] = append(steps[step], it)
		named[objectName{object.GetKind(), object.GetNamespace(), object.GetName()}] = it
	}
	for _, object := range objects {
		converted, err := toUnstructured(object)
		if err != nil {
			return nil, nil, err
		}
		if !builtIn(converted) {
			add(converted)
		}
	}
	for _, it := range slices.Concat(steps...) {
		if name := it.given.GetNamespace(); name != "" && named[objectName{"Namespace", "", name}] == nil {
			add(&unstructured.Unstructured{
				Object: map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}},
			})
		}
		for _, reference := range it.given.GetOwnerReferences() {
			if it.owner(reference, named) == nil {
				return nil, nil, fmt.Errorf("%s: its owner, %s %s, is not among the objects", it, reference.Kind, reference.Name)
			}
		}
	}
	return steps, named, nil
}

func each(ctx context.Context, items []*item, do func(context.Context, *item) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for _, it := range items {
		group.Go(func() error {
			if err := do(ctx, it); err != nil {
				return fmt.Errorf("load %s: %w", it, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (it *item) String() string {
	if namespace := it.given.GetNamespace(); namespace != "" {
		return it.given.GetKind() + " " + namespace + "/" + it.given.GetName()
	}
	return it.given.GetKind() + " " + it.given.GetName()
}

func (it *item) owner(reference metav1.OwnerReference, named map[objectName]*item) *item {
	return cmp.Or(named[objectName{reference.Kind, it.given.GetNamespace(), reference.Name}],
		named[objectName{reference.Kind, "", reference.Name}])
}

// admissionLag covers admission plug-ins, which refuse a pod until their caches hold its namespace and classes.
var admissionLag = wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Steps: 10}

func (c *Cluster) create(ctx context.Context, it *item) error {
	object, err := forCreation(it.given)
	if err != nil {
		return err
	}
	if it.client, err = c.clientFor(object); err != nil {
		return err
	}
	var created *unstructured.Unstructured
	err = retry.OnError(admissionLag, apierrors.IsForbidden, func() (err error) {
		created, err = it.client.Create(ctx, object, metav1.CreateOptions{})
		return err
	})
	if apierrors.IsAlreadyExists(err) &&
		slices.Contains([]string{"Namespace", "ServiceAccount", "ConfigMap"}, object.GetKind()) {
		// The cluster makes some of these unasked.
		created, err = it.patch(ctx, object.Object)
	}
	if err != nil {
		return err
	}
	it.uid = created.GetUID()
	if keepsStatus(it.given) {
		unstructured.RemoveNestedField(it.given.Object, "status", "qosClass")
		// A kind without a status subresource has kept its status already.
		if _, err := it.patch(ctx, map[string]any{"status": it.given.Object["status"]}, "status"); !apierrors.IsNotFound(err) {
			return err
		}
	}
	return c.awaitEffect(ctx, it)
}

func (c *Cluster) clientFor(object *unstructured.Unstructured) (dynamic.ResourceInterface, error) {
	kind := object.GroupVersionKind()
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		c.mapper.Reset()
		mapping, err = c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	}
	if err != nil {
		return nil, err
	}
	at := location{resource: mapping.Resource}
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		at.namespace = cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !slices.Contains(c.loaded, at) {
		c.loaded = append(c.loaded, at)
	}
	return c.dynamic.Resource(at.resource).Namespace(at.namespace), nil
}

// awaitEffect holds back the later steps until they can rely on the object.
func (c *Cluster) awaitEffect(ctx context.Context, it *item) error {
	switch it.given.GetKind() {
	case "CustomResourceDefinition":
		return c.await(ctx, "its kind to be served", func(context.Context) error {
			c.mapper.Reset()
			_, err := c.mapper.RESTMapping(schema.GroupKind{
				Group: text(it.given, "spec", "group"),
				Kind:  text(it.given, "spec", "names", "kind"),
			})
			return err
		})
	case "ReplicaSet":
		// A Deployment whose controller has not seen this one would make another.
		_, err := c.awaitObserved(ctx, it)
		return err
	case "StatefulSet":
		return c.restoreRevisions(ctx, it)
	}
	return nil
}

func (c *Cluster) awaitObserved(ctx context.Context, it *item) (live *unstructured.Unstructured, err error) {
	err = c.await(ctx, "its controller", func(ctx context.Context) (err error) {
		if live, err = it.client.Get(ctx, it.given.GetName(), metav1.GetOptions{}); err != nil {
			return err
		}
		if observed, _, _ := unstructured.NestedInt64(live.Object, "status", "observedGeneration"); observed < live.GetGeneration() {
			return errors.New("it has not been observed")
		}
		return nil
	})
	return live, err
}

func (it *item) restoreOwners(ctx context.Context, named map[objectName]*item) error {
	references := it.given.GetOwnerReferences()
	if len(references) == 0 || adopted(it.given) {
		return nil
	}
	for i, reference := range references {
		references[i].UID = it.owner(reference, named).uid
	}
	_, err := it.patch(ctx, map[string]any{"metadata": map[string]any{"ownerReferences": references}})
	return err
}

func (it *item) patch(
	ctx context.Context, patch map[string]any, subresource ...string,
) (*unstructured.Unstructured, error) {
	encoded, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return it.client.Patch(ctx, it.given.GetName(), types.MergePatchType, encoded, metav1.PatchOptions{}, subresource...)
}
