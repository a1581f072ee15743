package sim

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// remakeKey tells apart the replacements that one controller makes.
type remakeKey struct {
	revision *revision
	// like is the variant that is replaced. A StatefulSet makes a pod of its own for each ordinal.
	like    *variant
	ordinal int32
}

// replacement returns what the pod's controller would make in its place now.
func (w *World) replacement(p *pod) *variant {
	o := p.owner
	if p.next != nil && o.set == nil {
		return p.next
	}
	if o.kind == bare || o.kind == static {
		p.next = p.first.variant
		return p.next
	}
	r := w.nextRevision(p)
	if p.next != nil && p.next.revision == r {
		return p.next
	}
	key := remakeKey{revision: r, like: p.first.variant, ordinal: p.ordinal}
	if o.remade == nil {
		o.remade = map[remakeKey]*variant{}
	}
	if o.remade[key] == nil {
		o.remade[key] = w.remake(p, r)
	}
	p.next = o.remade[key]
	return p.next
}

func (w *World) remake(p *pod, r *revision) *variant {
	o := p.owner
	model := o.modelFor(p, r)
	admitted := w.admit(p, r, model)

	var podLabels map[string]string
	if r.template != nil {
		podLabels = r.template.Labels
	}
	if model != nil {
		podLabels = labels.Merge(model.Labels, podLabels)
	}
	if o.set != nil {
		podLabels = labels.Merge(podLabels, o.identity(p, r))
	}
	volumes := w.volumesOf(p, r, admitted.Spec.Volumes)

	v := w.variantLike(p, r, podLabels, admitted.Spec, volumes)
	refusal := admission.Surest(admitted.Refusal, w.admission.Claims(v.namespace, volumes), o.reported)
	if refusal == nil && admitted.Undecided == nil && admitted.Confined == nil && v.refusal == nil {
		return v
	}
	judged := *v
	judged.refusal = refusal
	judged.undecided = admitted.Undecided
	if admitted.Confined != nil {
		confined := *w.variantLike(p, r, podLabels, admitted.Confined, volumes)
		confined.refusal = refusal
		confined.assumes = cause.Doubt{Kind: cause.SelectorMayApply, About: v.namespace}
		judged.confined = &confined
	}
	return &judged
}

// modelFor returns a pod that shows what admission does to a template, or nil. A ReplicaSet without a Deployment
// records no revision, so its pods may be from any template.
func (o *owner) modelFor(p *pod, r *revision) *corev1.Pod {
	switch {
	case r.template != nil && o.kind == replicaSet && !o.frozen:
		return nil
	case p.source != nil && p.first.variant != nil && p.first.revision == r:
		return p.source
	case r.newest != nil:
		return r.newest.source
	}
	return nil
}

// admit asks the admission chain once for all the pods of a revision that are alike.
func (w *World) admit(p *pod, r *revision, model *corev1.Pod) *admission.Pod {
	if r.admitted != nil && admittedAlike(r.admittedLike, model) {
		return r.admitted
	}
	request := admission.Request{
		Namespace: p.owner.workload.ref.Namespace, Owner: p.owner.ref,
		Template: r.template, Model: model, Earlier: p.source,
	}
	if model != nil {
		request.LastAdmitted = r.newest.source.CreationTimestamp.Time
	}
	r.admitted = w.admission.Create(request)
	r.admittedLike = model
	return r.admitted
}

func admittedAlike(a, b *corev1.Pod) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Annotations[views.LimitRangerAnnotation] == b.Annotations[views.LimitRangerAnnotation] && sameSpec(a, b)
}

// variantLike returns the pod's own variant where the new pod asks for nothing else, which spares most of the memory.
func (w *World) variantLike(
	p *pod, r *revision, podLabels map[string]string, admitted *corev1.PodSpec, volumes []corev1.Volume,
) *variant {
	spec := *admitted
	spec.Volumes = volumes
	if first := p.first.variant; first != nil && first.revision == r && !first.ended && !views.PodResizing(p.source) {
		sameLabels := p.owner.set != nil || maps.Equal(podLabels, p.source.Labels)
		sameClaims := slices.EqualFunc(volumes, p.source.Spec.Volumes, sameSource)
		if spec.NodeName == "" && sameLabels && sameClaims && sameDemands(&spec, &p.source.Spec) {
			return first
		}
	}
	whole := &corev1.Pod{Spec: spec}
	whole.Namespace = p.owner.workload.ref.Namespace
	whole.Labels = podLabels
	v := w.newVariant(whole, r)
	v.nodeName = spec.NodeName
	if p.source != nil {
		// Every pod gets tolerations that no template has.
		spec.Tolerations = p.source.Spec.Tolerations
		v.altered = !sameDemands(&spec, &p.source.Spec)
	}
	return v
}

func (o *owner) identity(p *pod, r *revision) map[string]string {
	return map[string]string{
		appsv1.StatefulSetPodNameLabel:        fmt.Sprintf("%s-%d", o.set.Name, p.ordinal),
		appsv1.PodIndexLabel:                  fmt.Sprint(p.ordinal),
		appsv1.ControllerRevisionHashLabelKey: r.name,
	}
}

// sameDemands tells whether two specs are the same to the scheduler and to quotas.
func sameDemands(a, b *corev1.PodSpec) bool {
	encode := func(s *corev1.PodSpec) []byte {
		demands := &corev1.PodSpec{
			InitContainers: demandsOf(s.InitContainers), Containers: demandsOf(s.Containers),
			NodeSelector: s.NodeSelector, Affinity: s.Affinity, Tolerations: s.Tolerations,
			TopologySpreadConstraints: s.TopologySpreadConstraints, SchedulingGates: s.SchedulingGates,
			PriorityClassName: s.PriorityClassName, Priority: cmp.Or(s.Priority, new(int32)),
			HostNetwork: s.HostNetwork, Resources: s.Resources, Overhead: s.Overhead,
		}
		data, _ := demands.Marshal() // Generated code that can't fail on these fields.
		return data
	}
	return bytes.Equal(encode(a), encode(b))
}

func demandsOf(containers []corev1.Container) []corev1.Container {
	demands := make([]corev1.Container, len(containers))
	for i := range containers {
		c := &containers[i]
		demands[i] = corev1.Container{Ports: c.Ports, Resources: c.Resources, RestartPolicy: c.RestartPolicy}
	}
	return demands
}
