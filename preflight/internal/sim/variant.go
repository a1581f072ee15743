package sim

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// variant is one kind of pod: a spec and labels, with the budgets and quotas that they bring.
type variant struct {
	*placement.Shape
	namespace string
	labels    map[string]string
	budgets   []*budget
	charges   []charge
	revision  *revision
	// ended is set for a pod that has finished and stays in the API. It takes up no room.
	ended bool

	// What admission says of a new pod of this kind.
	refusal   *admission.Refusal
	undecided []admission.Undecided
	// confined is what the pod is instead if its namespace's node selector is enforced. That one assumes so.
	confined *variant
	assumes  cause.Doubt

	// nodeName is set where the template itself names the node.
	nodeName string
	// altered is set on a replacement that asks for something else than the pod before it.
	altered bool
	// doubt is set where the scheduler's filters don't tell whether the pod will be placed.
	doubt cause.Doubt
}

// variantOf lets a pod share the variant of an earlier pod of its owner that is like it.
func (w *World) variantOf(p *pod) *variant {
	r := w.revisionOf(p.owner, p.source)
	if isHeldAfterEnd(p.source) {
		return w.endedVariant(p.source, r)
	}
	// Pods of one template follow each other, so a few are enough to look at.
	const recent = 4
	siblings := p.owner.pods
	for _, sibling := range slices.Backward(siblings[max(len(siblings)-recent, 0):]) {
		if !sibling.first.ended && alike(sibling.source, p.source) {
			return sibling.first.variant
		}
	}
	v := w.newVariant(p.source, r)
	if p.owner.kind != statefulSet {
		v.refusal = w.admission.BrokenClaim(v.namespace, v.Spec.Volumes)
	}
	return v
}

// alike tells whether two pods differ in no more than their node and the names that they give to their volumes.
func alike(a, b *corev1.Pod) bool {
	return maps.Equal(a.Labels, b.Labels) && slices.EqualFunc(a.Spec.Volumes, b.Spec.Volumes, sameSource) &&
		sameSpec(a, b) && !views.PodResizing(a) && !views.PodResizing(b)
}

// sameSource seldom has to look inside, since most volumes share what their sources point to.
func sameSource(a, b corev1.Volume) bool {
	return a.VolumeSource == b.VolumeSource || reflect.DeepEqual(a.VolumeSource, b.VolumeSource)
}

// sameSpec looks at neither the pods' nodes nor their volumes.
func sameSpec(a, b *corev1.Pod) bool {
	first := reflect.ValueOf(&a.Spec).Elem()
	second := reflect.ValueOf(&b.Spec).Elem()
	for _, i := range comparedFields {
		if !sameField(first.Field(i), second.Field(i)) {
			return false
		}
	}
	return true
}

// comparedFields indexes the fields of a PodSpec that sameSpec looks at.
var comparedFields = func() []int {
	var indexes []int
	for field := range reflect.TypeFor[corev1.PodSpec]().Fields() {
		if field.Name != "NodeName" && field.Name != "Volumes" {
			indexes = append(indexes, field.Index[0])
		}
	}
	return indexes
}()

// sameField is reflect.DeepEqual, but allocates nothing where two pods share the field's memory, as most do.
func sameField(a, b reflect.Value) bool {
	var shared bool
	switch a.Kind() {
	case reflect.Slice, reflect.Map:
		shared = a.Pointer() == b.Pointer() && a.Len() == b.Len()
	case reflect.Pointer, reflect.String, reflect.Bool:
		shared = a.Equal(b)
	}
	return shared || reflect.DeepEqual(a.Addr().Interface(), b.Addr().Interface())
}

func (w *World) newVariant(whole *corev1.Pod, r *revision) *variant {
	v := &variant{
		Shape:     w.cluster.NewShape(whole),
		namespace: whole.Namespace,
		labels:    whole.Labels,
		budgets:   w.selecting.Match(whole.Namespace, whole.Labels),
		charges:   w.chargesOf(whole),
		revision:  r,
	}
	v.doubt = schedulingDoubt(v.Shape)
	return v
}

// endedVariant is a pod that budgets and quotas still count, and that the scheduler doesn't see.
func (w *World) endedVariant(source *corev1.Pod, r *revision) *variant {
	v := w.newVariant(source, r)
	v.Shape = w.cluster.NewShape(&corev1.Pod{})
	v.ended = true
	return v
}

// asPod returns the variant as the plugins see it.
func (v *variant) asPod() *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: v.namespace, Labels: v.labels}, Spec: *v.Spec}
}

func schedulingDoubt(shape *placement.Shape) cause.Doubt {
	scheduler := shape.Spec.SchedulerName
	switch {
	case shape.Unseen != nil:
		return cause.Doubt{Kind: cause.VolumeUnread, About: shape.Unseen.Claim}
	case shape.Unbound != "":
		return cause.Doubt{Kind: cause.ClaimUnbound, About: shape.Unbound}
	case shape.UnsureOfDevices:
		return cause.Doubt{Kind: cause.ResourceClaims}
	case len(shape.Spec.SchedulingGates) > 0:
		return cause.Doubt{Kind: cause.SchedulingGates}
	case scheduler != "" && scheduler != corev1.DefaultSchedulerName && !strings.HasPrefix(scheduler, "gke.io/"):
		return cause.Doubt{Kind: cause.OtherScheduler, About: scheduler}
	}
	return cause.Doubt{}
}
