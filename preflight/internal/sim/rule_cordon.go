package sim

import "github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"

// ToleratesCordon is a pod that lands on the node again, under a drain that goes on until the node is empty.
type ToleratesCordon struct{}

// Kind implements cause.Cause.
func (ToleratesCordon) Kind() cause.Kind { return "tolerates-cordon" }

type cordonRule struct{}

func (cordonRule) kinds() []cause.Kind { return []cause.Kind{ToleratesCordon{}.Kind()} }

func (cordonRule) holds(_ *play, a *attempt) bool {
	return a.turn.drained && a.turn.drain.Repeats && a.turn.lists(a.pod)
}

func (cordonRule) identify(_ *play, a *attempt) (StallKey, cause.Doubt) {
	return a.workloadKey(ToleratesCordon{}.Kind()), cause.Doubt{Kind: cause.DrainMayFinishFirst}
}

func (cordonRule) explain(*play, *attempt, *Diagnosis) cause.Cause { return ToleratesCordon{} }
