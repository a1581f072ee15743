package sim

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
)

// variant is one kind of pod: a spec and labels, with the budgets and quotas that they bring.
type variant struct {
	*placement.Shape
	namespace string
	labels    map[string]string
	budgets   []*budget
	charges   []charge
	// refused says why the API server won't create such a pod at all. Read it through World.refusalOf.
	refused *cause.Refusal
	// judged is set once the creation rules have been asked.
	judged bool
	// nodeName is set where the template itself names the node.
	nodeName string
	// altered is set on a replacement that asks for something else than the pod before it.
	altered bool
	// doubt is set where the scheduler's filters don't tell whether the pod will be placed.
	doubt cause.Doubt
}

// variantOf lets a pod share the variant of an earlier pod of its owner that is like it.
func (w *World) variantOf(p *pod) *variant {
	// Pods of one template follow each other, so a few are enough to look at.
	const recent = 4
	siblings := p.owner.pods
	for _, sibling := range slices.Backward(siblings[max(len(siblings)-recent, 0):]) {
		if alike(sibling.source, p.source) {
			return sibling.first.variant
		}
	}
	return w.newVariant(p.source.Namespace, p.source.Labels, &p.source.Spec)
}

// alike tells whether two pods differ in no more than their node and the names that they give to their volumes.
func alike(a, b *corev1.Pod) bool {
	sameSource := func(x, y corev1.Volume) bool { return reflect.DeepEqual(&x.VolumeSource, &y.VolumeSource) }
	if !maps.Equal(a.Labels, b.Labels) || !slices.EqualFunc(a.Spec.Volumes, b.Spec.Volumes, sameSource) {
		return false
	}
	spec := a.Spec
	spec.NodeName = b.Spec.NodeName
	spec.Volumes = b.Spec.Volumes
	return reflect.DeepEqual(&spec, &b.Spec)
}

func (w *World) newVariant(namespace string, podLabels map[string]string, spec *corev1.PodSpec) *variant {
	v := &variant{
		Shape:     w.cluster.NewShape(namespace, podLabels, spec),
		namespace: namespace,
		labels:    podLabels,
		budgets:   w.selecting.Match(namespace, podLabels),
	}
	v.charges, v.refused = w.chargesOf(namespace, spec)
	v.doubt = schedulingDoubt(v.Shape)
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
	case len(shape.Spec.ResourceClaims) > 0:
		return cause.Doubt{Kind: cause.ResourceClaims}
	case len(shape.Spec.SchedulingGates) > 0:
		return cause.Doubt{Kind: cause.SchedulingGates}
	case scheduler != "" && scheduler != corev1.DefaultSchedulerName && !strings.HasPrefix(scheduler, "gke.io/"):
		return cause.Doubt{Kind: cause.OtherScheduler, About: scheduler}
	}
	return cause.Doubt{}
}
