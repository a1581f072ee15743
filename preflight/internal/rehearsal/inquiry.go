package rehearsal

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
)

// The bounds on replays. Effort is in sim.World.Work, so that a report doesn't depend on the machine.
const (
	// maxReplays bounds the whole replays of each kind: plausible ones to find stalls, and any others to refute them.
	maxReplays   = 128
	replayEffort = 1_500_000
	// Where fewer than minReplays whole ones are affordable, each stall gets focusedReplays of its own.
	minReplays     = 16
	focusedReplays = 8
	focusEffort    = 3_000_000
	// narrowReach is the number of nodes up to which a budget's pods are a pool worth a closer look.
	narrowReach = 24
)

// inquiry is the rolls of one scope, and the stalls that they have shown.
type inquiry struct {
	*Rehearser
	// scope says which nodes are rolled. Every scenario starts from it.
	scope  sim.Scenario
	stalls []*Stall
	counts map[sim.StallKey]*count
	// whole counts the whole rolls; stalled, those with a lasting stall; inOrder, those in the hop's own order.
	whole, stalled, inOrder int
	// affordable is how many whole replays of each kind are made.
	affordable int
	// assumed is set once a roll has met a doubt.
	assumed   bool
	likeliest *sim.Trace
	// harms holds the downtime of each plausible replay.
	harms [][]sim.Downtime
}

// count is how one stall has fared in the whole rolls.
type count struct {
	stall *Stall
	// lasting counts the rolls that showed it; optimistic, the plausible ones of those in which doubts turned out well.
	lasting, optimistic int
	// inOrder counts those that took the nodes in the hop's own order.
	inOrder  int
	earliest *corev1.Node
}

func (r *Rehearser) inquire(ctx context.Context, scope sim.Scenario) *inquiry {
	in := &inquiry{Rehearser: r, scope: scope, counts: map[sim.StallKey]*count{}}
	in.discover(ctx)
	if in.stalled == in.whole && in.affordable >= minReplays {
		for i := range in.affordable {
			scenario := in.variation(i)
			scenario.AnyPlacement = true
			scenario.Pessimistic = false
			in.tally(scenario, r.world.Play(ctx, scenario))
		}
	}
	limit := r.world.Work() + focusEffort
	var byChoice []*Stall
	for _, s := range in.stalls {
		c := in.counts[s.Key]
		s.Certain = c.lasting == in.whole && (s.Inevitable || in.affordable >= minReplays || in.withstandsFocus(ctx, s, limit))
		if !s.Certain && len(s.Doubts) == 0 {
			s.addDoubt(in.choiceDoubts(s)...)
			byChoice = append(byChoice, s)
		}
		if s.Budget() != nil && in.position[c.earliest] < in.position[s.Node] {
			s.Earlier = c.earliest
		}
	}
	in.promote()
	for _, s := range byChoice {
		if c := in.counts[s.Key]; !s.Certain && c.optimistic > 0 && in.affordable >= minReplays {
			s.Seen = c.lasting
			s.Replays = in.whole
		}
	}
	return in
}

// discover looks for stalls among the plausible rolls.
func (in *inquiry) discover(ctx context.Context) {
	before := in.world.Work()
	first := in.scope
	first.Notes = sim.NoteSteps
	in.likeliest = in.look(ctx, first)
	in.affordable = int(min(replayEffort/(in.world.Work()-before+1), maxReplays))
	if in.affordable < minReplays/4 {
		in.affordable = 0
	}
	if in.assumed {
		scenario := in.scope
		scenario.Pessimistic = true
		in.look(ctx, scenario)
	}
	for i := range in.affordable {
		scenario := in.variation(i)
		if scenario.Pessimistic {
			in.look(ctx, scenario)
			continue
		}
		scenario.Notes = sim.NoteHarm
		in.harms = append(in.harms, in.look(ctx, scenario).Downtime)
	}
	if in.affordable >= minReplays || in.scope.DrainOnly != nil {
		return
	}
	limit := in.world.Work() + replayEffort/2
	for b := range in.world.Budgets() {
		for i := 0; i < focusedReplays/2 && in.world.Work() < limit && in.confined(b); i++ {
			scenario := in.variation(i)
			scenario.Focus = b.Pods
			in.look(ctx, scenario)
		}
	}
}

// look plays a roll, and has its new stalls diagnosed.
func (in *inquiry) look(ctx context.Context, scenario sim.Scenario) *sim.Trace {
	diagnosed := scenario
	diagnosed.Diagnose = func(key sim.StallKey, node *corev1.Node) bool {
		c := in.counts[key]
		// A finding names the last node at which the stall may come, so that the roll is sure to get no further.
		return c == nil || c.stall.Budget() != nil && likely(scenario) && in.position[node] > in.position[c.stall.Node]
	}
	trace := in.world.Play(ctx, diagnosed)
	in.tally(scenario, trace)
	return trace
}

