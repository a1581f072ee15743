package sim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

// Change is made to the cluster before a roll begins. Any of its parts may be set.
type Change struct {
	// Budget gets the spec BudgetSpec.
	Budget     *policyv1.PodDisruptionBudget
	BudgetSpec *policyv1.PodDisruptionBudgetSpec
	// MorePods, where it is not zero, is added to the replicas of the controller of ScaledPod.
	ScaledPod PodID
	MorePods  int32
	// Quota gets the limit Hard, in thousandths, for Resource.
	Quota    *corev1.ResourceQuota
	Resource corev1.ResourceName
	Hard     int64
	Uncordon *corev1.Node
	// AddLike gets a copy.
	AddLike *corev1.Node
}

// applyChange returns what undoes the changes that World.restore doesn't.
func (p *play) applyChange() (undo func()) {
	change := p.Change
	if change == nil {
		return func() {}
	}
	b := p.budgetOf(change.Budget)
	if b != nil {
		b.spec = change.BudgetSpec
	}
	if change.MorePods > 0 {
		p.scaleUp(p.pods[change.ScaledPod].owner, change.MorePods)
	}
	if change.Uncordon != nil {
		p.setNode(p.nodeOf(change.Uncordon), true, false)
	}
	if change.AddLike != nil {
		p.join(p.copyOf(p.nodeOf(change.AddLike), addition))
	}
	restoreQuota := p.raiseQuota(change)
	return func() {
		restoreQuota()
		if b != nil {
			b.spec = &b.object.Spec
		}
		if change.MorePods > 0 {
			p.pods[change.ScaledPod].owner.workload.replicas -= change.MorePods
		}
	}
}

func (w *World) raiseQuota(change *Change) (undo func()) {
	if change.Quota == nil {
		return func() {}
	}
	raised := w.limits[limitKey{change.Quota, change.Resource}]
	before := raised.hard
	raised.hard = change.Hard
	return func() { raised.hard = before }
}

func (p *play) scaleUp(o *owner, more int32) {
	for int32(len(o.spares)) < more {
		ordinal := o.firstOrdinal() + o.wanted + int32(len(o.spares))
		o.spares = append(o.spares, p.addUnmade(o, ordinal, unused))
	}
	for _, spare := range o.spares[:more] {
		p.set(spare, state{phase: owed})
		p.owed = append(p.owed, spare)
		if p.focus != nil {
			p.focus = append(p.focus, spare)
		}
	}
	o.workload.replicas += more
}

// scales tells whether the change sets a workload's replicas, and so the minimum of its HPA.
func (p *play) scales(target *workload) bool {
	return p.Change != nil && p.Change.MorePods > 0 && p.pods[p.Change.ScaledPod].owner.workload == target
}

// noteOusted is called when a pod preempts another. Before the roll, that is the change's doing unless the pod was
// about to do so in the snapshot.
func (p *play) noteOusted(by, victim *pod) {
	addsPodsOrRoom := p.Change != nil && p.Change.Budget == nil
	if addsPodsOrRoom && p.blamed == nil && victim.ready && (by.fresh || by.fitsNowhereAtFirst) {
		p.ousted = append(p.ousted, victim)
	}
}

// changeHasTaken tells whether the pods that the change adds, and those that they preempt, are Ready before the roll
// begins. Otherwise it would help only by winning a race for room or quota, or at another workload's cost.
func (p *play) changeHasTaken() bool {
	var added []*pod
	if p.Change != nil && p.Change.MorePods > 0 {
		added = p.pods[p.Change.ScaledPod].owner.spares[:p.Change.MorePods]
	}
	return !slices.ContainsFunc(slices.Concat(added, p.ousted), func(q *pod) bool { return !q.ready })
}
