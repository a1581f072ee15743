package sim

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
)

// noteResident ties a DaemonSet's pod or a static one to its node. A pod that is Pending for want of room counts too:
// on a new node, DaemonSets start before anything else does.
func (w *World) noteResident(p *pod) {
	if !p.staysOnNode() || p.first.phase == finished || p.first.ended {
		return
	}
	node := p.first.node
	if node == nil && p.first.phase == pending {
		node = w.cluster.Node(NodeOfDaemon(p.source))
	}
	if node != nil {
		p.Only = node
		w.residents[node] = append(w.residents[node], p)
	}
}

// NodeOfDaemon reads the affinity by which the controller aims a pod at its node.
func NodeOfDaemon(source *corev1.Pod) string {
	affinity := source.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil ||
		affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return ""
	}
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

// daemonLike returns what a new node runs in place of a resident: a pod of the DaemonSet's present template.
func (w *World) daemonLike(resident *pod) *variant {
	if resident.first.revision == resident.owner.latest {
		return resident.first.variant
	}
	return w.replacement(resident)
}

// takesDaemon tells whether a new node gets its like of a resident. One that has no room now may be too large even
// for an empty node.
func (w *World) takesDaemon(node *placement.Node, twin *pod) bool {
	return twin.source.Spec.NodeName != "" || w.cluster.HasRoom(twin.next.Shape, node)
}
