package rehearsal

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// The bounds on proving fixes.
const (
	// A fix gets as many whole rolls as a quarter of partEffort pays for, within these bounds. In a part too large for
	// that it gets fewProofs, of only the turns that bear on the stall if those bring it about.
	fewProofs, maxProofs = 3, 32
	proofEffort          = 4_000_000
)

// Harm says why a change that ends a stall is no fix.
type Harm struct {
	Fix Fix
	sim.Effect
}

// prescribe gives the stalls the fixes that are proved. Small parts and large ones have an effort each, so that
// neither takes the other's.
func (r *Rehearser) prescribe(ctx context.Context, stalls []*Stall) {
	var small, large []*Stall
	for _, s := range stalls {
		if s.inquiry.isSmall() {
			small = append(small, s)
		} else if s.RivalOf == nil { // The blocker's fix is proved for its rivals too.
			large = append(large, s)
		}
	}
	r.proveAll(ctx, small)
	r.proveAll(ctx, large)
}

// proveAll takes the blockers first, and of those the cheapest, for as long as the effort lasts.
func (r *Rehearser) proveAll(ctx context.Context, stalls []*Stall) {
	if len(stalls) == 0 {
		return
	}
	slices.SortStableFunc(stalls, func(a, b *Stall) int { return cmp.Compare(a.inquiry.cost, b.inquiry.cost) })
	dearest := stalls[len(stalls)-1].inquiry.cost
	limit := r.world.Work() + max(proofEffort, 2*dearest)
	for _, certain := range []bool{true, false} {
		for _, s := range stalls {
			if s.Certain != certain || r.world.Work() > limit {
				continue
			}
			for _, alternatives := range s.inquiry.candidates(s) {
				s.inquiry.proveOne(ctx, s, alternatives, limit)
			}
		}
	}
}

// proveOne adds the first of some alternatives that is proved. They grow bolder, so one that harms ends the search.
func (in *inquiry) proveOne(ctx context.Context, s *Stall, alternatives []Fix, limit int64) {
	for _, fix := range alternatives {
		if in.world.Work() > limit {
			return
		}
		ends, harm := in.try(ctx, s, &fix)
		if ends && harm == nil {
			s.Fixes = append(s.Fixes, fix)
			return
		}
		if ends && fix.Action == report.RelaxBudget {
			s.Harmful = &Harm{Fix: fix, Effect: *harm}
			return
		}
	}
}

// try plays rolls with a fix in place, and notes its price. It tells whether the stall is gone from all of them, with
// no new one in its place, and returns an effect that leaves the user worse off, or nil.
func (in *inquiry) try(ctx context.Context, s *Stall, fix *Fix) (ends bool, harm *sim.Effect) {
	own := in.workloadsOf(s)
	for _, scenario := range in.proofs(s, fix) {
		trace := in.world.Play(ctx, scenario)
		if trace.Futile || trace.Stopped {
			return false, nil
		}
		for _, effect := range trace.Effects {
			if harm == nil && (harms(effect, own[effect.Workload], scenario) || in.costsMajority(ctx, s, effect, scenario)) {
				harm = &effect
			}
			if own[effect.Workload] && effect.Fewest < effect.Before && (fix.Price == nil || effect.Fewest < fix.Price.Fewest) {
				fix.Price = &effect
			}
		}
	}
	return true, harm
}

// costsMajority tells whether a StatefulSet loses its majority by the doing of a fix. One that does so in a roll
// without the fix, as for want of a budget, is no reason to withhold every way past the stall.
func (in *inquiry) costsMajority(ctx context.Context, s *Stall, e sim.Effect, scenario sim.Scenario) bool {
	if !e.LostMajority() || e.Excused || scenario.Pessimistic {
		return false
	}
	if s.exposed == nil {
		s.exposed = map[report.Object]bool{}
		for _, unfixed := range in.proofs(s, &Fix{}) {
			unfixed.Change = nil
			unfixed.StopAt = nil
			for _, effect := range in.world.Play(ctx, unfixed).Effects {
				s.exposed[effect.Workload] = s.exposed[effect.Workload] || effect.LostMajority()
			}
		}
	}
	return !s.exposed[e.Workload]
}

// proofs returns the scenarios in which a fix must work, beginning with the one that showed the stall.
func (in *inquiry) proofs(s *Stall, fix *Fix) []sim.Scenario {
	count := min(in.affords(partEffort)/4, maxProofs)
	// How many nodes are out together shows only in a whole roll.
	focused := count < fewProofs && s.showsInFocus && fix.Action != report.FewerNodes
	scenarios := []sim.Scenario{s.witness}
	for i := 1; i < max(count, fewProofs); i++ {
		scenarios = append(scenarios, in.variation(i))
	}
	for i := range scenarios {
		scenario := &scenarios[i]
		scenario.Change = &fix.Change
		scenario.First = slices.DeleteFunc(slices.Clone(fix.First), func(node *corev1.Node) bool {
			return !slices.Contains(in.part.Nodes, node)
		})
		scenario.MaxUnavailable = cmp.Or(fix.MaxUnavailable, scenario.MaxUnavailable)
		scenario.Notes = sim.NoteHarm
		scenario.Audit = true
		scenario.StopAt = func(seen sim.Sighting) bool { return in.part.Answers(seen.Pod) && in.disproves(s, fix, seen.Key) }
		if focused {
			scenario.Focus = s.Focus
		}
	}
	return scenarios
}

// disproves tells whether a roll that meets a stall shows that the fix for s is none.
func (in *inquiry) disproves(s *Stall, fix *Fix, met sim.StallKey) bool {
	known := in.byKey[met]
	if met == s.Key || known == nil || known.RivalOf != nil && *known.RivalOf == s.Key {
		return true
	}
	// There is one pace for the whole roll, so it must suit every pod that lacks room, unless it can't be slower.
	return fix.MaxUnavailable > 1 && known.NeedsRoom
}

// workloadsOf returns those that a stall is about.
func (in *inquiry) workloadsOf(s *Stall) map[report.Object]bool {
	own := map[report.Object]bool{*s.Pod.Workload: true}
	if closed, ok := s.Cause.(sim.ClosedBudget); ok {
		for _, member := range closed.Members {
			own[member.Workload] = true
		}
	}
	return own
}

// harms tells whether an effect of a roll rules out a fix. Own is set for a workload that the stall is about.
func harms(e sim.Effect, own bool, scenario sim.Scenario) bool {
	switch {
	case e.Operated:
		return false // Its operator's check judges what becomes of it.
	case own:
		// Another stall may hold these pods for now, but they fare no better once that is mended too.
		return e.Short() || e.LostVolume || e.LostUnclaimedData() || e.FailedJob || e.LostMajority() && !e.Excused
	case e.Excused:
		return false // It is held by another stall, which has its own finding.
	}
	// Any drain deletes another's bare pod, and bad luck with another's pods is not the doing of the fix.
	return !e.Bare && !scenario.Pessimistic && (e.Short() || e.LostVolume)
}
