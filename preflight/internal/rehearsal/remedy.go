package rehearsal

import (
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// The bounds on proving remedies.
const (
	maxProofs     = 48
	focusedProofs = 3
	proofEffort   = 2_000_000
	// maxAlternatives bounds the sizes, or the nodes, that are tried for one kind of fix.
	maxAlternatives = 3
)

// fix is a change that a play makes before it starts. One of its parts is set.
type fix struct {
	report.Fix
	budget *budget
	spec   *policyv1.PodDisruptionBudgetSpec
	// scaled gets more pods.
	scaled   *owner
	more     int32
	uncordon *placement.Node
	copied   *placement.Node
	first    []*placement.Node
}

// apply returns what undoes the changes that world.restore doesn't.
func (f *fix) apply(p *play) (undo func()) {
	switch {
	case f.budget != nil:
		f.budget.spec = f.spec
		return func() { f.budget.spec = &f.budget.object.Spec }
	case f.scaled != nil:
		o := f.scaled
		for int32(len(o.spares)) < f.more {
			o.spares = append(o.spares, p.addUnmade(o, o.firstOrdinal()+o.wanted+int32(len(o.spares)), unused))
		}
		for _, spare := range o.spares[:f.more] {
			p.set(spare, state{phase: owed})
			if p.owed = append(p.owed, spare); p.focus != nil {
				p.focus = append(slices.Clip(p.focus), spare)
			}
		}
		o.workload.replicas += f.more
		return func() { o.workload.replicas -= f.more }
	case f.uncordon != nil:
		p.setNode(f.uncordon, true, false)
	case f.copied != nil:
		p.join(p.copyOf(f.copied, addition))
	}
	return func() {}
}

// hasTaken tells whether the pods that the fix adds are Ready before the roll begins. Any that are not would help only
// by winning a race for room or quota.
func (f *fix) hasTaken() bool {
	return f.scaled == nil || !slices.ContainsFunc(f.scaled.spares[:f.more], func(q *pod) bool { return !q.ready })
}

// prescribe gives the stalls the fixes after which they are gone, blockers first, for as long as the effort lasts.
func (in *inquiry) prescribe() {
	limit := in.cluster.Work + proofEffort
	for _, certain := range []bool{true, false} {
		for _, s := range in.stalls {
			if s.Certain != certain || s.budget == nil && !s.roomy {
				continue
			}
			for _, alternatives := range in.candidates(s) {
				if i := slices.IndexFunc(alternatives, func(f *fix) bool { return in.cluster.Work < limit && in.proves(s, f) }); i >= 0 {
					s.remedy.Fixes = append(s.remedy.Fixes, alternatives[i].Fix)
				}
			}
			s.phraseRemedy()
		}
	}
}

// proves tells whether every replay with the fix is free of the stall, and of any stall that was not seen before.
func (in *inquiry) proves(s *Stall, f *fix) bool {
	whole, proofs := in.affordable >= minReplays, focusedProofs
	if whole {
		proofs = min(in.affordable/4, maxProofs)
	}
	for i := range proofs {
		variation := in.variation(i)
		if i == 0 {
			variation = s.witness
		}
		if variation.fix = f; !whole {
			variation.focus = s.focus
		}
		if p := in.newPlay(variation).run(); p.futile || slices.ContainsFunc(p.sightings, func(seen sighting) bool {
			return seen.key == s.key || in.counts[seen.key] == nil
		}) {
			return false
		}
	}
	return true
}

// phraseRemedy puts the best fix in the remedy's text, with those that have no command to be listed by.
func (s *Stall) phraseRemedy() {
	if len(s.remedy.Fixes) == 0 {
		return
	}
	best := s.remedy.Fixes[0]
	proved := strings.TrimSuffix(best.Text, ".")
	for _, f := range s.remedy.Fixes[1:] {
		if f.Command == "" {
			proved += "; or " + lowerFirst(strings.TrimSuffix(f.Text, "."))
		}
	}
	// Where the budget is only the victim, what to do about the cause still comes first.
	if s.Reason == "never-opens" || s.Reason == "no-room" {
		s.remedy.Text = proved + "."
	} else {
		s.remedy.Text += " Or " + lowerFirst(proved) + "."
	}
	if best.Command != "" {
		s.remedy.Commands = []string{best.Command}
	}
}

func lowerFirst(text string) string { return strings.ToLower(text[:1]) + text[1:] }
