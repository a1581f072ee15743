package sim

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// turn is one node's upgrade.
type turn struct {
	node *placement.Node
	// drained is false where the node only restarts; drain holds the drain's flags.
	drained bool
	drain   upgrade.Drain
	// replaced is set where the node gives way to a new one.
	replaced bool

	// waiting are the pods that the drain listed and that are still there.
	waiting []*pod
	// returning are the pods that start again when the node is back.
	returning []*pod
	evicted   int
}

func (p *play) beginTurn(node *placement.Node) *turn {
	t := &turn{
		node:     node,
		drained:  p.hop.Strategy != upgrade.Restart,
		drain:    p.hop.Drain,
		replaced: p.only == nil && p.hop.ReplacesNodes(),
	}
	p.blamed = node
	p.note(TurnBegan, node, nil)
	if !t.drained {
		return t
	}
	if t.replaced && p.hop.Strategy == upgrade.Surge {
		p.joinSuccessor(node)
		p.settle()
	}
	p.setNode(node, true, true)
	for _, watcher := range p.watchers() {
		watcher.Cordoned(node.Object)
	}
	t.waiting = slices.DeleteFunc(p.podsOn(node), (*pod).staysOnNode)
	for _, done := range p.finishedPods(node) {
		// A finished pod is deleted without a look at its budgets, or at the drain's flags.
		p.set(done, state{variant: done.variant, phase: lost})
		t.evicted++
	}
	return t
}

// endTurns brings back the nodes that are empty, and tells whether there were any.
func (p *play) endTurns() bool {
	var done []*turn
	for _, t := range p.window {
		if len(t.waiting) == 0 {
			done = append(done, t)
		}
	}
	if len(done) == 0 {
		return false
	}
	p.window = slices.DeleteFunc(p.window, func(t *turn) bool { return len(t.waiting) == 0 })
	var restarted []*pod
	for _, t := range done {
		p.blamed = t.node
		p.note(NodeDrained, t.node, nil)
		p.record.step(p, t)
		restarted = append(restarted, p.shutDown(t)...)
		p.upgraded[t.node] = true
	}
	for _, q := range restarted {
		p.restart(q)
	}
	if p.hop.Strategy == upgrade.Replace {
		p.settle() // A removed node is no longer a domain to spread over, and its successor takes minutes to join.
	}
	for _, t := range done {
		p.comeBack(t)
		p.note(TurnEnded, t.node, nil)
	}
	p.settle()
	return true
}

// shutDown stops what the drain left on the node, and returns the pods that will be Ready again with it.
func (p *play) shutDown(t *turn) (restarted []*pod) {
	for _, q := range p.podsOn(t.node) {
		leftover := &attempt{turn: t, pod: q}
		if !p.try(leftover, leftoverRules) {
			p.sight(leftover)
		}
		switch {
		case t.replaced && q.staysOnNode():
			p.set(q, state{variant: q.variant})
		case t.replaced:
			p.displace(q, false)
		case q.ready:
			p.setReady(q, false)
			p.record.lose(p, q, false)
			restarted = append(restarted, q)
		}
	}
	if t.replaced {
		p.setNode(t.node, false, true)
	}
	return restarted
}

func (p *play) comeBack(t *turn) {
	next := t.node
	switch {
	case t.replaced:
		next = p.copyOf(t.node, successor).node
		if p.hop.Strategy == upgrade.Replace {
			p.joinSuccessor(t.node)
		}
	case t.drained:
		p.setNode(next, true, false)
	}
	for _, q := range t.returning {
		p.set(q, state{variant: q.variant, node: next, left: t.node, phase: bound, fresh: true})
		p.bound = append(p.bound, q)
	}
	for _, watcher := range p.watchers() {
		watcher.Upgraded(t.node.Object, next.Object)
	}
}

func (p *play) watchers() []operator.Watcher {
	var watchers []operator.Watcher
	for _, each := range p.operators {
		if watcher, ok := each.(operator.Watcher); ok {
			watchers = append(watchers, watcher)
		}
	}
	return watchers
}
