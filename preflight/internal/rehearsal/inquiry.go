package rehearsal

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// inquiry is the rolls of one part of the cluster, and the stalls that they have shown.
type inquiry struct {
	*Rehearser
	part *sim.Part
	// scope says which nodes are rolled. Every scenario starts from it.
	scope sim.Scenario
	// anyOrder is set where an upgrader picks the order of the nodes.
	anyOrder bool
	// fewestAtOnce is set where the part shares its turns with other nodes, and so may have fewer out at once.
	fewestAtOnce int

	likeliest *sim.Trace
	// cost is the work of one roll.
	cost int64
	// assumed is set once a roll has met a doubt; tight, once one has come near a stall.
	assumed, tight bool
	// varied counts the plausible rolls; doubted is set once the likeliest was played with every doubt turning out badly.
	varied  int
	doubted bool
	// rolls are those of the whole part.
	rolls    []played
	downtime *commonDowntime

	stalls []*Stall
	byKey  map[sim.StallKey]*Stall
}

// played is a roll, and where it met each stall that doesn't end by itself.
type played struct {
	scenario sim.Scenario
	stalls   map[sim.StallKey]*corev1.Node
	rare     bool
}

func (r *Rehearser) newInquiry(part *sim.Part, scope sim.Scenario) *inquiry {
	scope.Part = part
	in := &inquiry{Rehearser: r, part: part, scope: scope, byKey: map[sim.StallKey]*Stall{}}
	if scope.DrainOnly == nil {
		in.scope.Nodes = part.Nodes
		in.anyOrder = slices.ContainsFunc(part.Nodes, func(node *corev1.Node) bool {
			group := r.hop.GroupOf(node)
			return group.Order == upgrade.AnyOrder || group.Parallel
		})
		in.fewestAtOnce = in.shareOfTurns()
	}
	return in
}

// shareOfTurns returns how few of the part's nodes may be out at once, where other parts' nodes come between them and
// take their places. It is 0 where that changes nothing.
func (in *inquiry) shareOfTurns() int {
	byGroup := map[*upgrade.NodeGroup][]*corev1.Node{}
	for _, node := range in.part.Nodes {
		group := in.hop.GroupOf(node)
		byGroup[group] = append(byGroup[group], node)
	}
	fewest := 0
	for group, own := range byGroup {
		span := len(group.Nodes)
		if group.Order != upgrade.AnyOrder {
			span = slices.Index(group.Nodes, own[len(own)-1]) - slices.Index(group.Nodes, own[0]) + 1
		}
		share := max(group.MaxUnavailable*len(own)/span, 1)
		if share < min(group.MaxUnavailable, len(own)) {
			fewest = min(cmp.Or(fewest, share), share)
		}
	}
	return fewest
}

// begin plays the likeliest roll.
func (in *inquiry) begin(ctx context.Context, notes sim.Notes) {
	before := in.world.Work()
	scenario := in.scope
	scenario.Notes = notes
	in.likeliest = in.look(ctx, scenario)
	in.cost = in.world.Work() - before + 1
	in.downtime = newCommonDowntime(in.likeliest)
}

// variation returns the i-th plausible scenario.
func (in *inquiry) variation(i int) sim.Scenario {
	scenario := in.scope
	scenario.Seed = uint64(i + 1)
	scenario.Pessimistic = in.assumed && i%4 == 3
	scenario.AnyOrder = in.anyOrder && i%3 != 0
	scenario.Ordinary = i%5 != 4
	if i%2 == 0 {
		scenario.MaxUnavailable = in.fewestAtOnce
	}
	return scenario
}

// refutation returns the i-th scenario that gives a roll every chance: any placement, and doubts that turn out well.
func (in *inquiry) refutation(i int) sim.Scenario {
	scenario := in.variation(i)
	scenario.AnyPlacement = true
	scenario.Pessimistic = false
	return scenario
}

// look plays a roll of the whole part, and has its new stalls diagnosed.
func (in *inquiry) look(ctx context.Context, scenario sim.Scenario) *sim.Trace {
	diagnosed := scenario
	diagnosed.Diagnose = func(seen sim.Sighting) bool {
		known := in.byKey[seen.Key]
		if known == nil {
			return in.part.Answers(seen.Pod)
		}
		// A finding names the last node at which the stall may come, so that the roll is sure to get no further.
		return known.Budget() != nil && likely(scenario) && in.position[seen.Node] > in.position[known.Node]
	}
	trace := in.world.Play(ctx, diagnosed)
	scenario.Notes = sim.NoteStalls
	for _, seen := range trace.Sightings {
		if seen.Diagnosis != nil {
			in.keep(Stall{Key: seen.Key, Diagnosis: *seen.Diagnosis, Node: seen.Node, inquiry: in, witness: scenario})
		}
	}
	in.tally(scenario, trace)
	return trace
}

// replay plays a roll of the whole part, only to see which of the known stalls it meets.
func (in *inquiry) replay(ctx context.Context, scenario sim.Scenario) {
	in.tally(scenario, in.world.Play(ctx, scenario))
}

func (in *inquiry) tally(scenario sim.Scenario, trace *sim.Trace) {
	in.assumed = in.assumed || trace.Assumed
	in.tight = in.tight || trace.Tight || len(trace.Sightings) > 0
	roll := played{scenario: scenario, stalls: map[sim.StallKey]*corev1.Node{}, rare: trace.Rare}
	for _, seen := range trace.Sightings {
		if seen.Lasting && in.part.Answers(seen.Pod) {
			roll.stalls[seen.Key] = seen.Node
		}
	}
	in.rolls = append(in.rolls, roll)
}

// keep adds a stall, or replaces what was known of it.
func (in *inquiry) keep(s Stall) {
	if in.byKey[s.Key] == nil {
		in.byKey[s.Key] = &Stall{}
		in.stalls = append(in.stalls, in.byKey[s.Key])
	}
	*in.byKey[s.Key] = s
}

// likely tells whether a scenario keeps to the hop's order, with plausible placements and no bad luck.
func likely(s sim.Scenario) bool {
	return !s.Pessimistic && !s.AnyPlacement && !s.AnyOrder && s.MaxUnavailable == 0
}

// seenIn counts the rolls that met a stall, among those that a filter accepts. A nil filter accepts all.
func (in *inquiry) seenIn(s *Stall, accepts func(sim.Scenario) bool) (seen, of int) {
	for _, roll := range in.rolls {
		if accepts != nil && !accepts(roll.scenario) {
			continue
		}
		of++
		if roll.stalls[s.Key] != nil {
			seen++
		}
	}
	return seen, of
}

// unrefuted tells whether every roll has met a stall.
func (in *inquiry) unrefuted(s *Stall) bool {
	return !slices.ContainsFunc(in.rolls, func(roll played) bool { return roll.stalls[s.Key] == nil })
}
