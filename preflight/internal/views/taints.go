package views

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// RepellingTaint returns a taint that keeps a new pod with these tolerations off the node, or nil. The taint that
// mirrors a cordon is left to the caller, since it goes when the cordon does.
func RepellingTaint(node *corev1.Node, tolerations []corev1.Toleration) *corev1.Taint {
	for i := range node.Spec.Taints {
		taint := &node.Spec.Taints[i]
		tolerates := func(t corev1.Toleration) bool {
			return (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "" || t.Key == taint.Key) &&
				(t.Operator == corev1.TolerationOpExists || t.Value == taint.Value)
		}
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && taint.Key != corev1.TaintNodeUnschedulable && !slices.ContainsFunc(tolerations, tolerates) {
			return taint
		}
	}
	return nil
}
