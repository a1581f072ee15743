package sim

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// skip passes over the turns that don't bear on the pods in focus. Those that do hold such a pod, or come just
// before one that does, and so leave the empty node that the pod may move to. It returns nil if no
// turn that is left does, for now.
func (p *play) skip(queue []*placement.Node) []*placement.Node {
	if p.focus == nil {
		return queue
	}
	const lead = 2
	holdsFocus := make(map[*placement.Node]bool, len(p.focus))
	for _, q := range p.focus {
		holdsFocus[q.node] = true
	}
	next := slices.IndexFunc(queue, func(node *placement.Node) bool { return holdsFocus[node] })
	if next < 0 {
		p.cluster.Work += int64(len(p.focus) + len(queue)/8)
		return nil
	}
	p.cluster.Work += int64(len(p.focus) + next/8)
	next = max(next-lead, 0)
	for _, node := range queue[:next] {
		p.upgraded[node] = true
		if retired := p.groupOf(node).Strategy == upgrade.Retire; node.Cordoned != retired {
			p.setNode(node, true, retired)
		}
	}
	return queue[next:]
}
