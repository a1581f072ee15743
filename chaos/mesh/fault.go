// Package mesh injects faults through Chaos Mesh. They are journalled and healed like any other.
package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/chaos-mesh/chaos-mesh/api/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
)

// Pods says which pods a fault may hit. The seed picks one of them that is Ready, on a node that is not spared.
type Pods struct {
	Namespace string
	// Selector is a label selector, and Node narrows it to one node.
	Selector, Node string
	// Expendable says that they are the experiment's own.
	// Without a stated scope, an existing cluster lets no others be killed.
	Expendable bool
}

// A Fault is one Chaos Mesh object, aimed at named pods.
// Make it with a function such as [PodKill], or with [Experiment].
type Fault struct {
	// Duration is when Chaos Mesh ends the fault by itself, should nobody be left to heal it. It must outlast the
	// experiment's need of the fault. The default is half an hour; a duration in the spec of an [Experiment] wins.
	Duration time.Duration `json:"-"`

	// Victim, the first of its pods, and Object are filled by Plan.
	Victim string        `json:"victim"`
	Object faults.Create `json:"object"`
	// OneShot marks a fault that Chaos Mesh has nothing to recover from.
	OneShot bool `json:"oneShot,omitempty"`

	pods   Pods
	action string // What it does, with a place for the pod's name.
	build  func(v1alpha1.PodSelector) experiment
	// given takes the place of those three.
	given experiment
}

type experiment interface {
	metav1.Object
	v1alpha1.InnerObjectWithSelector
}

// Kind implements chaos.Fault.
func (*Fault) Kind() string { return "chaos-mesh" }

// Plan implements chaos.Fault.
// It refuses, so that the experiment is skipped, where Chaos Mesh or its daemon is missing.
func (f *Fault) Plan(ctx context.Context, c *chaos.Cluster, random *rand.Rand) (chaos.Plan, error) {
	if f.given == nil && (f.build == nil || f.pods.Namespace == "") {
		return chaos.Plan{}, errors.New("a Chaos Mesh fault needs its constructor, and a namespace")
	}
	if err := Require(ctx, c); err != nil {
		return chaos.Plan{}, err
	}
	aim := f.planBuilt
	if f.given != nil {
		aim = f.planGiven
	}
	object, victims, err := aim(ctx, c, random)
	if err != nil {
		return chaos.Plan{}, err
	}
	summary := f.summary(object, victims)
	object.SetName(fmt.Sprintf("shakedown-%08x", random.Uint32()))
	if err := validate(ctx, object); err != nil {
		return chaos.Plan{}, fmt.Errorf("%s: %w", summary, err)
	}
	if f.Object.Object, err = withDuration(object, cmp.Or(f.Duration, defaultDuration)); err != nil {
		return chaos.Plan{}, err
	}
	f.OneShot = object.IsOneShot()
	plan, err := f.Object.Plan(ctx, c, random)
	if err != nil {
		return plan, err
	}
	plan.Summary = summary
	plan.ThroughAPI = len(victims) > 0
	plan.Undoable = !f.OneShot || f.pods.Expendable || c.Scope.Stated()
	plan.Rights = Rights(object.GetObjectKind().GroupVersionKind().Kind, object.GetNamespace())
	podChaos, _ := object.(*v1alpha1.PodChaos)
	kills := podChaos != nil && podChaos.Spec.Action == v1alpha1.PodKillAction
	needsDaemon := podChaos == nil || podChaos.Spec.Action == v1alpha1.ContainerKillAction
	for _, pod := range victims {
		victim := chaos.VictimOf(pod, kills && !f.pods.Expendable)
		plan.Victims = append(plan.Victims, victim)
		plan.Nodes = append(plan.Nodes, victim.Node)
	}
	if len(victims) > 0 {
		f.Victim = victims[0].Name
	}
	if needsDaemon {
		if err := requireDaemon(ctx, c, plan.Nodes); err != nil {
			return chaos.Plan{}, err
		}
	}
	return plan, nil
}

const defaultDuration = 30 * time.Minute

// Rights are those to run an experiment of one kind in a namespace.
func Rights(kind, namespace string) []chaos.Right {
	resource := strings.ToLower(kind) + "." + v1alpha1.SchemeGroupVersion.Group
	return []chaos.Right{
		chaos.Needs(namespace, resource, "create", "get", "patch", "delete"),
		chaos.Needs("", "endpointslices.discovery.k8s.io", "list"),
	}
}

