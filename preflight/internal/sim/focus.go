package sim

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
)

// skip passes over the turns that don't bear on the pods in focus. Those that do hold such a pod, or come just
// before one that does, and so leave the empty node that the pod may move to. It returns nil if no
// turn that is left does, for now.
func (p *play) skip(queue []*placement.Node) []*placement.Node {
	if p.focus == nil {
		return queue
	}
	const lead = 2
	next := len(queue) + 1
	for _, q := range p.focus {
		if q.node == nil {
			continue
		}
		if i := slices.Index(queue[:min(next, len(queue))], q.node); i >= 0 {
			next = i
		}
	}
	p.cluster.Work += int64(len(p.focus) * (1 + len(queue)/1000))
	if next > len(queue) {
		return nil
	}
	next = max(next-lead, 0)
	for _, node := range queue[:next] {
		p.upgraded[node] = true
		if node.Cordoned {
			p.setNode(node, true, false)
		}
	}
	return queue[next:]
}
