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
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// isCurrent tells whether a pod was made from the owner's present template, as far as that is recorded.
func (o *owner) isCurrent(source *corev1.Pod) bool {
	if o.set == nil {
		return true
	}
	revision := source.Labels[appsv1.ControllerRevisionHashLabelKey]
	return revision == "" || o.set.Status.UpdateRevision == "" || revision == o.set.Status.UpdateRevision
}

// heldBack tells whether a partition keeps the pod at the StatefulSet's older revision.
func (o *owner) heldBack(p *pod) bool {
	if o.set == nil || o.set.Status.CurrentRevision == o.set.Status.UpdateRevision {
		return false
	}
	update := o.set.Spec.UpdateStrategy.RollingUpdate
	return update != nil && update.Partition != nil && p.ordinal-o.firstOrdinal() < *update.Partition
}

// remakesAlike tells whether the pod's replacement comes from the template that the pod came from.
func (o *owner) remakesAlike(p *pod) bool { return o.isCurrent(p.source) || o.heldBack(p) }

// replacement returns what the pod's controller makes in its place.
func (w *World) replacement(p *pod) *variant {
	o := p.owner
	switch {
	case p.next != nil:
	case p.source != nil && (o.template == nil || o.heldBack(p)):
		p.next = p.first.variant
	case o.kind == statefulSet:
		p.next = w.remake(p)
	default:
		if o.remade == nil {
			o.remade = map[*variant]*variant{}
		}
		if o.remade[p.first.variant] == nil {
			o.remade[p.first.variant] = w.remake(p)
		}
		p.next = o.remade[p.first.variant]
	}
	return p.next
}

func (w *World) remake(p *pod) *variant {
	o, namespace := p.owner, p.owner.workload.ref.Namespace
	spec, podLabels := o.template.Spec, o.template.Labels
	spec.InitContainers, spec.Containers = withDefaults(spec.InitContainers), withDefaults(spec.Containers)
	if o.set != nil {
		podLabels, spec.Volumes = labels.Merge(podLabels, o.identity(p)), o.claims(p)
	}
	model := o.modelFor(p)
	if model != nil {
		admit(&spec, model)
		podLabels = labels.Merge(model.Labels, podLabels)
	} else if p.source != nil {
		admitClasses(&spec, &p.source.Spec)
	}
	w.applyLimitRanges(namespace, &spec)
	if model != nil && model == p.source && spec.NodeName == "" && sameDemands(&spec, &model.Spec) && (o.set != nil || maps.Equal(podLabels, model.Labels)) {
		return p.first.variant
	}
	v := w.newVariant(namespace, podLabels, &spec)
	v.nodeName = spec.NodeName
	if p.source != nil {
		// Every pod gets tolerations that no template has.
		compared := spec
		compared.Tolerations = p.source.Spec.Tolerations
		v.altered = !sameDemands(&compared, &p.source.Spec)
	}
	return v
}

// modelFor returns a pod that shows what admission does to the present template, or nil. A ReplicaSet without a
// Deployment records no revision, so its pods may be from any template.
func (o *owner) modelFor(p *pod) *corev1.Pod {
	if !o.frozen && o.set == nil {
		return nil
	}
	if p.source != nil && o.isCurrent(p.source) {
		return p.source
	}
	for _, other := range o.pods {
		if other.source != nil && o.isCurrent(other.source) != o.heldBack(p) {
			return other.source
		}
	}
	return nil
}

func (o *owner) identity(p *pod) map[string]string {
	return map[string]string{
		appsv1.StatefulSetPodNameLabel:        fmt.Sprintf("%s-%d", o.set.Name, p.ordinal),
		appsv1.PodIndexLabel:                  fmt.Sprint(p.ordinal),
		appsv1.ControllerRevisionHashLabelKey: o.set.Status.UpdateRevision,
	}
}

// claims returns the volumes of a StatefulSet's pod.
func (o *owner) claims(p *pod) []corev1.Volume {
	if p.source != nil {
		return p.source.Spec.Volumes
	}
	volumes := slices.Clone(o.template.Spec.Volumes)
	for i := range o.set.Spec.VolumeClaimTemplates {
		name := o.set.Spec.VolumeClaimTemplates[i].Name
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: fmt.Sprintf("%s-%s-%d", name, o.set.Name, p.ordinal)}
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}})
	}
	return volumes
}

