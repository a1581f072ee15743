package views

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Pods keeps what admission, eviction, placement and readiness depend on. Pods with equal specs share that memory.
var Pods = snapshot.Define(snapshot.View{
	Version: "v1", Kind: "Pod", Resource: "pods", Namespaced: true, Annotations: podAnnotations,
	Revisions: []snapshot.Revision{PodDetails, ComponentFlags},
}, trimPod)

// PodDetails is what pods and the templates of workloads have kept since the first release.
const PodDetails snapshot.Revision = "security contexts, probes, service accounts and volume types"

// LimitRangerAnnotation lists the requests and limits that a LimitRange gave to a pod's containers.
const LimitRangerAnnotation = "kubernetes.io/limit-ranger"

var podAnnotations = []string{
	"cluster-autoscaler.kubernetes.io/safe-to-evict",
	"karpenter.sh/do-not-*",
	LimitRangerAnnotation,
	corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix + "*",
	"kubeadm.kubernetes.io/*",
	"kubevirt.io/domain",
	"vpaUpdates",
	corev1.SeccompPodAnnotationKey,
	corev1.SeccompContainerAnnotationKeyPrefix + "*",
	corev1.MirrorPodAnnotationKey,
}

func trimPod(pod *corev1.Pod, trim snapshot.Trim) bool {
	node := pod.Spec.NodeName
	pod.Spec.NodeName = ""
	trimSpec(&pod.Spec, trim.Pool)
	pod.Spec.NodeName = node
	pod.GenerateName = ""
	pod.Labels = shareLabels(pod.Labels, trim.Pool)
	pod.OwnerReferences = shareOwner(pod.OwnerReferences, trim.Pool)

	resizing := PodResizing(pod)
	status := corev1.PodStatus{
		Phase:                 pod.Status.Phase,
		Reason:                pod.Status.Reason,
		StartTime:             pod.Status.StartTime,
		NominatedNodeName:     pod.Status.NominatedNodeName,
		Conditions:            trimPodConditions(pod.Status.Conditions),
		InitContainerStatuses: trimStatuses(pod.Status.InitContainerStatuses, resizing),
		ContainerStatuses:     trimStatuses(pod.Status.ContainerStatuses, resizing),
	}
	if resizing {
		status.Resources = pod.Status.Resources
		status.AllocatedResources = pod.Status.AllocatedResources
	}
	pod.Status = status
	return true
}

// PodResizing tells whether the kubelet reports other requests than the pod's spec asks for.
func PodResizing(pod *corev1.Pod) bool {
	if own, enacted := pod.Spec.Resources, pod.Status.Resources; own != nil && enacted != nil {
		if requestsDiffer(own.Requests, enacted.Requests) {
			return true
		}
	}
	return resizing(pod.Spec.Containers, pod.Status.ContainerStatuses) ||
		resizing(pod.Spec.InitContainers, pod.Status.InitContainerStatuses)
}

func resizing(containers []corev1.Container, statuses []corev1.ContainerStatus) bool {
	for i := range statuses {
		status := &statuses[i]
		if status.Resources == nil && status.AllocatedResources == nil {
			continue
		}
		for j := range containers {
			if containers[j].Name != status.Name {
				continue
			}
			wanted := containers[j].Resources.Requests
			if requestsDiffer(wanted, status.AllocatedResources) ||
				status.Resources != nil && requestsDiffer(wanted, status.Resources.Requests) {
				return true
			}
			break
		}
	}
	return false
}

// requestsDiffer compares the two resources that can be resized, where the kubelet reports them.
func requestsDiffer(wanted, reported corev1.ResourceList) bool {
	for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if amount, stated := reported[name]; stated && amount.Cmp(wanted[name]) != 0 {
			return true
		}
	}
	return false
}

func shareLabels(labels map[string]string, pool *snapshot.Pool) map[string]string {
	key, err := (&metav1.LabelSelector{MatchLabels: labels}).Marshal()
	if err != nil || len(labels) == 0 {
		return labels
	}
	return snapshot.Share(pool, key, labels)
}

func shareSelector(selector *metav1.LabelSelector, pool *snapshot.Pool) {
	if selector != nil {
		selector.MatchLabels = shareLabels(selector.MatchLabels, pool)
	}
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

// trimPodConditions puts the condition that dates the pod's readiness first.
func trimPodConditions(conditions []corev1.PodCondition) []corev1.PodCondition {
	var kept, resize []corev1.PodCondition
	for _, c := range conditions {
		switch {
		case c.Type == corev1.PodReady, c.Type == corev1.PodScheduled && c.Status != corev1.ConditionTrue:
			kept = append(kept, c)
		case c.Type == corev1.PodResizePending:
			resize = append(resize, corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason})
		}
	}
	return append(kept, resize...)
}

// trimStatuses keeps the containers that are not ready or have restarted, and all those of a pod that is being
// resized. Messages go: they are the program's own output.
func trimStatuses(statuses []corev1.ContainerStatus, resizing bool) []corev1.ContainerStatus {
	var kept []corev1.ContainerStatus
	for i := range statuses {
		s := &statuses[i]
		if s.Ready && s.RestartCount == 0 && !resizing {
			continue
		}
		status := corev1.ContainerStatus{
			Name: s.Name, Ready: s.Ready, RestartCount: s.RestartCount,
			State: trimState(s.State), LastTerminationState: trimState(s.LastTerminationState),
		}
		if resizing {
			status.Resources = s.Resources
			status.AllocatedResources = s.AllocatedResources
		}
		kept = append(kept, status)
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
