package faults

import (
	"cmp"
	"context"
	crand "crypto/rand"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/marks"
)

// A Ref names one object.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Version   string `json:"version"`
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (r Ref) String() string { return r.object(false).String() }

func (r Ref) in(c *chaos.Cluster) dynamic.ResourceInterface {
	return c.Dynamic.Resource(schema.GroupVersionResource{Group: r.Group, Version: r.Version, Resource: r.Resource}).Namespace(r.Namespace)
}

// Create makes an object, labelled with the run's id, and Heal deletes it.
// Only its name goes to the journal, never its content.
type Create struct {
	// Object must have its apiVersion and kind set.
	Object runtime.Object `json:"-"`
	// Namespace is for an object that needs one, and names none.
	Namespace string `json:"-"`
	// Ref and Mark are filled by Plan. Heal deletes the object only if it bears the mark,
	// so never one that somebody else made under the same name.
	Ref  Ref    `json:"ref"`
	Mark string `json:"mark"`

	content unstructured.Unstructured
}

// The label of this name holds the run's id. The annotation tells the run's faults apart.
const markAnnotation = marks.MadeBy

// CreateRights are those to make an object and to delete it again.
func CreateRights(r Ref) []chaos.Right {
	resource := r.Resource + "." + r.Group
	return []chaos.Right{
		chaos.Needs(r.Namespace, resource, "create"), chaos.Needs(r.Namespace, resource, "get", "delete").Named(r.Name),
	}
}

func (r Ref) object(made bool) chaos.Object {
	return chaos.Object{Group: r.Group, Resource: r.Resource, Namespace: r.Namespace, Name: r.Name, New: made}
}

// Kind implements chaos.Fault.
func (*Create) Kind() string { return "create" }

// Plan implements chaos.Fault.
func (f *Create) Plan(ctx context.Context, c *chaos.Cluster, _ *rand.Rand) (plan chaos.Plan, err error) {
	if f.Object == nil {
		return plan, errors.New("no object to create")
	}
	if f.content.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(f.Object.DeepCopyObject()); err != nil {
		return plan, err
	}
	if f.Ref, err = refOf(ctx, c, &f.content, f.Namespace); err != nil {
		return plan, err
	}
	f.content.SetNamespace(f.Ref.Namespace)
	f.Mark = crand.Text()
	f.content.SetAnnotations(labels.Merge(f.content.GetAnnotations(), labels.Set{markAnnotation: f.Mark}))
	f.content.SetLabels(labels.Merge(f.content.GetLabels(), labels.Set{marks.MadeBy: runOf(c)}))
	return chaos.Plan{
		Summary: "create " + f.Ref.String(), ThroughAPI: true, Undoable: true,
		Objects: []chaos.Object{f.Ref.object(true)}, Rights: CreateRights(f.Ref),
	}, nil
}

// RefOf names an object. It asks the cluster for the resource of its kind, and whether that has namespaces.
// Without a cluster, or where that doesn't serve the kind yet, it guesses both from the kind's name.
func RefOf(ctx context.Context, c *chaos.Cluster, object *unstructured.Unstructured, namespace string) Ref {
	if c != nil {
		if ref, err := refOf(ctx, c, object, namespace); err == nil {
			return ref
		}
	}
	kind := object.GroupVersionKind()
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	ref := Ref{Group: kind.Group, Version: kind.Version, Resource: resource.Resource, Name: object.GetName()}
	if !clusterScoped.MatchString(kind.Kind) {
		ref.Namespace = cmp.Or(object.GetNamespace(), namespace)
	}
	return ref
}

var clusterScoped = regexp.MustCompile(
	`^(Node|Namespace|PersistentVolume|CustomResourceDefinition|APIService|Cluster.+|.+Class|.+WebhookConfiguration)$`)

