package sim

import "github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"

// Unmanaged is a pod without a controller, under a drain that is not forced.
type Unmanaged struct{}

// Kind implements cause.Cause.
func (Unmanaged) Kind() cause.Kind { return "unmanaged" }

type unmanagedRule struct{}

func (unmanagedRule) kinds() []cause.Kind { return []cause.Kind{Unmanaged{}.Kind()} }

func (unmanagedRule) holds(p *play, a *attempt) bool {
	return !a.turn.drain.Force && a.pod.owner.kind == bare && !a.pod.ended
}

func (unmanagedRule) identify(_ *play, a *attempt) (StallKey, cause.Doubt) {
	return a.workloadKey(Unmanaged{}.Kind()), cause.Doubt{}
}

func (unmanagedRule) explain(*play, *attempt, *Diagnosis) cause.Cause { return Unmanaged{} }
