package sim

import (
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// BudgetAtZero is a budget that would let a drain through, under an upgrader that begins none while it allows nothing.
type BudgetAtZero struct {
	Budget *policyv1.PodDisruptionBudget
	// Held is set where an operator opens it only once a drain has begun. DaemonSet is set where the pod is one that
	// other drains leave alone. Otherwise the pod is not Ready, and the Eviction API would let it go.
	Held, DaemonSet bool
}

// Kind implements cause.Cause.
func (BudgetAtZero) Kind() cause.Kind { return "budget-at-zero" }

type zeroBudgetRule struct{}

func (zeroBudgetRule) kinds() []cause.Kind { return []cause.Kind{BudgetAtZero{}.Kind()} }

func (zeroBudgetRule) holds(p *play, a *attempt) bool {
	q, drain := a.pod, &a.turn.drain
	if !drain.NeedsOpenBudgets || len(q.budgets) != 1 || q.owner.kind == static || q.phase == terminating ||
		drain.ExceptionFor(q.source) != nil {
		return false
	}
	b := q.budgets[0]
	switch {
	case b.held:
		return b.object.Status.DisruptionsAllowed == 0 && b.object.Status.ExpectedPods > 0
	case p.waived[b] || b.allowed() > 0 || len(p.window) > 0 && !b.closedAtFirst:
		return false
	case !q.ready && ptr.Deref(b.spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow:
		return false
	}
	// Otherwise budgetRule meets the same budget, and explains it better.
	return q.staysOnNode() || !slices.ContainsFunc(b.pods, func(other *pod) bool {
		return other.node != nil && other.phase == running && p.drains(other.node) && !b.admits(other)
	})
}

func (zeroBudgetRule) identify(_ *play, a *attempt) (StallKey, cause.Doubt) {
	return StallKey{Kind: BudgetAtZero{}.Kind(), Object: *views.Budgets.Ref(a.pod.budgets[0].object)}, cause.Doubt{}
}

func (zeroBudgetRule) explain(p *play, a *attempt, d *Diagnosis) cause.Cause {
	b := a.pod.budgets[0]
	if !b.held && !a.pod.ready {
		p.explainAll(d, a.pod, []*pod{a.pod}) // For its doubts: the pod may only be starting.
	}
	return BudgetAtZero{Budget: b.object, Held: b.held, DaemonSet: a.pod.staysOnNode()}
}