func refOf(ctx context.Context, c *chaos.Cluster, object *unstructured.Unstructured, namespace string) (Ref, error) {
	kind := object.GroupVersionKind()
	if kind.Kind == "" || kind.Version == "" || object.GetName() == "" {
		return Ref{}, errors.New("the object needs an apiVersion, a kind and a name")
	}
	path := "/apis/" + kind.GroupVersion().String()
	if kind.Group == "" {
		path = "/api/" + kind.Version
	}
	var served metav1.APIResourceList
	if err := c.Client.Discovery().RESTClient().Get().AbsPath(path).Do(ctx).Into(&served); err != nil {
		return Ref{}, fmt.Errorf("discover %s: %w", kind.GroupVersion(), err)
	}
	for _, resource := range served.APIResources {
		// A subresource has no singular name.
		if resource.Kind != kind.Kind || resource.SingularName == "" {
			continue
		}
		ref := Ref{Group: kind.Group, Version: kind.Version, Resource: resource.Name, Name: object.GetName()}
		if !resource.Namespaced {
			return ref, nil
		}
		ref.Namespace = cmp.Or(object.GetNamespace(), namespace)
		if ref.Namespace == "" {
			return Ref{}, fmt.Errorf("%s %s needs a namespace", kind.Kind, ref.Name)
		}
		return ref, nil
	}
	return Ref{}, fmt.Errorf("the cluster serves no %s in %s", kind.Kind, kind.GroupVersion())
}

// Inject implements chaos.Fault.
func (f *Create) Inject(ctx context.Context, c *chaos.Cluster) error {
	_, err := f.Ref.in(c).Create(ctx, &f.content, metav1.CreateOptions{})
	return err
}

// Confirm implements chaos.Fault.
func (f *Create) Confirm(ctx context.Context, c *chaos.Cluster) error {
	_, err := f.Ref.in(c).Get(ctx, f.Ref.Name, metav1.GetOptions{})
	return err
}

// Ready is the condition that a workload has all its pods Ready, or that a CRD is served. It holds for any other kind.
func (f *Create) Ready(c *chaos.Cluster) chaos.Condition {
	return func(ctx context.Context) error {
		object, err := f.Ref.in(c).Get(ctx, f.Ref.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		number := func(path ...string) int64 {
			value, _, _ := unstructured.NestedInt64(object.Object, path...) // A count of none is left out.
			return value
		}
		var ready, wanted int64
		switch f.Ref.Resource + "." + f.Ref.Group {
		case "deployments.apps", "statefulsets.apps", "replicasets.apps":
			ready, wanted = number("status", "readyReplicas"), number("spec", "replicas")
		case "daemonsets.apps":
			ready, wanted = number("status", "numberReady"), max(1, number("status", "desiredNumberScheduled"))
		case "customresourcedefinitions.apiextensions.k8s.io":
			return crdIsServed(ctx, c, object)
		}
		if ready < wanted {
			return fmt.Errorf("%s has %d of %d pods Ready", f.Ref, ready, wanted)
		}
		return nil
	}
}

func crdIsServed(ctx context.Context, c *chaos.Cluster, crd *unstructured.Unstructured) error {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	versions, _, _ := unstructured.NestedStringSlice(crd.Object, "status", "storedVersions")
	if len(versions) == 0 {
		return errors.New("it has no stored version yet")
	}
	var sample unstructured.Unstructured
	sample.SetGroupVersionKind(schema.GroupVersionKind{Group: group, Version: versions[0], Kind: kind})
	sample.SetName("sample")
	_, err := refOf(ctx, c, &sample, metav1.NamespaceDefault)
	return err
}

// Heal implements chaos.Fault. It returns nil once the object is gone, finalizers and all.
func (f *Create) Heal(ctx context.Context, c *chaos.Cluster) error {
	for deleted := false; ; deleted = true {
		object, err := f.Ref.in(c).Get(ctx, f.Ref.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err), err == nil && (f.Mark == "" || object.GetAnnotations()[markAnnotation] != f.Mark):
			return nil
		case err != nil:
			return err
		case deleted || object.GetDeletionTimestamp() != nil:
			f.hurry(ctx, c)
			return fmt.Errorf("%s is still being deleted", f.Ref)
		}
		options := metav1.NewPreconditionDeleteOptions(string(object.GetUID()))
		options.PropagationPolicy = new(metav1.DeletePropagationBackground)
		if err := f.Ref.in(c).Delete(ctx, f.Ref.Name, *options); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
}

// hurry empties a namespace on a disposable cluster.
// Its controller would find pods there, and back off for most of a minute.
func (f *Create) hurry(ctx context.Context, c *chaos.Cluster) {
	if f.Ref.Group == "" && f.Ref.Resource == "namespaces" && !c.Existing() {
		_ = c.Client.CoreV1().Pods(f.Ref.Name).DeleteCollection(ctx, *metav1.NewDeleteOptions(0), metav1.ListOptions{}) // It only saves time.
	}
}
