package rehearsal

import (
	"cmp"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// turn is one node's upgrade.
type turn struct {
	node *placement.Node
	// waiting are the pods that the drain listed and that are still there.
	waiting []*pod
	// returning are the pods that start again when the node is back.
	returning []*pod
	evicted   int
}

func (p *play) beginTurn(node *placement.Node) *turn {
	t := &turn{node: node}
	p.blamed = node
	if p.hop.Strategy == upgrade.Restart {
		return t
	}
	if p.hop.Strategy == upgrade.Surge && p.only == nil {
		p.join(p.copyOf(node, successor))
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

// podsOn returns the pods that take up room on a node, in a fixed order.
func (w *world) podsOn(node *placement.Node) []*pod {
	pods := make([]*pod, len(node.Pods))
	for i, placed := range node.Pods {
		pods[i] = w.pods[placed.ID]
	}
	slices.SortFunc(pods, func(a, b *pod) int { return cmp.Compare(a.ID, b.ID) })
	return pods
}

func (p *play) finishedPods(node *placement.Node) []*pod {
	return slices.DeleteFunc(slices.Concat(p.finished[node], p.finishedOn[node]), func(q *pod) bool { return q.phase != finished })
}

// endTurns brings back the nodes that are empty, and tells whether there were any.
func (p *play) endTurns() bool {
	var done []*turn
	p.window = slices.DeleteFunc(p.window, func(t *turn) bool {
		if len(t.waiting) == 0 {
			done = append(done, t)
		}
		return len(t.waiting) == 0
	})
	var restarted []*pod
	for _, t := range done {
		p.blamed = t.node
		p.record.step(p, t)
		restarted = append(restarted, p.shutDown(t)...)
	}
	for _, q := range restarted {
		p.setReady(q, true)
	}
	if len(done) > 0 && p.hop.Strategy == upgrade.Replace {
		p.settle() // A removed node is no longer a domain to spread over, and its successor takes minutes to join.
	}
	for _, t := range done {
		p.comeBack(t)
	}
	if len(done) > 0 {
		p.settle()
	}
	return len(done) > 0
}

func (p *play) replacesNodes() bool {
	return p.only == nil && (p.hop.Strategy == upgrade.Surge || p.hop.Strategy == upgrade.Replace)
}

// shutDown stops what the drain left on the node, and returns the pods that will be Ready again with it.
func (p *play) shutDown(t *turn) (restarted []*pod) {
	for _, q := range p.podsOn(t.node) {
		if !q.staysOnNode() && p.hop.Drain.Repeats && p.hop.Strategy != upgrade.Restart {
			p.sight(t, obstacle{kind: comesBack, pod: q})
		}
		switch {
		case p.replacesNodes() && q.staysOnNode():
			p.set(q, state{variant: q.variant})
		case p.replacesNodes():
			p.displace(q, false)
		case q.ready:
			p.setReady(q, false)
			p.record.lose(p, q, false)
			restarted = append(restarted, q)
		}
	}
	if p.replacesNodes() {
		p.setNode(t.node, false, true)
	}
	return restarted
}

func (p *play) comeBack(t *turn) {
	next := t.node
	switch {
	case p.replacesNodes():
		made := p.copyOf(t.node, successor)
		if next = made.node; p.hop.Strategy == upgrade.Replace {
			p.join(made)
		}
	case p.hop.Strategy != upgrade.Restart:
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
	for _, each := range p.plays {
		if watcher, ok := each.(operator.Watcher); ok {
			watchers = append(watchers, watcher)
		}
	}
	return watchers
}

// The reasons for which a node is copied, which also begin the copy's name.
const (
	successor = "new"
	addition  = "extra"
)

type copyKey struct {
	like   *placement.Node
	reason string
}

// nodeCopy is a new node, with its own pod of each DaemonSet.
type nodeCopy struct {
	node *placement.Node
	like *placement.Node
	pods []*pod
}

func (w *world) copyOf(like *placement.Node, reason string) *nodeCopy {
	key := copyKey{like, reason}
	if w.copies[key] == nil {
		// The brackets keep the name apart from every real node's.
		made := &nodeCopy{node: w.cluster.AddCopy(like, like.Object.Name+"("+reason+")"), like: like}
		for _, resident := range w.residents[like] {
			twin := &pod{source: resident.source, owner: resident.owner, claimedBy: -1, next: resident.first.variant}
			twin.Only = made.node
			w.add(twin, twin.next)
			made.pods = append(made.pods, twin)
		}
		w.copies[key] = made
	}
	return w.copies[key]
}

func (w *world) isCopy(node *placement.Node) bool {
	return node.ID >= len(views.Nodes.List(w.snapshot))
}

func (p *play) join(made *nodeCopy) {
	p.setNode(made.node, true, false)
	for i, twin := range made.pods {
		twin.watched = p.residents[made.like][i].watched
		p.set(twin, state{variant: twin.next, node: made.node, phase: bound, fresh: true})
		p.bound = append(p.bound, twin)
	}
}
