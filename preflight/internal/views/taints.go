package views

import (
	corev1 "k8s.io/api/core/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
)

// Tolerates tells whether one of the tolerations covers a taint, as the scheduler judges it.
func Tolerates(tolerations []corev1.Toleration, taint *corev1.Taint) bool {
	return schedulinghelper.TolerationsTolerateTaint(klog.Logger{}, tolerations, taint, true)
}

// ToleratesCordon tells whether a pod with these tolerations may be placed on a cordoned node.
func ToleratesCordon(tolerations []corev1.Toleration) bool {
	return Tolerates(tolerations, &corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
}

// RepellingTaint returns a taint that keeps a new pod with these tolerations off the node, or nil. The taint that
// mirrors a cordon is left to the caller, since it goes when the cordon does.
func RepellingTaint(node *corev1.Node, tolerations []corev1.Toleration) *corev1.Taint {
	for i := range node.Spec.Taints {
		taint := &node.Spec.Taints[i]
		repels := taint.Effect != corev1.TaintEffectPreferNoSchedule && taint.Key != corev1.TaintNodeUnschedulable
		if repels && !Tolerates(tolerations, taint) {
			return taint
		}
	}
	return nil
}
