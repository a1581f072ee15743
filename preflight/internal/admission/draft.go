package admission

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// draft returns the template with what webhooks added to the model: sidecars, labels, tolerations. The built-in
// plugins then replace whatever they added to it at that time.
func (c *Chain) draft(r Request) *creation {
	template := r.Template
	if template == nil {
		template = &corev1.PodTemplateSpec{ObjectMeta: r.Model.ObjectMeta, Spec: r.Model.Spec}
		template.Spec.NodeName = ""
	}
	spec := template.Spec
	n := &creation{Chain: c, Request: r, spec: &spec}
	n.meta.Labels = template.Labels
	n.meta.Annotations = template.Annotations
	n.mutator = c.newestMutator(r.Namespace, template.Labels)
	n.unforeseen = n.mutator != nil && (r.Model == nil || n.mutator.created.After(r.Model.CreationTimestamp.Time))

	spec.InitContainers = withRequests(spec.InitContainers)
	spec.Containers = withRequests(spec.Containers)
	if r.Model != nil && r.Template != nil {
		n.follow(r.Model)
	} else if r.Earlier != nil {
		spec.Tolerations = withTolerations(spec.Tolerations, deviceTolerations(r.Earlier, &spec))
	}
	return n
}

// withRequests copies containers, and gives a limit without a request that request, as the API server does for pods.
func withRequests(containers []corev1.Container) []corev1.Container {
	containers = slices.Clone(containers)
	for i := range containers {
		resources := &containers[i].Resources
		resources.Requests = filled(resources.Requests, resources.Limits)
	}
	return containers
}

// follow takes the model's spec, but for the fields that can change in a running pod or that the template adds to.
func (n *creation) follow(model *corev1.Pod) {
	own := *n.spec
	spec := n.spec
	*spec = model.Spec
	spec.NodeName = own.NodeName
	spec.SchedulingGates = nil
	spec.InitContainers = n.followContainers(own.InitContainers, model.Spec.InitContainers)
	spec.Containers = n.followContainers(own.Containers, model.Spec.Containers)
	spec.Resources = cmp.Or(own.Resources, spec.Resources)
	spec.Affinity = cmp.Or(own.Affinity, spec.Affinity)
	spec.SchedulerName = cmp.Or(spec.SchedulerName, own.SchedulerName)
	spec.RuntimeClassName = cmp.Or(own.RuntimeClassName, spec.RuntimeClassName)
	spec.PriorityClassName = cmp.Or(own.PriorityClassName, spec.PriorityClassName)
	spec.ServiceAccountName = cmp.Or(own.ServiceAccountName, spec.ServiceAccountName)
	n.followPlacement(&own)
	if len(own.TopologySpreadConstraints) > 0 {
		spec.TopologySpreadConstraints = own.TopologySpreadConstraints
	}
	n.meta.Labels = labels.Merge(model.Labels, n.meta.Labels)
	n.meta.Annotations = filled(n.meta.Annotations, model.Annotations)
}

// followPlacement merges the node selectors and the tolerations of the template and the model. Where no webhook can
// have added to them, a RuntimeClass or the namespace did, and today's will say so again or not.
func (n *creation) followPlacement(own *corev1.PodSpec) {
	spec := n.spec
	byClass := n.mutator == nil && views.RuntimeClasses.Get(n.snapshot, "", ptr.Deref(own.RuntimeClassName, "")) != nil
	byNamespace := n.mutator == nil && (n.hasAnnotation(projectSelector) || n.hasAnnotation(pluginSelector))
	if byClass || byNamespace {
		spec.NodeSelector = nil
	}
	if byClass {
		spec.Tolerations = slices.DeleteFunc(slices.Clone(spec.Tolerations), func(t corev1.Toleration) bool {
			return !strings.HasPrefix(t.Key, "node.kubernetes.io/") && !requests(own, t.Key)
		})
	}
	spec.NodeSelector = filled(own.NodeSelector, spec.NodeSelector)
	spec.Tolerations = withTolerations(spec.Tolerations, own.Tolerations)
}

// deviceTolerations returns what the ExtendedResourceToleration plugin gave an earlier pod and would give this one:
// a toleration for each extended resource that it requests.
func deviceTolerations(earlier *corev1.Pod, spec *corev1.PodSpec) []corev1.Toleration {
	return slices.DeleteFunc(slices.Clone(earlier.Spec.Tolerations), func(t corev1.Toleration) bool {
		return !requests(spec, t.Key)
	})
}

func requests(spec *corev1.PodSpec, resource string) bool {
	return slices.ContainsFunc(containersOf(spec), func(c *corev1.Container) bool {
		return amountOf(c.Resources.Requests, corev1.ResourceName(resource)) != nil
	})
}

// followContainers keeps the model's order, on which the sum of sidecars and init containers depends.
func (n *creation) followContainers(own, admitted []corev1.Container) []corev1.Container {
	// A pod of generation 1 was never resized, so whatever differs from its template is a webhook's doing.
	_, byVPA := n.Model.Annotations["vpaUpdates"]
	asAdmitted := byVPA || n.Model.Generation == 1 && n.mutator != nil

	containers := slices.Clone(admitted)
	for _, container := range own {
		i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == container.Name })
		switch {
		case i < 0:
			containers = append(containers, container)
		case !asAdmitted:
			resources := &containers[i].Resources
			resources.Requests = filled(container.Resources.Requests, resources.Requests)
			resources.Limits = filled(container.Resources.Limits, resources.Limits)
			if n.mutator != nil && !equality.Semantic.DeepEqual(*resources, admitted[i].Resources) {
				n.unforeseen = true
			}
		}
	}
	if n.listed(views.LimitRanges.View, n.Namespace) && !byVPA {
		dropOldDefaults(containers, n.Model.Annotations[views.LimitRangerAnnotation])
	}
	return containers
}

// withTolerations returns have, with those of more that it lacks. It changes neither.
func withTolerations(have, more []corev1.Toleration) []corev1.Toleration {
	have = slices.Clip(have)
	for _, t := range more {
		if !slices.ContainsFunc(have, func(other corev1.Toleration) bool { return t.MatchToleration(&other) }) {
			have = append(have, t)
		}
	}
	return have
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

// containersOf returns the init containers and then the others, in place.
func containersOf(spec *corev1.PodSpec) []*corev1.Container {
	all := make([]*corev1.Container, 0, len(spec.InitContainers)+len(spec.Containers))
	for i := range spec.InitContainers {
		all = append(all, &spec.InitContainers[i])
	}
	for i := range spec.Containers {
		all = append(all, &spec.Containers[i])
	}
	return all
}