// withDefaults copies containers, and gives a limit without a request that request, as the API server does for pods.
func withDefaults(containers []corev1.Container) []corev1.Container {
	containers = slices.Clone(containers)
	for i := range containers {
		resources := &containers[i].Resources
		resources.Requests = filled(resources.Requests, resources.Limits)
	}
	return containers
}

// filled returns have, with whatever it lacks taken from defaults. It changes neither.
func filled[M ~map[K]V, K comparable, V any](have, defaults M) M {
	for key := range defaults {
		if _, ok := have[key]; !ok {
			merged := maps.Clone(defaults)
			maps.Copy(merged, have)
			return merged
		}
	}
	return have
}

// admit adds to a template what admission added to a pod that was made from it: sidecars, defaults, a priority.
func admit(spec *corev1.PodSpec, model *corev1.Pod) {
	_, resized := model.Annotations["vpaUpdates"]
	spec.InitContainers = admitContainers(spec.InitContainers, model.Spec.InitContainers, resized)
	spec.Containers = admitContainers(spec.Containers, model.Spec.Containers, resized)
	spec.NodeSelector = filled(spec.NodeSelector, model.Spec.NodeSelector)
	spec.Affinity = cmp.Or(spec.Affinity, model.Spec.Affinity)
	spec.SchedulerName = cmp.Or(model.Spec.SchedulerName, spec.SchedulerName)
	spec.RuntimeClassName, spec.SchedulingGates = cmp.Or(spec.RuntimeClassName, model.Spec.RuntimeClassName), nil
	admitClasses(spec, &model.Spec)
	if len(spec.TopologySpreadConstraints) == 0 {
		spec.TopologySpreadConstraints = model.Spec.TopologySpreadConstraints
	}
	tolerations := slices.Clip(model.Spec.Tolerations)
	for _, t := range spec.Tolerations {
		if !slices.ContainsFunc(tolerations, func(other corev1.Toleration) bool { return t.MatchToleration(&other) }) {
			tolerations = append(tolerations, t)
		}
	}
	spec.Tolerations = tolerations
}

// admitClasses adds what a pod's priority class and runtime class gave it, where the template names the same.
func admitClasses(spec, admitted *corev1.PodSpec) {
	if ptr.Equal(spec.RuntimeClassName, admitted.RuntimeClassName) {
		spec.Overhead = filled(spec.Overhead, admitted.Overhead)
	}
	if spec.PriorityClassName == "" || spec.PriorityClassName == admitted.PriorityClassName {
		spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = admitted.PriorityClassName, admitted.Priority, admitted.PreemptionPolicy
	}
}

// admitContainers keeps the running pod's order, on which the sum of sidecars and init containers depends.
func admitContainers(own, admitted []corev1.Container, resized bool) []corev1.Container {
	containers := slices.Clone(admitted)
	for _, container := range own {
		i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == container.Name })
		switch {
		case i < 0:
			containers = append(containers, container)
		case !resized:
			resources := &containers[i].Resources
			resources.Requests = filled(container.Resources.Requests, resources.Requests)
			resources.Limits = filled(container.Resources.Limits, resources.Limits)
		}
	}
	return containers
}

func (w *World) applyLimitRanges(namespace string, spec *corev1.PodSpec) {
	for _, limitRange := range views.LimitRanges.In(w.snapshot, namespace) {
		for _, item := range limitRange.Spec.Limits {
			if item.Type != corev1.LimitTypeContainer {
				continue
			}
			for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
				for i := range containers {
					resources := &containers[i].Resources
					resources.Requests, resources.Limits = filled(resources.Requests, item.DefaultRequest), filled(resources.Limits, item.Default)
				}
			}
		}
	}
}

// sameDemands tells whether two specs are the same to the scheduler and to quotas.
func sameDemands(a, b *corev1.PodSpec) bool {
	encode := func(s *corev1.PodSpec) []byte {
		data, _ := (&corev1.PodSpec{ // Generated code that can't fail on these fields.
			InitContainers: s.InitContainers, Containers: s.Containers, NodeSelector: s.NodeSelector, Affinity: s.Affinity,
			Tolerations: s.Tolerations, TopologySpreadConstraints: s.TopologySpreadConstraints, PriorityClassName: s.PriorityClassName,
			HostNetwork: s.HostNetwork, Resources: s.Resources,
		}).Marshal()
		return data
	}
	return bytes.Equal(encode(a), encode(b))
}
