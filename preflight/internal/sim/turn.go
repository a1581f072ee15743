package sim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// turn is one node's upgrade.
type turn struct {
	node *placement.Node
	// group is empty for a node that is only drained, with no roll around it.
	group *upgrade.NodeGroup
	// drained is false where the node only restarts; drain holds the drain's flags.
	drained bool
	drain   upgrade.Drain
	// replaced is set where the node is removed; surged, where its successor joined before the drain.
	replaced, surged bool
	// homeless holds the pods for which the upgrader found no place before the drain.
	homeless map[*pod]*NoRoom

	// waiting are the pods that the drain listed and that are still there.
	waiting []*pod
	// returning are the pods that start again when the node is back.
	returning []*pod
	evicted   int
}

// turns is what a play remembers of its turns and its new nodes.
type turns struct {
	turnsBegun int
	prepared   map[*upgrade.NodeGroup]bool
	standIns   map[*upgrade.NodeGroup][]*placement.Node
	// postponed holds how many turns had begun when a node was last put off.
	postponed map[*placement.Node]int
	// housed holds the pods whose lack of a place has stalled the roll, and is taken to be fixed.
	housed map[*pod]bool

	// supplied lists the nodes that the supplies have added; taken counts them by offer, and charged by limit.
	supplied []delivery
	taken    map[*upgrade.Offer]int
	charged  map[ledger]float64
	// unsupplied holds one more than the last round in which no supply had a node for such a pod.
	unsupplied map[*variant]int
}

func newTurns() turns {
	return turns{
		prepared:   map[*upgrade.NodeGroup]bool{},
		standIns:   map[*upgrade.NodeGroup][]*placement.Node{},
		postponed:  map[*placement.Node]int{},
		housed:     map[*pod]bool{},
		taken:      map[*upgrade.Offer]int{},
		charged:    map[ledger]float64{},
		unsupplied: map[*variant]int{},
	}
}

func (p *play) newTurn(node *placement.Node) *turn {
	t := &turn{node: node, group: &upgrade.NodeGroup{}, drained: true, drain: p.hop.DrainOf(node.Object)}
	if p.only == nil {
		t.group = p.groupOf(node)
		t.drained = p.drains(node)
		t.replaced = p.hop.Removes(node.Object)
	}
	return t
}

// beginTurn starts the turn of the queue's first node.
func (p *play) beginTurn(t *turn, queue []*placement.Node, homeless map[*pod]*NoRoom) {
	p.turnsBegun++
	p.blamed = t.node
	p.note(TurnBegan, t.node, nil)
	t.homeless = homeless
	if t.group.Halts != nil {
		p.vet(t, nobody(), haltRule{})
	}
	p.validate(t)
	if !t.drained {
		return
	}
	for _, q := range p.podsOn(t.node) {
		p.vet(t, q, vettingRules...)
	}
	for q := range homeless {
		p.housed[q] = true
	}
	if t.group.OnDemand {
		p.charge(p.memberOf[t.node], t.node.Object, -1)
	}
	p.dismissStandIns(t.group)
	p.prepareGroup(t.group, queue)
	p.addSurgeNode(t)
	if len(p.bound) > 0 || t.group.Strategy == upgrade.Surge {
		p.settle()
	}
	p.setNode(t.node, true, true)
	for _, watcher := range p.watchers() {
		watcher.Cordoned(t.node.Object)
	}
	t.waiting = slices.DeleteFunc(p.podsOn(t.node), func(q *pod) bool { return !t.lists(q) })
	for _, done := range p.finishedPods(t.node) {
		// A finished pod is deleted without a look at its budgets, or at the drain's flags.
		p.set(done, state{variant: done.variant, phase: lost})
		t.evicted++
	}
}

// vet notes a stall that keeps a drain from beginning. The turn goes on as if that were fixed.
func (p *play) vet(t *turn, q *pod, rules ...rule) {
	a := attempt{turn: t, pod: q}
	if !p.try(&a, rules) {
		p.sight(&a)
		p.record.excuse(q)
	}
}

// lists tells whether the drain evicts a pod.
func (t *turn) lists(q *pod) bool { return !q.staysOnNode() && t.drain.ExceptionFor(q.source) == nil }

// bypasses tells whether the drain's flags take it past a rule.
func (t *turn) bypasses(r rule) bool {
	switch r.(type) {
	case policyRule, overlapRule, budgetRule, operatorRule:
		return t.drain.DeletesPods
	case unreachableRule, terminatingRule, finalizerRule:
		return t.drain.IgnoresStuckPods || t.drain.IgnoresUnreachable && t.node.Unreachable
	}
	return false
}

// hasSuccessor tells whether a new node like this one takes its place.
func (t *turn) hasSuccessor() bool {
	return t.replaced && !t.group.OnDemand && t.group.Strategy != upgrade.Retire
}

// endTurns brings back the nodes that are empty, and tells whether there were any.
func (p *play) endTurns() bool {
	var done []*turn
	for _, t := range p.window {
		if len(t.waiting) == 0 {
			done = append(done, t)
		}
	}
	if len(done) == 0 || p.Waves && len(done) < len(p.window) {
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
	if slices.ContainsFunc(done, func(t *turn) bool { return t.replaced && !t.surged }) {
		p.settle() // A removed node is no longer a domain to spread over, and its successor takes minutes to join.
	}
	for _, t := range done {
		p.comeBack(t)
		p.note(TurnEnded, t.node, nil)
	}
	p.settle()
	p.validate(done[len(done)-1])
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
			if !t.group.KeepsPods {
				p.record.lose(p, q, false)
			}
			restarted = append(restarted, q)
		}
	}
	if t.replaced {
		p.setNode(t.node, false, true)
	}
	return restarted
}

func (p *play) comeBack(t *turn) {
	var next *corev1.Node
	if node := p.successorOf(t); node != nil {
		next = node.Object
		for _, q := range t.returning {
			p.set(q, state{variant: q.variant, node: node, left: t.node, phase: bound, fresh: true})
			p.bound = append(p.bound, q)
		}
	}
	for _, watcher := range p.watchers() {
		watcher.Upgraded(t.node.Object, next)
	}
}

// successorOf puts in service the node that comes out of a turn: the same one, a new one, or nil.
func (p *play) successorOf(t *turn) *placement.Node {
	switch {
	case t.hasSuccessor():
		return p.joinSuccessor(t.node)
	case t.replaced:
		return nil
	case t.drained:
		p.setNode(t.node, true, false)
	}
	return t.node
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

// drainDoubt is set where the drain may give way to an obstacle that its flags make it wait for.
func (a *attempt) drainDoubt() cause.Doubt {
	switch a.obstacle.(type) {
	case haltRule, validationRule, noNodeRule:
		return cause.Doubt{}
	}
	return cause.InWords(a.turn.drain.Doubt)
}
