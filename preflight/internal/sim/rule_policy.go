package sim

import "github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"

// EvictionDenied is an eviction that admission refuses, by one of the plugins' eviction rules.
type EvictionDenied struct{ Refusal *cause.Refusal }

// Kind implements cause.Cause.
func (EvictionDenied) Kind() cause.Kind { return "eviction-denied" }

type policyRule struct{}

func (policyRule) kinds() []cause.Kind { return []cause.Kind{EvictionDenied{}.Kind()} }

func (policyRule) holds(p *play, a *attempt) bool { return p.refusedBy(p.evictionRefusal(a.pod)) }

func (policyRule) identify(p *play, a *attempt) (StallKey, cause.Doubt) {
	return a.workloadKey(EvictionDenied{}.Kind()), cause.InWords(p.evictionRefusal(a.pod).Doubt)
}

func (policyRule) explain(p *play, a *attempt, _ *Diagnosis) cause.Cause {
	return EvictionDenied{Refusal: p.evictionRefusal(a.pod)}
}

func (w *World) evictionRefusal(q *pod) *cause.Refusal {
	for _, refuses := range w.plugins.Eviction {
		whole := q.source
		if whole == nil {
			whole = q.asPod()
		}
		if refusal := refuses(whole); refusal != nil {
			return refusal
		}
	}
	return nil
}
