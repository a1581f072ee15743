package sim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

func (w *World) readOrder() {
	for _, node := range w.hop.Nodes {
		w.order = append(w.order, w.nodeOf(node))
		if views.IsManager(node) {
			w.managers++
		}
	}
}

// turnOrder returns the nodes that get a turn in this roll, in order.
func (p *play) turnOrder() []*placement.Node {
	if p.only != nil {
		return []*placement.Node{p.only}
	}
	order := slices.Clone(p.order)
	if p.AnyOrder {
		shuffle(p.rand, order[:p.managers])
		shuffle(p.rand, order[p.managers:])
	}
	if p.First != nil {
		first, isFirst := p.nodesOf(p.First)
		order = append(first, slices.DeleteFunc(order, func(node *placement.Node) bool { return isFirst[node] })...)
	}
	if p.Nodes != nil {
		_, wanted := p.nodesOf(p.Nodes)
		order = slices.DeleteFunc(order, func(node *placement.Node) bool { return !wanted[node] })
	}
	return order
}

// nodesOf returns the nodes as a list and as a set.
func (w *World) nodesOf(objects []*corev1.Node) ([]*placement.Node, map[*placement.Node]bool) {
	list := make([]*placement.Node, len(objects))
	set := make(map[*placement.Node]bool, len(objects))
	for i, object := range objects {
		list[i] = w.nodeOf(object)
		set[list[i]] = true
	}
	return list, set
}

// beginTurns takes out as many of the next nodes as may go, and returns the rest.
func (p *play) beginTurns(queue []*placement.Node) []*placement.Node {
	for len(queue) > 0 && p.hasRoomFor(queue[0]) {
		rest := p.skip(queue)
		if len(rest) == 0 {
			break
		}
		p.window = append(p.window, p.beginTurn(rest[0]))
		queue = rest[1:]
	}
	return queue
}