// likely tells whether a scenario is a whole roll in the hop's order, with plausible placements and no bad luck.
func likely(s sim.Scenario) bool {
	return !s.Pessimistic && !s.AnyPlacement && !s.AnyOrder && s.Focus == nil
}

// confined tells whether a budget's pods can use so few nodes that a single placement may decide their fate.
func (in *inquiry) confined(b sim.Budget) bool {
	if b.Held || !b.Drained || len(b.Pods) < 2 {
		return false
	}
	nodes := 0
	for range in.world.Reach(b.Pods[0]) {
		nodes++
		if nodes > narrowReach {
			return false
		}
	}
	return true
}

// variation returns the i-th plausible scenario.
func (in *inquiry) variation(i int) sim.Scenario {
	scenario := in.scope
	scenario.Seed = uint64(i + 1)
	scenario.Pessimistic = in.assumed && i%4 == 3
	scenario.AnyOrder = !in.hop.NameOrder && scenario.DrainOnly == nil && i%3 != 0
	return scenario
}

func (in *inquiry) tally(scenario sim.Scenario, trace *sim.Trace) {
	in.assumed = in.assumed || trace.Assumed
	for _, seen := range trace.Sightings {
		if seen.Diagnosis != nil {
			in.keep(scenario, seen)
		}
		c := in.counts[seen.Key]
		if c == nil || !seen.Lasting || scenario.Focus != nil {
			continue
		}
		if likely(scenario) && in.position[seen.Node] < in.position[c.earliest] {
			c.earliest = seen.Node
		}
		c.lasting++
		if !scenario.AnyOrder {
			c.inOrder++
		}
		if !scenario.AnyPlacement && !scenario.Pessimistic {
			c.optimistic++
		}
	}
	if scenario.Focus != nil {
		return
	}
	in.whole++
	if !scenario.AnyOrder {
		in.inOrder++
	}
	if slices.ContainsFunc(trace.Sightings, func(s sim.Sighting) bool { return s.Lasting }) {
		in.stalled++
	}
}

// keep adds a diagnosed stall, or replaces its earlier diagnosis.
func (in *inquiry) keep(scenario sim.Scenario, seen sim.Sighting) {
	if in.counts[seen.Key] == nil {
		in.counts[seen.Key] = &count{stall: &Stall{}, earliest: seen.Node}
		in.stalls = append(in.stalls, in.counts[seen.Key].stall)
	}
	scenario.Notes = sim.NoteStalls
	*in.counts[seen.Key].stall = Stall{Key: seen.Key, Diagnosis: *seen.Diagnosis, Node: seen.Node, witness: scenario}
}

// withstandsFocus replays only the turns that bear on a stall.
func (in *inquiry) withstandsFocus(ctx context.Context, s *Stall, limit int64) bool {
	const many = 100
	replays := focusedReplays
	if len(in.stalls) > many {
		replays /= 2
	}
	for i := range replays {
		if in.world.Work() > limit {
			s.addDoubt(cause.Doubt{Kind: cause.NotExamined})
			return false
		}
		scenario := in.variation(i)
		scenario.AnyPlacement = i%2 == 1
		scenario.Pessimistic = false
		scenario.Focus = s.Focus
		if !in.world.Play(ctx, scenario).Saw(s.Key) {
			return false
		}
	}
	return true
}

// choiceDoubts says what a stall depends on when its own chain of causes has no doubt in it.
func (in *inquiry) choiceDoubts(s *Stall) []cause.Doubt {
	c := in.counts[s.Key]
	if s.witness.Pessimistic && c.optimistic == 0 {
		var doubts []cause.Doubt
		if in.world.HasJobs() {
			doubts = append(doubts, cause.Doubt{Kind: cause.JobMayEnd})
		}
		if doubts == nil || in.world.HasUnsettledPods() {
			doubts = append(doubts, cause.Doubt{Kind: cause.OtherPodsStart})
		}
		return doubts
	}
	if !in.hop.NameOrder && (c.inOrder == in.inOrder || s.witness.AnyOrder) {
		return []cause.Doubt{{Kind: cause.NodeOrder}}
	}
	return []cause.Doubt{{Kind: cause.Placements}}
}

// promote makes the likeliest stall certain when every roll stalls, though not always on the same thing.
func (in *inquiry) promote() {
	isCertain := func(s *Stall) bool { return s.Certain }
	if in.stalled < in.whole || in.affordable < minReplays || slices.ContainsFunc(in.stalls, isCertain) {
		return
	}
	likeliest := slices.MaxFunc(in.stalls, func(a, b *Stall) int {
		return in.counts[a.Key].optimistic - in.counts[b.Key].optimistic
	})
	likeliest.Certain = true
	likeliest.AmongOthers = true
	likeliest.Seen = in.counts[likeliest.Key].lasting
	likeliest.Replays = in.whole
}
