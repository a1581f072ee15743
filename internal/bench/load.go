//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/shakedown-k8s/shakedown/kind/controlplane"
)

// loadOrder puts owners first.
var loadOrder = []string{
	"Namespace", "Node", "DaemonSet", "StatefulSet", "Deployment", "ReplicaSet", "PodDisruptionBudget", "Pod",
}

// loader creates objects with the status that they come with. Controllers would work that out too, but take several
// times as long, and then compete with what is measured.
type loader struct {
	client dynamic.Interface
	uids   sync.Map // From the file's to the server's.
}

func load(ctx context.Context, cluster *controlplane.Cluster, path string) error {
	objects, err := controlplane.ReadObjects(path)
	if err != nil {
		return err
	}
	l := &loader{}
	if l.client, err = dynamic.NewForConfig(cluster.Config); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "loading %d objects into an API server\n", len(objects))
	for _, kind := range loadOrder {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(16)
		for i, each := range objects {
			if object, ok := each.(*unstructured.Unstructured); ok && object.GetKind() == kind {
				objects[i] = nil
				group.Go(func() error { return l.create(ctx, object) })
			}
		}
		if err := group.Wait(); err != nil {
			return fmt.Errorf("load a %s: %w", kind, err)
		}
	}
	return nil
}

func (l *loader) create(ctx context.Context, object *unstructured.Unstructured) error {
	resource := object.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(object.GetKind()) + "s")
	client := l.client.Resource(resource).Namespace(object.GetNamespace())
	owners, uid := object.GetOwnerReferences(), object.GetUID()
	for i := range owners {
		if current, ok := l.uids.Load(owners[i].UID); ok {
			owners[i].UID = current.(types.UID)
		}
	}
	object.SetOwnerReferences(owners)
	object.SetUID("")
	object.SetResourceVersion("")
	created, err := client.Create(ctx, object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationIgnore})
	if apierrors.IsAlreadyExists(err) && object.GetKind() == "Namespace" {
		return nil
	} else if err != nil {
		return err
	}
	l.uids.Store(uid, created.GetUID())
	created.Object["status"] = object.Object["status"]
	created.SetManagedFields(nil) // The server keeps its own.
	_, err = client.UpdateStatus(ctx, created, metav1.UpdateOptions{FieldValidation: metav1.FieldValidationIgnore})
	return err
}
