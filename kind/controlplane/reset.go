package controlplane

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// These hold objects that the cluster needs, or are slow to delete.
var keptByReset = []string{
	"namespaces", "customresourcedefinitions", "apiservices", "serviceaccounts",
	"clusterroles", "clusterrolebindings", "roles", "rolebindings",
}

// Reset makes a cluster fit for the next test in a fraction of the time of a new start. It deletes every object of
// the kinds that were loaded, and their pods. Namespaces, CRDs, APIServices, accounts and RBAC objects stay.
func (c *Cluster) Reset(ctx context.Context) error {
	c.mutex.Lock()
	loaded := slices.Clone(c.loaded)
	c.mutex.Unlock()
	// Backwards, so that controllers go before the objects that they would replace.
	slices.Reverse(loaded)
	var all, dependants []location
	for _, at := range loaded {
		made := []location{
			{appsv1.SchemeGroupVersion.WithResource("replicasets"), at.namespace},
			{appsv1.SchemeGroupVersion.WithResource("controllerrevisions"), at.namespace},
			{corev1.SchemeGroupVersion.WithResource("pods"), at.namespace},
		}
		if at.namespace != "" && !slices.Contains(dependants, made[0]) {
			dependants = append(dependants, made...)
		}
		if !slices.Contains(made, at) && !slices.Contains(keptByReset, at.resource.Resource) {
			all = append(all, at)
		}
	}
	// Budgets go early too, or each deleted pod would have them recounted.
	isController := func(at location) bool {
		return slices.Contains([]string{"apps", "batch", "policy"}, at.resource.Group)
	}
	others := slices.DeleteFunc(slices.Clone(all), isController)
	controllers := slices.DeleteFunc(all, func(at location) bool { return !isController(at) })
	for _, at := range slices.Concat(controllers, dependants, others) {
		if err := c.Clear(ctx, at.resource, at.namespace); err != nil {
			return err
		}
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.loaded = nil
	return nil
}

// Clear deletes every object of one kind in a namespace, finalizers or not. It is for kinds that a controller made.
func (c *Cluster) Clear(ctx context.Context, resource schema.GroupVersionResource, namespace string) error {
	return c.await(ctx, "the deletion of "+resource.Resource, func(ctx context.Context) error {
		return c.empty(ctx, location{resource, namespace})
	})
}

// empty deletes what is at a location, finalizers or not. It succeeds only if there was nothing to delete.
func (c *Cluster) empty(ctx context.Context, at location) error {
	client := c.dynamic.Resource(at.resource).Namespace(at.namespace)
	list, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var left error
	for _, object := range list.Items {
		if builtIn(&object) || object.GetName() == "kube-root-ca.crt" {
			continue
		}
		left = fmt.Errorf("%s is still there", object.GetName())
		err := client.Delete(ctx, object.GetName(), metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground),
		})
		if err == nil && len(object.GetFinalizers()) > 0 {
			_, err = client.Patch(ctx, object.GetName(), types.MergePatchType,
				[]byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return left
}
