package rehearsal

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
)

// The bounds on the search. Effort is in sim.World.Work, so that a report doesn't depend on the machine. Each part of
// a cluster has its own, so that a verdict doesn't depend on what else runs.
const (
	// partEffort is for the plausible replays of a part that has come near a stall, and as much for refutations.
	partEffort = 1_500_000
	maxReplays = 128
	// glanceEffort is for the first replays, which show whether a part comes near a stall.
	glanceEffort = 100_000
	// A part is small if it can afford this many replays. They alone then tell which stalls are certain.
	smallReplays = 16
	// Past totalEffort for all the parts together, those that are left get no more than smallReplays.
	totalEffort = 30_000_000
)

// search finds and judges the stalls of every part, and returns the inquiries in the order of the roll.
func (r *Rehearser) search(ctx context.Context) []*inquiry {
	var inquiries []*inquiry
	var total int64
	for _, part := range r.world.Parts() {
		in := r.newInquiry(part, sim.Scenario{})
		in.begin(ctx)
		inquiries = append(inquiries, in)
		total += in.cost
	}
	limit := r.world.Work() + totalEffort
	smallestFirst := slices.SortedStableFunc(slices.Values(inquiries), func(a, b *inquiry) int {
		return cmp.Compare(a.cost, b.cost)
	})
	for _, in := range smallestFirst {
		most := in.affords(partEffort)
		if r.world.Work() > limit {
			most = min(most, smallReplays)
		}
		// A part with room to spare gets a glance, or its share of what a cluster of one part would get.
		least := max(min(in.affords(glanceEffort), smallReplays), min(int(partEffort/total), smallReplays))
		in.discover(ctx, min(least, most), most)
		in.judge(ctx, most)
	}
	return inquiries
}

// affords returns how many replays some effort pays for.
func (in *inquiry) affords(effort int64) int { return int(min(effort/in.cost, maxReplays)) }

// discover looks for stalls among the plausible rolls. It makes the most replays only where they may show something.
func (in *inquiry) discover(ctx context.Context, least, most int) {
	if in.assumed {
		scenario := in.scope
		scenario.Pessimistic = true
		in.look(ctx, scenario)
	}
	for i := 0; i < least || i < most && (in.tight || in.downtime.unsettled()); i++ {
		scenario := in.variation(i)
		if scenario.Pessimistic {
			in.look(ctx, scenario)
			continue
		}
		scenario.Notes = sim.NoteHarm
		in.downtime.keepCommon(in.look(ctx, scenario).Downtime)
	}
}

// pocketEffort is for the plausible replays of all the pockets of a part.
const pocketEffort = 3_000_000

// searchPockets gives the budgets whose pods are confined to a few nodes the replays that a part as small would get.
// It returns the stalls that are judged by that.
func (in *inquiry) searchPockets(ctx context.Context) map[sim.StallKey]bool {
	var pockets []*inquiry
	var total int64
	for _, part := range in.world.Pockets(in.part) {
		pocket := in.newInquiry(part, sim.Scenario{})
		pocket.begin(ctx)
		if pocket.affords(pocketEffort) >= smallReplays && pocket.cost < in.cost {
			pockets = append(pockets, pocket)
			total += pocket.cost
		}
	}
	judged := map[sim.StallKey]bool{}
	for _, pocket := range pockets {
		replays := min(max(int(pocketEffort/total), smallReplays/2), maxReplays)
		pocket.discover(ctx, min(replays, int(pocketEffort/8/total)), replays)
		if len(pocket.stalls) == 0 {
			continue
		}
		pocket.adoptRolls(in)
		pocket.refute(ctx, replays)
		pocket.conclude(ctx, true)
		for _, s := range pocket.stalls {
			// Pods from outside may be what makes a stall certain, so the part's own verdict comes first.
			if known := in.byKey[s.Key]; known == nil || !known.Certain {
				in.keep(*s)
				judged[s.Key] = true
			}
		}
	}
	return judged
}

// adoptRolls lets the rolls of the part around a pocket count as the pocket's own, so that they can refute its stalls.
func (in *inquiry) adoptRolls(around *inquiry) {
	for _, roll := range around.rolls {
		own := played{scenario: roll.scenario, stalls: map[sim.StallKey]*corev1.Node{}}
		for _, s := range in.stalls {
			if node := roll.stalls[s.Key]; node != nil {
				own.stalls[s.Key] = node
			}
		}
		in.rolls = append(in.rolls, own)
	}
}
