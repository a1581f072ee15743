package sim

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// ValidationFails is a pod that is not Ready, under an upgrader that takes no further node until it is.
type ValidationFails struct{ Unready Chains }

// Kind implements cause.Cause.
func (ValidationFails) Kind() cause.Kind { return "validation-fails" }

type validationRule struct{}

func (validationRule) kinds() []cause.Kind { return []cause.Kind{ValidationFails{}.Kind()} }

func (validationRule) holds(_ *play, a *attempt) bool {
	q := a.pod
	return !q.ready && (q.phase == pending || q.phase == bound || q.phase == running)
}

func (validationRule) identify(_ *play, a *attempt) (StallKey, cause.Doubt) {
	key := a.workloadKey(ValidationFails{}.Kind())
	if a.pod.owner.kind == job {
		return key, cause.Doubt{Kind: cause.JobMayEnd}
	}
	return key, cause.Doubt{}
}

func (validationRule) explain(p *play, a *attempt, d *Diagnosis) cause.Cause {
	return ValidationFails{Unready: p.explainAll(d, nil, []*pod{a.pod})}
}

// validate notes the pods that fail the group's validation. That waits until no node is out.
func (p *play) validate(t *turn) {
	if t.group.Validates == nil || len(p.window) > 0 {
		return
	}
	for _, q := range p.validatedBy(t.group) {
		// A pod that is still settling does so only in the rolls of its own part.
		if q.ready || !slices.Contains(p.unsettled, q) || slices.Contains(p.Part.unsettled, q) {
			p.vet(t, q, validationRule{})
		}
	}
}

// validatedBy returns the pods that the group's validation looks at, less the Ready ones that never move.
func (w *World) validatedBy(group *upgrade.NodeGroup) []*pod {
	pods, known := w.validated[group.Upgrader.Name()]
	if known {
		return pods
	}
	for _, q := range w.pods {
		neverMoves := q.staysOnNode() && q.first.ready
		if q.source != nil && q.first.exists() && group.Validates(q.source) && !neverMoves {
			pods = append(pods, q)
		}
	}
	w.validated[group.Upgrader.Name()] = pods
	return pods
}
