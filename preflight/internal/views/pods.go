package views

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Pods keeps what eviction, placement and readiness depend on. Pods with equal specs share that memory.
var Pods = snapshot.Define(snapshot.View{
	Version: "v1", Kind: "Pod", Resource: "pods", Namespaced: true, Annotations: podAnnotations,
}, trimPod)

var podAnnotations = []string{
	"cluster-autoscaler.kubernetes.io/safe-to-evict",
	"karpenter.sh/do-not-*",
	"kubeadm.kubernetes.io/*",
	"kubevirt.io/domain",
	"vpaUpdates",
	corev1.MirrorPodAnnotationKey,
}

// keptFlags are the only parts of a command line that are kept; they list etcd's members.
var keptFlags = []string{"--initial-cluster=", "--etcd-servers="}

func trimPod(pod *corev1.Pod, trim snapshot.Trim) bool {
	node, volumes := pod.Spec.NodeName, trimVolumes(pod.Spec.Volumes)
	pod.Spec.NodeName, pod.Spec.Volumes = "", nil
	shareSpec(&pod.Spec, trim.Pool)
	pod.Spec.NodeName, pod.Spec.Volumes = node, volumes
	pod.GenerateName = ""
	pod.Labels = shareLabels(pod.Labels, trim.Pool)
	pod.OwnerReferences = shareOwner(pod.OwnerReferences, trim.Pool)
	pod.Status = corev1.PodStatus{
		Phase:                 pod.Status.Phase,
		Reason:                pod.Status.Reason,
		StartTime:             pod.Status.StartTime,
		NominatedNodeName:     pod.Status.NominatedNodeName,
		Conditions:            trimPodConditions(pod.Status.Conditions),
		InitContainerStatuses: troubled(pod.Status.InitContainerStatuses),
		ContainerStatuses:     troubled(pod.Status.ContainerStatuses),
	}
	return true
}

// trimTemplate treats a controller's template as trimPod does its pods.
func trimTemplate(template *corev1.PodTemplateSpec, pool *snapshot.Pool) {
	template.ObjectMeta = metav1.ObjectMeta{
		Labels:      shareLabels(template.Labels, pool),
		Annotations: snapshot.KeepKeys(template.Annotations, podAnnotations),
		Finalizers:  template.Finalizers,
	}
	volumes := trimVolumes(template.Spec.Volumes)
	template.Spec.Volumes = nil
	shareSpec(&template.Spec, pool)
	template.Spec.Volumes = volumes
}

func shareSpec(spec *corev1.PodSpec, pool *snapshot.Pool) {
	trimmed := &corev1.PodSpec{
		InitContainers:                trimContainers(spec.InitContainers),
		Containers:                    trimContainers(spec.Containers),
		RestartPolicy:                 spec.RestartPolicy,
		TerminationGracePeriodSeconds: spec.TerminationGracePeriodSeconds,
		ActiveDeadlineSeconds:         spec.ActiveDeadlineSeconds,
		NodeSelector:                  spec.NodeSelector,
		NodeName:                      spec.NodeName,
		HostNetwork:                   spec.HostNetwork,
		Affinity:                      spec.Affinity,
		SchedulerName:                 spec.SchedulerName,
		Tolerations:                   spec.Tolerations,
		PriorityClassName:             spec.PriorityClassName,
		Priority:                      spec.Priority,
		PreemptionPolicy:              spec.PreemptionPolicy,
		RuntimeClassName:              spec.RuntimeClassName,
		Overhead:                      spec.Overhead,
		TopologySpreadConstraints:     spec.TopologySpreadConstraints,
		SchedulingGates:               spec.SchedulingGates,
		ResourceClaims:                spec.ResourceClaims,
		Resources:                     spec.Resources,
	}
	if key, err := trimmed.Marshal(); err == nil {
		trimmed = snapshot.Share(pool, key, trimmed)
	}
	*spec = *trimmed
}

func shareLabels(labels map[string]string, pool *snapshot.Pool) map[string]string {
	key, err := (&metav1.LabelSelector{MatchLabels: labels}).Marshal()
	if err != nil || len(labels) == 0 {
		return labels
	}
	return snapshot.Share(pool, key, labels)
}

func shareOwner(owners []metav1.OwnerReference, pool *snapshot.Pool) []metav1.OwnerReference {
	if len(owners) != 1 {
		return owners
	}
	key, err := owners[0].Marshal()
	if err != nil {
		return owners
	}
	return snapshot.Share(pool, key, owners)
}

func trimContainers(containers []corev1.Container) []corev1.Container {
	for i := range containers {
		c := &containers[i]
		var flags []string
		for _, word := range slices.Concat(c.Command, c.Args) {
			if !strings.ContainsAny(word, "@ \n") && slices.ContainsFunc(keptFlags, func(flag string) bool { return strings.HasPrefix(word, flag) }) {
				flags = append(flags, word)
			}
		}
		*c = corev1.Container{Name: c.Name, Image: c.Image, Args: flags, Ports: c.Ports, Resources: c.Resources, RestartPolicy: c.RestartPolicy}
	}
	return containers
}

// trimVolumes keeps the volumes that bear on a drain or a placement, without their options.
func trimVolumes(volumes []corev1.Volume) []corev1.Volume {
	var kept []corev1.Volume
	for i := range volumes {
		v := &volumes[i]
		source := corev1.VolumeSource{PersistentVolumeClaim: v.PersistentVolumeClaim, EmptyDir: v.EmptyDir}
		if v.Ephemeral != nil {
			source.Ephemeral = &corev1.EphemeralVolumeSource{}
		}
		if source != (corev1.VolumeSource{}) {
			kept = append(kept, corev1.Volume{Name: v.Name, VolumeSource: source})
		}
	}
	return kept
}

func trimPodConditions(conditions []corev1.PodCondition) []corev1.PodCondition {
	var kept []corev1.PodCondition
	for _, c := range conditions {
		if c.Type == corev1.PodReady || c.Type == corev1.PodScheduled && c.Status != corev1.ConditionTrue {
			kept = append(kept, c)
		}
	}
	return kept
}

// troubled keeps the containers that are not ready or have restarted. Messages go: they are the program's own output.
func troubled(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	var kept []corev1.ContainerStatus
	for i := range statuses {
		if s := &statuses[i]; !s.Ready || s.RestartCount > 0 {
			kept = append(kept, corev1.ContainerStatus{
				Name: s.Name, Ready: s.Ready, RestartCount: s.RestartCount,
				State: trimState(s.State), LastTerminationState: trimState(s.LastTerminationState),
			})
		}
	}
	return kept
}

func trimState(state corev1.ContainerState) corev1.ContainerState {
	if state.Waiting != nil {
		state.Waiting.Message = ""
	}
	if state.Terminated != nil {
		state.Terminated.Message, state.Terminated.ContainerID = "", ""
	}
	return state
}
