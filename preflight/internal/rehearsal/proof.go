package rehearsal

import (
	"context"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
)

// The bounds on proving fixes.
const (
	maxProofs     = 48
	focusedProofs = 3
	proofEffort   = 2_000_000
)

// prescribe gives the stalls the fixes after which they are gone, blockers first, for as long as the effort lasts.
func (in *inquiry) prescribe(ctx context.Context) {
	limit := in.world.Work() + proofEffort
	for _, certain := range []bool{true, false} {
		for _, s := range in.stalls {
			if s.Certain != certain || s.Budget() == nil && !s.NeedsRoom {
				continue
			}
			proved := func(f Fix) bool { return in.world.Work() < limit && in.proves(ctx, s, f) }
			for _, alternatives := range in.candidates(s) {
				if i := slices.IndexFunc(alternatives, proved); i >= 0 {
					s.Fixes = append(s.Fixes, alternatives[i])
				}
			}
		}
	}
}

// proves tells whether every replay with the fix is free of the stall, and of any stall that was not seen before.
func (in *inquiry) proves(ctx context.Context, s *Stall, f Fix) bool {
	whole := in.affordable >= minReplays
	proofs := focusedProofs
	if whole {
		proofs = min(in.affordable/4, maxProofs)
	}
	for i := range proofs {
		scenario := in.variation(i)
		if i == 0 {
			scenario = s.witness
		}
		scenario.Change = &f.Change
		scenario.First = f.First
		if !whole {
			scenario.Focus = s.Focus
		}
		trace := in.world.Play(ctx, scenario)
		isNew := func(seen sim.Sighting) bool { return in.counts[seen.Key] == nil }
		if trace.Futile || trace.Saw(s.Key) || slices.ContainsFunc(trace.Sightings, isNew) {
			return false
		}
	}
	return true
}
