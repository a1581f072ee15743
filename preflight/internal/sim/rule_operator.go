package sim

import (
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// OperatorHold is a pod that its operator doesn't let go.
type OperatorHold struct {
	// Hold is in the operator's own words.
	Hold *operator.Hold
	// Quota or Rejections says why the pod could not be moved, where the operator tried that.
	Quota      *QuotaExcess
	Rejections []placement.Rejection
	// Unready explains the pods that the operator waits for.
	Unready Chains
}

// Kind implements cause.Cause.
func (h OperatorHold) Kind() cause.Kind { return h.Hold.Kind }

type operatorRule struct{}

func (operatorRule) kinds() []cause.Kind { return operator.Kinds() }

func (operatorRule) holds(p *play, a *attempt) bool {
	if a.pod.claimedBy < 0 {
		return false
	}
	a.answer = p.operators[a.pod.claimedBy].Release(a.pod.source, a.turn.node.Object)
	if a.answer.Hold == nil {
		return false
	}
	// Putting a hold into words costs about as much as moving two pods.
	const workPerHold = 40
	p.cluster.Work += int64(workPerHold * (1 + len(a.answer.More)))
	return true
}

func (operatorRule) identify(_ *play, a *attempt) (StallKey, cause.Doubt) {
	hold := a.answer.Hold
	key := StallKey{Kind: hold.Kind, Object: ptr.Deref(hold.Object, report.Object{}), Subject: hold.Reason}
	if hold.Doubt == "" && hold.Refusal != nil {
		return key, hold.Refusal.Doubt
	}
	return key, cause.InWords(hold.Doubt)
}

func (operatorRule) explain(p *play, a *attempt, d *Diagnosis) cause.Cause {
	held := OperatorHold{Hold: a.answer.Hold}
	d.Inevitable = false
	refusal := held.Hold.Refusal
	switch {
	case refusal == nil:
	case refusal.Quota:
		held.Quota = a.pod.overQuota().excess()
	default:
		d.NeedsRoom = !refusal.ByTarget
		held.Rejections = p.cluster.Explain(&placement.Pod{Shape: a.pod.Shape}, objection(a.pod, refusal.Target))
	}
	var waited []*pod
	for _, source := range held.Hold.WaitsFor {
		if q := p.podOf(source); q != nil {
			waited = append(waited, q)
			d.Focus = append(d.Focus, PodID(q.ID))
		}
	}
	held.Unready = p.explainAll(d, a.pod, waited)
	return held
}
