package rehearsal

import (
	"context"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
)

// Rivals are stalls of which none is certain, although every roll meets one. One of them is made a blocker for all.

// A large part is sure to stall on something only after some replays, each of which ends at its first stall.
const fewestShortReplays, mostShortReplays = 8, 64

// promote finds the rivals among the possible stalls.
func (in *inquiry) promote(ctx context.Context, small bool) {
	if small {
		// A stall on other nodes has no part in it, however likely it is.
		for _, neighbours := range in.neighbourhoods(in.possibleStalls()) {
			if in.alwaysMeetsOneOf(neighbours) {
				in.electAmongFew(neighbours)
			}
		}
	}
	rivals := in.possibleStalls()
	if len(rivals) == 0 || !in.everyRollStalls(in.isSettled) {
		return
	}
	if small {
		in.electAmongFew(rivals)
		return
	}
	more, stalled := in.shortReplaysStall(ctx)
	if stalled {
		// So few rolls rank nothing, and the first stall is the one that the user would meet.
		elect(rivals[0], rivals, 0, len(in.rolls)+more)
		return
	}
	// The last replay got past them all, so none needs to be examined any more.
	for _, s := range rivals {
		if i := slices.Index(s.Doubts, cause.Doubt{Kind: cause.NotExamined}); i >= 0 {
			s.Doubts[i].Kind = cause.Placements
		}
	}
}

// isSettled tells whether a stall needs no promotion: it is certain, has a blocker that stands for it, or is ended by
// the platform.
func (in *inquiry) isSettled(key sim.StallKey) bool {
	s := in.byKey[key]
	return s != nil && (s.Certain || s.RivalOf != nil || s.GivesWay() != "")
}

// possibleStalls returns those that are not settled, and that come without bad luck.
func (in *inquiry) possibleStalls() []*Stall {
	return slices.DeleteFunc(slices.Clone(in.stalls), func(s *Stall) bool {
		seen, _ := in.seenIn(s, optimistic)
		return seen == 0 || in.isSettled(s.Key)
	})
}

// neighbourhoods gathers the stalls whose pods may meet on a node.
func (in *inquiry) neighbourhoods(stalls []*Stall) [][]*Stall {
	if len(stalls) < 2 {
		return nil // One stall that every roll meets is certain already.
	}
	var sets [][]sim.PodID
	for _, s := range stalls {
		sets = append(sets, s.Focus)
	}
	var all [][]*Stall
	index := map[int]int{}
	for i, number := range in.world.Neighbourhoods(sets) {
		if _, known := index[number]; !known {
			index[number] = len(all)
			all = append(all, nil)
		}
		all[index[number]] = append(all[index[number]], stalls[i])
	}
	return all
}

// met returns those of some stalls that the roll has met.
func (roll played) met(stalls []*Stall) []*Stall {
	return slices.DeleteFunc(slices.Clone(stalls), func(s *Stall) bool { return roll.stalls[s.Key] == nil })
}

func (in *inquiry) alwaysMeetsOneOf(stalls []*Stall) bool {
	return !slices.ContainsFunc(in.rolls, func(roll played) bool { return len(roll.met(stalls)) == 0 })
}

// electAmongFew promotes the likeliest of the stalls that were alone in some roll. One that only ever comes beside
// another is not what makes every roll stall.
func (in *inquiry) electAmongFew(rivals []*Stall) {
	wasAlone := map[*Stall]bool{}
	for _, roll := range in.rolls {
		if met := roll.met(rivals); len(met) == 1 {
			wasAlone[met[0]] = true
		}
	}
	candidates := slices.DeleteFunc(slices.Clone(rivals), func(s *Stall) bool { return !wasAlone[s] })
	if len(candidates) == 0 {
		candidates = rivals
	} else if in.alwaysMeetsOneOf(candidates) {
		rivals = candidates
	}
	likelihood := map[*Stall]int{}
	for _, s := range candidates {
		likelihood[s], _ = in.seenIn(s, optimistic)
	}
	likeliest := slices.MaxFunc(candidates, func(a, b *Stall) int { return likelihood[a] - likelihood[b] })
	seen, replays := in.seenIn(likeliest, nil)
	elect(likeliest, rivals, seen, replays)
}

func elect(blocker *Stall, rivals []*Stall, seen, replays int) {
	blocker.Certain = true
	blocker.AmongOthers = true
	blocker.Seen = seen
	blocker.Replays = replays
	for _, s := range rivals {
		if s != blocker {
			s.RivalOf = &blocker.Key
			blocker.Rivals++
		}
	}
}

// shortReplaysStall plays rolls up to their first stall that is not settled, and tells how many, and whether all met
// one.
func (in *inquiry) shortReplaysStall(ctx context.Context) (replays int, stalled bool) {
	limit := in.world.Work() + partEffort
	for ; replays < fewestShortReplays || replays < mostShortReplays && in.world.Work() < limit; replays++ {
		scenario := in.refutation(2*maxReplays + replays)
		scenario.AnyPlacement = replays%4 < 2
		scenario.StopAt = func(seen sim.Sighting) bool { return seen.Lasting && !in.isSettled(seen.Key) }
		if !in.world.Play(ctx, scenario).Stopped {
			return replays, false
		}
	}
	return replays, true
}
