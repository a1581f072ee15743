package upgrade

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// MidRoll tells whether a cordoned node may be in its turn of an upgrade that is running, so that nobody should be
// told to uncordon it. Unless the request says that one is, the sign is that something has overtaken the node.
func (h *Hop) MidRoll(node *corev1.Node) bool {
	own := KubeletVersion(node)
	switch {
	case !node.Spec.Unschedulable || !h.Upgrades(node):
		return false
	case h.underWay:
		return !h.TargetKubernetes.Known() || !own.Reaches(h.TargetKubernetes)
	case views.IsManager(node) && !own.Reaches(h.Kubernetes):
		return true
	}
	return !own.Reaches(Newest(own, h.Nodes, KubeletVersion))
}
