package rehearsal

import (
	"math/rand/v2"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
)

// scenario is one way in which the roll may go. The zero value is the likeliest, with every doubt turning out well.
type scenario struct {
	// seed varies the order of evictions and the choice among nearly equal nodes. Zero varies nothing.
	seed uint64
	// pessimistic lets every doubt turn out badly: a starting pod never starts, an autoscaler adds nothing.
	pessimistic bool
	// wild puts pods on any node that fits; shuffled takes the nodes in any order.
	wild, shuffled bool
	// focus, where set, limits the play to the turns that bear on these pods.
	focus []*pod
	// only, where set, is a node that is drained now, with no roll around it.
	only *placement.Node
	fix  *fix
}

// likely tells whether the scenario is a whole roll in name order, with plausible placements and no bad luck.
func (s scenario) likely() bool { return !s.pessimistic && !s.wild && !s.shuffled && s.focus == nil }

// play is one run of a scenario.
type play struct {
	*world
	scenario
	rand    *rand.Rand
	chooser placement.Chooser
	plays   []operator.Play

	// The pods that wait for their controller, the scheduler and the kubelet.
	owed, pending, bound []*pod
	window               []*turn
	// blamed is the node whose turn causes what happens now.
	blamed *placement.Node
	// waived holds the budgets that have stalled and are taken to be fixed.
	waived      map[*budget]bool
	jobFailures map[*owner]int32
	jobsEnded   bool
	// futile is set when the fix came to nothing, and so the roll was not played.
	futile bool
	// finishedOn holds the pods that have ended in this play, by node.
	finishedOn map[*placement.Node][]*pod

	// describe tells whether a stall at a node is worth a diagnosis. It may be nil.
	describe  func(stallKey, *placement.Node) bool
	sightings []sighting
	record    *record
}

// slack is how many points of the scheduler's score we don't trust: image locality, and what differs by version.
const slack = 12

func (w *world) newPlay(s scenario) *play {
	p := &play{world: w, scenario: s, rand: rand.New(rand.NewPCG(s.seed, 1)), waived: map[*budget]bool{}, jobFailures: map[*owner]int32{}}
	p.chooser = placement.Chooser{Rand: p.rand, Wild: s.wild, Protected: func(placed *placement.Pod) bool {
		return slices.ContainsFunc(w.pods[placed.ID].budgets, func(b *budget) bool { return b.allowed() == 0 })
	}}
	if s.seed != 0 {
		p.chooser.Slack = slack
	}
	for _, o := range w.operators {
		p.plays = append(p.plays, o.Start(operatorView{p}))
	}
	return p
}

// run plays the scenario, and puts the world back.
func (p *play) run() *play {
	defer p.restore()
	if p.fix != nil {
		defer p.fix.apply(p)()
	}
	p.start()
	if p.futile = p.fix != nil && !p.fix.hasTaken(); p.futile {
		return p
	}
	queue := p.turnOrder()
	for len(queue) > 0 || len(p.window) > 0 {
		for len(queue) > 0 && p.hasRoomFor(queue[0]) {
			rest := p.skip(queue)
			if len(rest) == 0 {
				break
			}
			p.window, queue = append(p.window, p.beginTurn(rest[0])), rest[1:]
		}
		if len(p.window) == 0 {
			break
		}
		evicted := p.evictAll()
		settled := p.settle()
		if ended := p.endTurns(); !evicted && !settled && !ended {
			p.stall()
		}
	}
	p.record.finish(p)
	return p
}

// start lets whatever was under way in the snapshot run its course.
func (p *play) start() {
	for _, q := range p.unsettled {
		switch q.phase {
		case owed:
			p.owed = append(p.owed, q)
		case pending:
			q.Retry()
			p.pending = append(p.pending, q)
		default:
			p.bound = append(p.bound, q)
		}
	}
	p.settle()
}

// hope returns whether a doubt turns out well.
func (p *play) hope() bool {
	p.doubted = true
	return !p.pessimistic
}

func (p *play) turnOrder() []*placement.Node {
	if p.only != nil {
		return []*placement.Node{p.only}
	}
	order := p.order
	if p.shuffled {
		order = slices.Clone(order)
		shuffle(p.rand, order[:p.managers])
		shuffle(p.rand, order[p.managers:])
	}
	if p.fix != nil && p.fix.first != nil {
		rest := slices.DeleteFunc(slices.Clone(order), func(n *placement.Node) bool { return slices.Contains(p.fix.first, n) })
		order = slices.Concat(p.fix.first, rest)
	}
	return order
}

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
		if q.node != nil {
			if i := slices.Index(queue[:min(next, len(queue))], q.node); i >= 0 {
				next = i
			}
		}
	}
	p.cluster.Work += int64(len(p.focus) * (1 + len(queue)/1000))
	if next > len(queue) {
		return nil
	}
	next = max(next-lead, 0)
	for _, node := range queue[:next] {
		if node.Cordoned {
			p.setNode(node, true, false)
		}
	}
	return queue[next:]
}

func shuffle[T any](r *rand.Rand, items []T) {
	r.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}