func (f *Fault) planBuilt(ctx context.Context, c *chaos.Cluster, random *rand.Rand) (experiment, []*corev1.Pod, error) {
	var where v1alpha1.PodSelectorSpec
	if f.pods.Node != "" {
		where.Nodes = []string{f.pods.Node}
	}
	nodes, err := selectedNodes(ctx, c, where)
	if err != nil {
		return nil, nil, err
	}
	pods, err := readyPods(ctx, c, f.pods.Namespace, metav1.ListOptions{LabelSelector: f.pods.Selector}, nodes)
	if err != nil {
		return nil, nil, err
	}
	if len(pods) == 0 {
		return nil, nil, fmt.Errorf("%w: no Ready pod in %s matches %q on a node that may be touched",
			chaos.ErrNothingTouched, f.pods.Namespace, f.pods.Selector)
	}
	victim := pods[random.IntN(len(pods))]
	object := f.build(just(victim))
	object.SetNamespace(f.pods.Namespace)
	return object, []*corev1.Pod{victim}, nil
}

func (f *Fault) summary(object experiment, victims []*corev1.Pod) string {
	var names []string
	for _, pod := range victims {
		names = append(names, pod.Namespace+"/"+pod.Name)
	}
	if f.given == nil {
		return "Chaos Mesh: " + fmt.Sprintf(f.action, names[0])
	}
	kind := object.GetObjectKind().GroupVersionKind().Kind
	return strings.TrimSuffix("Chaos Mesh: "+kind+" on "+strings.Join(names, ", "), " on ")
}

// validate does as Chaos Mesh's webhooks would, since a controller outside the cluster has none. Only a copy
// gets their defaults, some of which are newer than the released CRDs.
func validate(ctx context.Context, object experiment) error {
	defaulted := object.DeepCopyObject().(experiment)
	if err := defaulted.Default(ctx, defaulted); err != nil {
		return err
	}
	_, err := defaulted.ValidateCreate(ctx, defaulted)
	return err
}

// withDuration goes by the field's name, which is all that the kinds share.
func withDuration(object experiment, duration time.Duration) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	if given, _, _ := unstructured.NestedString(content, "spec", "duration"); given == "" {
		err = unstructured.SetNestedField(content, duration.String(), "spec", "duration")
	}
	return &unstructured.Unstructured{Object: content}, err
}

// Inject implements chaos.Fault.
func (f *Fault) Inject(ctx context.Context, c *chaos.Cluster) error { return f.Object.Inject(ctx, c) }

// Confirm implements chaos.Fault.
func (f *Fault) Confirm(ctx context.Context, c *chaos.Cluster) error {
	object, err := f.resource(c).Get(ctx, f.Object.Ref.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	var common struct {
		Status v1alpha1.ChaosStatus `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &common); err != nil {
		return err
	}
	return injected(common.Status)
}

// injected never looks at AllRecovered, which is also true before the injection and after one that failed.
func injected(status v1alpha1.ChaosStatus) error {
	records := status.Experiment.Records
	if len(records) == 0 {
		return errors.New("no pod is selected; is Chaos Mesh's controller running?")
	}
	for _, record := range records {
		if record.Phase == v1alpha1.Injected {
			continue
		}
		why := ""
		if n := len(record.Events); n > 0 {
			why = ": " + record.Events[n-1].Message
		}
		return fmt.Errorf("%s is %s%s", record.Id, record.Phase, why)
	}
	if !slices.ContainsFunc(status.Conditions, func(c v1alpha1.ChaosCondition) bool {
		return c.Type == v1alpha1.ConditionAllInjected && c.Status == corev1.ConditionTrue
	}) {
		return errors.New("AllInjected is not true")
	}
	return nil
}

// Heal implements chaos.Fault. The controller lets the object go once it has recovered the pod.
func (f *Fault) Heal(ctx context.Context, c *chaos.Cluster) error {
	err := f.Object.Heal(ctx, c)
	if err == nil {
		return nil
	}
	if !f.OneShot {
		return fmt.Errorf("wait for Chaos Mesh's controller to recover %s: %w", f.Victim, err)
	}
	// With nothing to recover, a controller that died with its runner need not be waited for.
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/annotations/shakedown.dev~1made-by","value":%q},`+
		`{"op":"add","path":"/metadata/finalizers","value":[]}]`, f.Object.Mark)
	if _, err := f.resource(c).Patch(ctx, f.Object.Ref.Name, types.JSONPatchType, patch, metav1.PatchOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	return f.Object.Heal(ctx, c)
}

func (f *Fault) resource(c *chaos.Cluster) dynamic.ResourceInterface {
	return c.Dynamic.Resource(v1alpha1.SchemeGroupVersion.WithResource(f.Object.Ref.Resource)).Namespace(f.Object.Ref.Namespace)
}
