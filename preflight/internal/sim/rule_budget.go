package sim

import (
	"cmp"
	"slices"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// The kinds of ClosedBudget.
const (
	BudgetClosedAtFirst cause.Kind = "budget-closed-at-first" // It allows no eviction before the roll begins.
	BudgetClosedByRoll  cause.Kind = "budget-closed-by-roll"  // The roll spends it, and it never returns.
)

// BudgetFault says why a budget allows nothing.
type BudgetFault uint8

// The faults.
const (
	PodsUnready  BudgetFault = iota // It would open if its unready pods were Ready.
	NeedsAllPods                    // It would be closed even then.
	NoLimit                         // It sets neither minAvailable nor maxUnavailable.
	NoController                    // It counts against replicas, and its pods have no controller.
	NoScale                         // It counts against replicas, and a controller of its pods has none.
	StaleStatus                     // Its stored status refuses what its pods would allow.
)

// ClosedBudget is a PodDisruptionBudget that refuses an eviction, and won't open.
type ClosedBudget struct {
	Budget *policyv1.PodDisruptionBudget
	// AtFirst is set when it is closed in the snapshot already.
	AtFirst bool
	Fault   BudgetFault
	// Healthy, Expected and Desired are its controller's numbers. Expected is 0 where it can't compute them.
	Healthy, Expected, Desired int32
	// Missing counts the pods that don't count as healthy, and Unready explains them.
	Missing int32
	Unready Chains
	// Members are the workloads whose pods it selects, by kind and name.
	Members []Member
}

// Member is a workload under a budget.
type Member struct {
	Workload report.Object
	// Replicas is set where Scalable is.
	Scalable bool
	Replicas int32
	// BreaksBudget is set when the budget needs the workload's replicas, and it has none to read.
	BreaksBudget bool
}

// Kind implements cause.Cause.
func (c ClosedBudget) Kind() cause.Kind {
	if c.AtFirst {
		return BudgetClosedAtFirst
	}
	return BudgetClosedByRoll
}

type budgetRule struct{}

func (budgetRule) kinds() []cause.Kind { return []cause.Kind{BudgetClosedAtFirst, BudgetClosedByRoll} }

func (budgetRule) holds(p *play, a *attempt) bool {
	q := a.pod
	if q.phase != running || len(q.budgets) != 1 {
		return false
	}
	b := q.budgets[0]
	if b.held || p.waived[b] {
		return false
	}
	return !b.admits(q) || b.stale && !p.optimistic()
}

func (budgetRule) identify(_ *play, a *attempt) (StallKey, cause.Doubt) {
	q := a.pod
	b := q.budgets[0]
	key := StallKey{Kind: ClosedBudget{AtFirst: b.closedAtFirst}.Kind(), Object: *views.Budgets.Ref(b.object)}
	_, _, computable := b.numbers()
	switch {
	case b.short:
		return key, cause.Doubt{Kind: cause.BudgetPodsUnread}
	case computable && q.owner.kind == foreign && q.claimedBy < 0:
		return key, cause.Doubt{Kind: cause.UnknownController, About: q.owner.workload.ref.String()}
	}
	return key, cause.Doubt{}
}

func (budgetRule) explain(p *play, a *attempt, d *Diagnosis) cause.Cause {
	b := a.pod.budgets[0]
	if b.short {
		d.Unseen = append(d.Unseen, Unseen{View: views.Pods.View, Namespace: b.object.Namespace, Name: b.object.Name})
	}
	if a.pod.owner.kind == job {
		d.addDoubt(cause.Doubt{Kind: cause.JobMayEnd})
	}
	var missing []*pod
	for _, q := range b.pods {
		if q.phase == unused || q.surplus && !q.exists() {
			continue
		}
		d.Focus = append(d.Focus, PodID(q.ID))
		if !q.ready && !q.surplus || q.ready && !slices.Contains(q.budgets, b) {
			missing = append(missing, q)
		}
	}
	closed := ClosedBudget{
		Budget:  b.object,
		AtFirst: b.closedAtFirst,
		Fault:   b.fault(a.pod, int32(len(missing))),
		Healthy: b.healthy,
		Missing: int32(len(missing)),
		Members: b.listMembers(),
	}
	closed.Expected, closed.Desired, _ = b.numbers()
	d.Inevitable = d.Inevitable && b.closedAtFirst && closed.Fault != PodsUnready
	switch closed.Fault {
	case StaleStatus:
		d.addDoubt(cause.Doubt{Kind: cause.StatusMayCatchUp})
	case NoScale:
		if slices.ContainsFunc(closed.Members, func(m Member) bool { return m.Workload.Kind == "Job" }) {
			d.Inevitable = false
			d.addDoubt(cause.Doubt{Kind: cause.JobMayEnd})
		}
	case PodsUnready, NeedsAllPods:
		closed.Unready = p.explainAll(d, a.pod, missing)
	}
	return closed
}

// fault says why the budget refuses a pod, while some of its pods are missing.
func (b *budget) fault(refused *pod, missing int32) BudgetFault {
	expected, desired, computable := b.numbers()
	switch {
	case b.stale && b.admits(refused):
		return StaleStatus
	case !computable:
		return NoScale
	case expected == 0 && b.needsScale():
		return NoController
	case expected == 0:
		return NoLimit
	case missing == 0 || refused.ready && desired >= b.healthy+missing:
		return NeedsAllPods
	}
	return PodsUnready
}

func (b *budget) listMembers() []Member {
	var members []Member
	for member := range b.members {
		members = append(members, Member{
			Workload:     member.ref,
			Scalable:     member.scale == scalable,
			Replicas:     member.replicas,
			BreaksBudget: b.failsOn(member),
		})
	}
	slices.SortFunc(members, func(x, y Member) int {
		return cmp.Or(cmp.Compare(x.Workload.Kind, y.Workload.Kind), cmp.Compare(x.Workload.Name, y.Workload.Name))
	})
	return members
}
