package sim

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// WaitedFor is a pod that the upgrader doesn't evict, and that it waits for to end by itself.
type WaitedFor struct{ Exception *upgrade.Exception }

// Kind implements cause.Cause.
func (WaitedFor) Kind() cause.Kind { return "waited-for" }

type waitedRule struct{}

func (waitedRule) kinds() []cause.Kind { return []cause.Kind{WaitedFor{}.Kind()} }

func (waitedRule) holds(_ *play, a *attempt) bool {
	exception := a.turn.drain.ExceptionFor(a.pod.source)
	if a.pod.staysOnNode() && !a.turn.drain.NeedsOpenBudgets {
		return false // Only an upgrader that vets the whole node looks at these.
	}
	return exception != nil && exception.Reason != "" && a.pod.phase != terminating
}

func (waitedRule) identify(_ *play, a *attempt) (StallKey, cause.Doubt) {
	key := a.workloadKey(WaitedFor{}.Kind())
	policy := a.pod.source.Spec.RestartPolicy
	if a.pod.owner.kind == job || policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure {
		return key, cause.Doubt{Kind: cause.JobMayEnd}
	}
	return key, cause.InWords(a.turn.drain.ExceptionFor(a.pod.source).Doubt)
}

func (waitedRule) explain(_ *play, a *attempt, _ *Diagnosis) cause.Cause {
	return WaitedFor{Exception: a.turn.drain.ExceptionFor(a.pod.source)}
}
