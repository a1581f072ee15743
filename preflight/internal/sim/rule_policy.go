package sim

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
)

// EvictionDenied is a pod whose eviction, or whose removal after it, an admission policy denies.
type EvictionDenied struct{ Refusal *admission.Refusal }

// Kind implements cause.Cause.
func (EvictionDenied) Kind() cause.Kind { return "eviction-denied" }

type policyRule struct{}

func (policyRule) kinds() []cause.Kind { return []cause.Kind{EvictionDenied{}.Kind()} }

func (policyRule) holds(p *play, a *attempt) bool { return p.evictionVerdict(a.pod).Refusal != nil }

func (policyRule) identify(_ *play, a *attempt) (StallKey, cause.Doubt) {
	return a.workloadKey(EvictionDenied{}.Kind()), cause.Doubt{}
}

func (policyRule) explain(p *play, a *attempt, _ *Diagnosis) cause.Cause {
	return EvictionDenied{Refusal: p.evictionVerdict(a.pod).Refusal}
}

// evictionVerdict takes a replacement to fare as the pod before it would.
func (w *World) evictionVerdict(q *pod) admission.Verdict {
	if w.evictions == nil || q.source == nil {
		return admission.Verdict{}
	}
	verdict, known := w.evictions[q]
	if !known {
		verdict = w.admission.Evict(q.source)
		w.evictions[q] = verdict
	}
	return verdict
}
