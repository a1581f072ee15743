package rehearsal

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
)

// Outage is a step during which none of some pods is Ready.
type Outage struct {
	sim.Outage
	// Certain is set when every replay had such a step.
	Certain bool
}

// Outage returns the first step at which none of these pods, or of their replacements, is Ready, or nil. An
// eviction that a budget refuses is a stall, and no outage.
func (r *Rehearser) Outage(ctx context.Context, pods []*corev1.Pod) (*Outage, error) {
	var watched []sim.PodID
	for _, pod := range pods {
		if id, found := r.world.PodID(pod); found {
			watched = append(watched, id)
		}
	}
	if len(watched) == 0 {
		return nil, nil
	}
	in := r.outageInquiry(watched)
	var first *Outage
	always := true
	limit := r.world.Work() + partEffort/4
	for i := 0; i < 2*smallReplays && (i < 4 || r.world.Work() < limit); i++ {
		// The plausible rolls come first, and the others can only refute what those have found.
		if i >= smallReplays && first == nil || first != nil && !always {
			break
		}
		scenario := in.scope
		if i > 0 {
			scenario = in.variation(i)
		}
		scenario.AnyPlacement = i >= smallReplays
		outage := r.world.Play(ctx, scenario).Outage
		if outage == nil {
			always = false
		} else if first == nil {
			first = &Outage{Outage: *outage}
		}
	}
	if first != nil {
		first.Certain = always
	}
	return first, context.Cause(ctx)
}

// outageInquiry rolls the part that has the pods or, if that is large, only the turns that bear on them.
func (r *Rehearser) outageInquiry(watched []sim.PodID) *inquiry {
	const workPerPod, mostInFocus = 20, 24
	scope := sim.Scenario{Notes: sim.NoteHarm, Watch: watched}
	part := r.world.PartOf(watched...)
	if part == nil {
		part = r.world.Whole()
	}
	if part.Pods()*workPerPod > partEffort/4 {
		scope.Focus = watched[:min(len(watched), mostInFocus)]
	}
	return r.newInquiry(part, scope)
}
