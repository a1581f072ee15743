package sim

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

func (w *World) readOrder() {
	w.groups = make([]*upgrade.NodeGroup, len(w.cluster.Nodes))
	for _, object := range w.hop.Nodes {
		node := w.nodeOf(object)
		w.order = append(w.order, node)
		w.groups[node.ID] = w.hop.GroupOf(object)
	}
}

// groupOf returns nil for a node that gets no turn, a new one included, and for nil.
func (w *World) groupOf(node *placement.Node) *upgrade.NodeGroup {
	if node == nil || node.ID >= len(w.groups) {
		return nil
	}
	return w.groups[node.ID]
}

// turnOrder returns the nodes that get a turn in this roll, in order.
func (p *play) turnOrder() []*placement.Node {
	if p.only != nil {
		return []*placement.Node{p.only}
	}
	var order []*placement.Node
	if p.Nodes == nil {
		order = slices.Clone(p.order)
	}
	for _, object := range p.Nodes {
		if node := p.nodeOf(object); p.groupOf(node) != nil {
			order = append(order, node)
		}
	}
	if p.AnyOrder {
		order = p.anyOrder(order)
	}
	if p.First != nil {
		rank := make(map[*corev1.Node]int, len(p.First))
		for i, object := range p.First {
			rank[object] = i - len(p.First)
		}
		slices.SortStableFunc(order, func(a, b *placement.Node) int { return rank[a.Object] - rank[b.Object] })
	}
	return order
}

// anyOrder returns one of the orders that the upgraders may take. Managers that roll by themselves stay first.
func (p *play) anyOrder(order []*placement.Node) []*placement.Node {
	var groups []*upgrade.NodeGroup
	members := map[*upgrade.NodeGroup][]*placement.Node{}
	for _, node := range order {
		group := p.groupOf(node)
		if members[group] == nil {
			groups = append(groups, group)
		}
		members[group] = append(members[group], node)
	}
	var managers, byHand, sideBySide []*placement.Node
	var stages [][]*placement.Node
	startsAt := map[*placement.Node]float64{}
	for _, group := range groups {
		nodes := members[group]
		if group.Order == upgrade.AnyOrder {
			shuffle(p.rand, nodes)
		}
		switch {
		case group.Parallel:
			pace := 0.5 + p.rand.Float64()
			for i, node := range nodes {
				startsAt[node] = pace * float64(i/group.MaxUnavailable)
			}
			sideBySide = append(sideBySide, nodes...)
		case group.Managers:
			managers = append(managers, nodes...)
		case group.Order == upgrade.UsersOrder:
			byHand = append(byHand, nodes...)
		default:
			stages = append(stages, nodes)
		}
	}
	slices.SortStableFunc(sideBySide, func(a, b *placement.Node) int { return cmp.Compare(startsAt[a], startsAt[b]) })
	stages = append(stages, byHand, sideBySide)
	shuffle(p.rand, stages)
	return append(managers, slices.Concat(stages...)...)
}

// beginTurns takes out as many of the next nodes as may go, and returns the rest.
func (p *play) beginTurns(queue []*placement.Node) []*placement.Node {
	for len(queue) > 0 && p.hasRoomFor(queue[0]) {
		rest := p.skip(queue)
		if len(rest) == 0 {
			break
		}
		t := p.newTurn(rest[0])
		switch homeless := p.provideFor(t); {
		case len(homeless) > 0 && len(p.window) > 0:
			return rest // The turns under way may make room.
		case len(homeless) > 0 && len(rest) > 1 && p.postpone(t.node):
			queue = append(rest[1:], t.node)
		default:
			p.beginTurn(t, rest, homeless)
			p.window = append(p.window, t)
			queue = rest[1:]
		}
	}
	return queue
}

// postpone tells whether a node that can't go yet is worth another try after the others: that is, unless nothing has
// changed since its last one.
func (p *play) postpone(node *placement.Node) bool {
	at, before := p.postponed[node]
	p.postponed[node] = p.turnsBegun
	return !before || at < p.turnsBegun
}
