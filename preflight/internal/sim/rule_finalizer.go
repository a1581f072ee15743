package sim

import "github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"

// Finalizer is a pod that will stay after its eviction until another controller lets it go.
type Finalizer struct{ Finalizers []string }

// Kind implements cause.Cause.
func (Finalizer) Kind() cause.Kind { return "finalizer" }

type finalizerRule struct{}

func (finalizerRule) kinds() []cause.Kind { return []cause.Kind{Finalizer{}.Kind()} }

func (finalizerRule) holds(_ *play, a *attempt) bool {
	q := a.pod
	return q.isOriginal() && q.claimedBy < 0 && len(q.source.Finalizers) > 0 && len(foreignFinalizers(q.source)) > 0
}

func (finalizerRule) identify(_ *play, a *attempt) (StallKey, cause.Doubt) {
	return a.workloadKey(Finalizer{}.Kind()), cause.Doubt{Kind: cause.FinalizerMayClear}
}

func (finalizerRule) explain(_ *play, a *attempt, _ *Diagnosis) cause.Cause {
	return Finalizer{Finalizers: foreignFinalizers(a.pod.source)}
}
