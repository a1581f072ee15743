// Package eviction holds the rules by which a drain and the API server treat a pod. The simulator applies them to the
// numbers that it keeps, and the view of a running upgrade to those that the cluster has stored.
package eviction

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// Counts are a budget's numbers, as its controller computes them.
type Counts struct{ Allowed, Healthy, Desired int32 }

// Stored returns the numbers in a budget's status.
func Stored(budget *policyv1.PodDisruptionBudget) Counts {
	status := &budget.Status
	return Counts{Allowed: status.DisruptionsAllowed, Healthy: status.CurrentHealthy, Desired: status.DesiredHealthy}
}

// Admits tells whether the Eviction API lets a running pod go that this budget alone selects.
func Admits(spec *policyv1.PodDisruptionBudgetSpec, counts Counts, ready bool) bool {
	if ready || counts.Allowed > 0 {
		return counts.Allowed > 0
	}
	if ptr.Deref(spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow {
		return true
	}
	return counts.Desired > 0 && counts.Healthy >= counts.Desired
}

// NeedsScale tells whether a budget's limit is counted against the replicas of its pods' controllers.
func NeedsScale(spec *policyv1.PodDisruptionBudgetSpec) bool {
	return spec.MaxUnavailable != nil || spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.String
}

// StaysOnNode tells whether a drain leaves a pod alone: a DaemonSet's, or the mirror of a static pod.
func StaysOnNode(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOfNoCopy(pod)
	return mirror || owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node")
}
