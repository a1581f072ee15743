package sim

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
)

// play is one run of a scenario.
type play struct {
	*World
	Scenario
	turns
	trace   *Trace
	rand    *rand.Rand
	chooser placement.Chooser
	// operators is indexed as the plugins' operators are.
	operators []operator.Play
	// only and focus are the scenario's DrainOnly and Focus.
	only  *placement.Node
	focus []*pod

	// The pods that wait for their controller, the scheduler and the kubelet.
	owed, pending, bound []*pod
	backlog              backlog
	// queue and attempts are scratch space for the scheduler and the drains.
	queue    []*pod
	attempts []attempt
	// window holds the turns that are under way.
	window []*turn
	round  int
	// blamed is the node whose turn causes what happens now.
	blamed *placement.Node
	// upgraded holds the nodes that run the target.
	upgraded map[*placement.Node]bool
	// waived holds the budgets that have stalled and are taken to be fixed.
	waived map[*budget]bool
	// sighted indexes the trace's sightings.
	sighted map[StallKey]int

	// rolling holds the rollouts that may be able to go on.
	rolling []*rollout

	// ousted are the Ready pods that the scenario's change has had preempted before the roll.
	ousted []*pod

	jobFailures map[*owner]int32
	jobsEnded   bool
	// finishedOn holds the pods that have ended in this play, by node.
	finishedOn map[*placement.Node][]*pod

	// explained counts the Pending pods that have been explained node by node.
	explained int
	record    *record
	audit     *audit
}

// slack is how many points of the scheduler's score we don't trust: image locality, and what differs by version.
const slack = 12

// Play plays one roll, and puts the world back. If ctx ends, it stops early, and the trace is to be thrown away.
func (w *World) Play(ctx context.Context, scenario Scenario) *Trace {
	p := w.newPlay(scenario)
	if ctx.Err() != nil {
		return p.trace
	}
	defer w.restore()
	undo := p.applyChange()
	defer undo()
	p.start()
	if !p.changeHasTaken() {
		p.trace.Futile = true
		return p.trace
	}
	p.roll(ctx)
	p.record.finish(p)
	p.audit.finish(p)
	return p.trace
}

func (w *World) newPlay(scenario Scenario) *play {
	w.serial++
	p := &play{
		World:       w,
		Scenario:    scenario,
		turns:       newTurns(),
		trace:       &Trace{},
		rand:        rand.New(rand.NewPCG(scenario.Seed, 1)),
		only:        w.nodeOf(scenario.DrainOnly),
		focus:       w.podsByID(scenario.Focus),
		upgraded:    map[*placement.Node]bool{},
		waived:      map[*budget]bool{},
		sighted:     map[StallKey]int{},
		jobFailures: map[*owner]int32{},
	}
	p.chooser = placement.Chooser{Rand: p.rand, AnyNode: scenario.AnyPlacement, Protected: w.isProtected}
	if scenario.Seed != 0 {
		p.chooser.Slack = slack
	}
	if scenario.Notes >= NoteHarm {
		p.record = newRecord(w.podsByID(scenario.Watch))
	}
	if scenario.Audit {
		p.audit = &audit{index: map[*workload]int{}}
	}
	if p.Part == nil {
		p.Part = w.Whole()
	}
	for _, o := range w.plugins.Operators {
		p.operators = append(p.operators, o.Start(operatorView{p}))
	}
	return p
}

func (w *World) podsByID(ids []PodID) []*pod {
	var pods []*pod
	for _, id := range ids {
		pods = append(pods, w.pods[id])
	}
	return pods
}

// isProtected tells whether preempting a pod would break a budget.
func (w *World) isProtected(placed *placement.Pod) bool {
	return slices.ContainsFunc(w.pods[placed.ID].budgets, func(b *budget) bool { return b.allowed() == 0 })
}

func (p *play) roll(ctx context.Context) {
	queue := p.turnOrder()
	for ctx.Err() == nil && !p.trace.Stopped {
		p.round++
		queue = p.beginTurns(queue)
		if len(p.window) == 0 {
			return
		}
		evicted := p.evictAll()
		settled := p.settle()
		ended := p.endTurns()
		if !evicted && !settled && !ended {
			p.stall()
		}
	}
}

// start lets whatever was under way in the snapshot run its course.
func (p *play) start() {
	for _, q := range p.Part.unsettled {
		p.noteProgress(q)
		p.trace.Tight = p.trace.Tight || q.isGuarded()
		switch q.phase {
		case owed:
			p.owed = append(p.owed, q)
		case pending:
			q.Retry()
			if q.fitsNowhereAtFirst {
				p.cluster.FailedAtFirst(&q.Pod)
			}
			p.pending = append(p.pending, q)
		default:
			p.bound = append(p.bound, q)
		}
	}
	p.settle()
}

// settle lets controllers, the scheduler and kubelets work until they are done, and tells whether they did anything.
func (p *play) settle() bool {
	changed := false
	for {
		created := p.createAll()
		placed := p.scheduleAll()
		started := p.startAll()
		if !created && !placed && !started {
			return changed
		}
		changed = true
	}
}

// optimistic returns whether a doubt turns out well, and notes that the roll has met one.
func (p *play) optimistic() bool {
	p.trace.Assumed = true
	return !p.Pessimistic
}

// meetsRarity returns whether something happens that seldom does, and notes it if so.
func (p *play) meetsRarity() bool {
	p.trace.Rare = !p.Ordinary
	return p.trace.Rare
}

// refusedBy tells whether a plugin's refusal, which may be nil or in doubt, holds in this roll.
func (p *play) refusedBy(refusal *cause.Refusal) bool {
	return refusal != nil && (refusal.Doubt == "" || !p.optimistic())
}

func shuffle[T any](r *rand.Rand, items []T) {
	r.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}
