package views

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// HasRole tells whether the node carries a role label. Distributions differ in its value, so only its presence counts.
func HasRole(node *corev1.Node, role string) bool {
	_, ok := node.Labels["node-role.kubernetes.io/"+role]
	return ok
}

// IsControlPlane tells whether the node runs an API server.
func IsControlPlane(node *corev1.Node) bool {
	return HasRole(node, "control-plane") || HasRole(node, "master") || HasRole(node, "controlplane")
}

// IsManager tells whether the node belongs to the control plane, as an API server or as an etcd member alone.
func IsManager(node *corev1.Node) bool {
	return IsControlPlane(node) || HasRole(node, "etcd") || HasRole(node, "arbiter")
}

// NodeCondition returns the condition of one type; its Status is empty if there is none.
func NodeCondition(node *corev1.Node, conditionType corev1.NodeConditionType) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return corev1.NodeCondition{}
}

// NodeReady tells whether the node's kubelet reports Ready.
func NodeReady(node *corev1.Node) bool {
	return NodeCondition(node, corev1.NodeReady).Status == corev1.ConditionTrue
}

// PodReady tells whether the pod's Ready condition is true.
func PodReady(pod *corev1.Pod) bool {
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}

// PodFinished tells whether the pod has ended, and so holds no resources.
func PodFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// RemovalTaints are the keys by which an autoscaler marks a node that it is taking away.
var RemovalTaints = []string{"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"}

// BeingRemoved tells whether a node is on its way out of the cluster.
func BeingRemoved(node *corev1.Node) bool {
	return node.DeletionTimestamp != nil || slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return slices.Contains(RemovalTaints, taint.Key)
	})
}
