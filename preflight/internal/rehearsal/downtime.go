package rehearsal

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// downtime returns the harm that every plausible roll does. Where there was no replay to compare, a gap counts
// only if the pods shared a node from the start, and not through a placement of ours.
func (in *inquiry) downtime() []sim.Downtime {
	all := slices.DeleteFunc(slices.Clone(in.likeliest.Downtime), func(d sim.Downtime) bool {
		return len(in.harms) < minReplays/2 && d.Harm == sim.Gap && !d.OnOneNode
	})
	for _, harms := range in.harms {
		inReplay := make(map[report.Object]*sim.Downtime, len(harms))
		for i := range harms {
			inReplay[harms[i].Workload] = &harms[i]
		}
		all = slices.DeleteFunc(all, func(d sim.Downtime) bool { return inReplay[d.Workload] == nil })
		for i := range all {
			if other := inReplay[all[i].Workload]; other.Harm < all[i].Harm {
				all[i].Harm = other.Harm
				all[i].Node = other.Node
			}
		}
	}
	return all
}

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
	var first *Outage
	always := true
	limit := r.world.Work() + replayEffort/4
	for i := 0; i < 2*minReplays && (i < 2 || r.world.Work() < limit); i++ {
		scenario := sim.Scenario{Notes: sim.NoteHarm, Watch: watched, AnyPlacement: i >= minReplays}
		if i > 0 {
			scenario.Seed = uint64(i + 1)
			scenario.AnyOrder = !r.hop.NameOrder && i%3 != 0
		}
		if scenario.AnyPlacement && first == nil || first != nil && !always {
			break
		}
		if r.isLarge() {
			scenario.Focus = watched[:min(len(watched), narrowReach)]
		}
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

// isLarge tells whether fewer than minReplays whole rolls can be afforded.
func (r *Rehearser) isLarge() bool {
	const workPerPod = 20
	return len(views.Pods.List(r.snapshot))*workPerPod > replayEffort/minReplays
}
