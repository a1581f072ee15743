package twin

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
)

// podSpec keeps what the scheduler, a quota and a drain read.
func (c *copier) podSpec(spec *corev1.PodSpec) corev1.PodSpec {
	kept := corev1.PodSpec{
		InitContainers: containers(spec.InitContainers), Containers: containers(spec.Containers), Resources: spec.Resources,
		NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations,
		TopologySpreadConstraints: spec.TopologySpreadConstraints, SchedulingGates: spec.SchedulingGates,
		HostNetwork: spec.HostNetwork, RestartPolicy: spec.RestartPolicy,
	}
	if class := spec.PriorityClassName; c.priorityClasses[class] || strings.HasPrefix(class, "system-") {
		kept.PriorityClassName = class
	}
	for _, volume := range spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			source := corev1.VolumeSource{PersistentVolumeClaim: claim}
			kept.Volumes = append(kept.Volumes, corev1.Volume{Name: volume.Name, VolumeSource: source})
		}
	}
	return kept
}

func containers(originals []corev1.Container) []corev1.Container {
	var kept []corev1.Container
	for _, container := range originals {
		kept = append(kept, corev1.Container{
			Name: container.Name, Image: "twin", Ports: container.Ports, RestartPolicy: container.RestartPolicy,
			Resources: corev1.ResourceRequirements{Requests: container.Resources.Requests, Limits: container.Resources.Limits},
		})
	}
	return kept
}

// noteLosses counts what podSpec drops from a pod although it bears on the roll.
func (c *copier) noteLosses(pod *corev1.Pod) {
	spec := &pod.Spec
	class := spec.PriorityClassName
	for what, lost := range map[string]bool{
		"pods' own schedulers, for which the default one stands in": spec.SchedulerName != "" &&
			spec.SchedulerName != corev1.DefaultSchedulerName,
		"pods' priority classes that the snapshot lacks": class != "" && !c.priorityClasses[class] &&
			!strings.HasPrefix(class, "system-"),
		"pods' runtime classes and overhead": spec.RuntimeClassName != nil,
		"pods' resource claims":              len(spec.ResourceClaims) > 0,
		"pods' ephemeral volumes": slices.ContainsFunc(spec.Volumes, func(volume corev1.Volume) bool {
			return volume.Ephemeral != nil
		}),
	} {
		if lost {
			c.leftOut[what]++
		}
	}
}

// template copies a controller's template. No webhook runs in the twin, so the containers that one added to the
// running pods are written into it.
func (c *copier) template(template *corev1.PodTemplateSpec, pods []*corev1.Pod) corev1.PodTemplateSpec {
	kept := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: maps.Clone(template.Labels)},
		Spec:       c.podSpec(&template.Spec),
	}
	if len(pods) > 0 {
		kept.Spec.InitContainers = withInjected(kept.Spec.InitContainers, pods[0].Spec.InitContainers)
		kept.Spec.Containers = withInjected(kept.Spec.Containers, pods[0].Spec.Containers)
	}
	if slices.ContainsFunc(pods, crashLoops) && !slices.ContainsFunc(pods, chaos.PodReady) {
		// The test bed's kubelet then never lets a replacement turn Ready either.
		kept.Annotations = map[string]string{"shakedown.test/behaviour": "crash-loop"}
	}
	return kept
}

func withInjected(own, running []corev1.Container) []corev1.Container {
	for _, container := range containers(running) {
		if !slices.ContainsFunc(own, func(other corev1.Container) bool { return other.Name == container.Name }) {
			own = append(own, container)
		}
	}
	return own
}

func crashLoops(pod *corev1.Pod) bool {
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	return slices.ContainsFunc(statuses, func(status corev1.ContainerStatus) bool {
		return status.State.Waiting != nil && status.State.Waiting.Reason == "CrashLoopBackOff"
	})
}
