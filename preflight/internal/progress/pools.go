package progress

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Behind tells whether the node doesn't run its pool's config yet. The pool may be nil.
func Behind(node *corev1.Node, pool *views.MachineConfigPool) bool {
	return pool != nil && pool.Spec.Configuration.Name != "" &&
		machineConfig(node, "currentConfig") != pool.Spec.Configuration.Name
}

func machineConfig(node *corev1.Node, key string) string {
	return node.Annotations[views.MachineConfigGroup+"/"+key]
}
