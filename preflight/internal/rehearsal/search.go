package rehearsal

import (
	"cmp"
	"context"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
)

// The bounds on the search. Effort is in sim.World.Work, so that a report doesn't depend on the machine. Each part of
// a cluster has its own, so that a verdict doesn't depend on what else runs.
const (
	// partEffort is for the plausible replays of a part, and as much for refutations.
	partEffort = 1_500_000
	maxReplays = 128
	// A part is small if it can afford this many replays. They alone then tell which stalls are certain, and it gets
	// more only if it comes near a stall.
	smallReplays = 16

	// totalEffort is for each stage of the search, over all the parts. The cheapest go first, and those that are left
	// when it is spent get only a glance, and no more than smallReplays if that comes near a stall.
	totalEffort  = 15_000_000
	glanceEffort = 100_000
)

// search finds and judges the stalls of every part, and returns the inquiries in the order of the roll.
func (r *Rehearser) search(ctx context.Context) []*inquiry {
	var inquiries []*inquiry
	for _, part := range r.world.Parts() {
		in := r.newInquiry(part, sim.Scenario{})
		in.begin(ctx, sim.NoteSteps)
		inquiries = append(inquiries, in)
	}
	r.stage(inquiries, func(in *inquiry, spent bool) {
		effort := int64(partEffort)
		if spent {
			effort = glanceEffort
		}
		replays := min(in.affords(effort), smallReplays)
		in.discover(ctx, replays, replays)
	})
	r.stage(inquiries, func(in *inquiry, spent bool) { in.discover(ctx, 0, in.mostReplays(spent)) })
	r.stage(inquiries, func(in *inquiry, spent bool) { in.judge(ctx, in.mostReplays(spent)) })
	r.stage(inquiries, func(in *inquiry, spent bool) { in.refuteHomeless(ctx, in.mostReplays(spent)) })
	return inquiries
}

// stage does one step of the search for each inquiry, and tells it whether totalEffort is spent.
func (r *Rehearser) stage(inquiries []*inquiry, step func(in *inquiry, spent bool)) {
	limit := r.world.Work() + totalEffort
	byCost := func(a, b *inquiry) int { return cmp.Compare(a.cost, b.cost) }
	for _, in := range slices.SortedStableFunc(slices.Values(inquiries), byCost) {
		step(in, r.world.Work() > limit)
	}
}

func (in *inquiry) mostReplays(spent bool) int {
	if spent {
		return min(in.affords(partEffort), smallReplays)
	}
	return in.affords(partEffort)
}

// affords returns how many replays some effort pays for.
func (in *inquiry) affords(effort int64) int { return int(min(effort/in.cost, maxReplays)) }

func (in *inquiry) isSmall() bool { return in.affords(partEffort) >= smallReplays }

// discover looks for stalls among the plausible rolls, until it has played the least number of them in all. It goes
// on to the most only where they may show something.
func (in *inquiry) discover(ctx context.Context, least, most int) {
	if in.assumed && !in.doubted {
		in.doubted = true
		scenario := in.scope
		scenario.Pessimistic = true
		in.look(ctx, scenario)
	}
	for ; in.varied < least || in.varied < most && (in.tight || in.downtime.unsettled()); in.varied++ {
		scenario := in.variation(in.varied)
		if scenario.Pessimistic {
			in.look(ctx, scenario)
			continue
		}
		scenario.Notes = sim.NoteHarm
		in.downtime.keepCommon(in.look(ctx, scenario))
	}
}
