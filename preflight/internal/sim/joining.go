package sim

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Awaited is a node that is still joining, without which a moved pod of a workload has no place.
type Awaited struct {
	Workload report.Object
	Node     *corev1.Node
}

// readJoining finds the new nodes that have not finished starting. One that was Ready and has failed is none.
func (w *World) readJoining() {
	const registration = time.Minute
	for _, node := range w.cluster.Nodes {
		created := node.Object.CreationTimestamp.Time
		if created.IsZero() || w.since(created) >= patience || node.Unreachable || !node.HasStartupTaint() {
			continue
		}
		ready := views.NodeCondition(node.Object, corev1.NodeReady)
		if ready.Status == corev1.ConditionTrue || ready.LastTransitionTime.Sub(created) < registration {
			w.joining = append(w.joining, node)
		}
	}
}

// awaitNode returns a joining node for a pod that fits on no other, if that node is ready in time in this roll.
func (p *play) awaitNode(q *pod) *placement.Node {
	node := p.cluster.FitOnceStarted(&q.Pod, p.joining)
	if node == nil || !p.optimistic() {
		return nil
	}
	if r, target := p.record, q.owner.workload; r != nil && q.first.ready && !r.awaiting[target] {
		r.awaiting[target] = true
		p.trace.Awaited = append(p.trace.Awaited, Awaited{Workload: target.ref, Node: node.Object})
	}
	return node
}
