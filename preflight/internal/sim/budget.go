package sim

import (
	"cmp"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/eviction"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// budget is a PodDisruptionBudget, with the numbers that its controller would compute now.
type budget struct {
	object *policyv1.PodDisruptionBudget
	// spec differs from the object's while a remedy is tried.
	spec *policyv1.PodDisruptionBudgetSpec
	// pods are those that it selects at first, and those that are still to be made.
	pods              []*pod
	selected, healthy int32
	members           map[*workload]int32
	// held is set when an operator model answers for it.
	held bool

	// What its stored status says of owners that were not read: that they have no scale, or by how much we misjudge it.
	unknownFails bool
	scaleError   int32
	// short is set when its stored status counts pods that are not in the snapshot.
	short         bool
	closedAtFirst bool
	// stale is set when its stored status, which is all that the API server reads, refuses what its pods would allow.
	stale bool
}

func (w *World) readBudgets() {
	for _, object := range views.Budgets.List(w.snapshot) {
		b := &budget{object: object, spec: &object.Spec, members: map[*workload]int32{}}
		for _, o := range w.plugins.Operators {
			b.held = b.held || o.Holds(object)
		}
		w.budgets = append(w.budgets, b)
		// The API server skips a budget whose selector doesn't parse.
		if selector, err := metav1.LabelSelectorAsSelector(object.Spec.Selector); err == nil {
			w.selecting.Add(object.Namespace, selector, b)
		}
	}
}

// budgetOf returns nil for a budget that is not the snapshot's, and for nil.
func (w *World) budgetOf(object *policyv1.PodDisruptionBudget) *budget {
	if object == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(w.budgets, object, func(b *budget, want *policyv1.PodDisruptionBudget) int {
		return cmp.Or(cmp.Compare(b.object.Namespace, want.Namespace), cmp.Compare(b.object.Name, want.Name))
	})
	if !found {
		return nil
	}
	return w.budgets[i]
}

func (b *budget) countMember(p *pod, delta int32) {
	b.selected += delta
	b.members[p.owner.workload] += delta
	if b.members[p.owner.workload] == 0 {
		delete(b.members, p.owner.workload)
	}
}

// reconcile takes from the stored status what the snapshot's other objects don't tell.
func (w *World) reconcile(b *budget) {
	status := &b.object.Status
	guessed := false
	for member := range b.members {
		guessed = guessed || member.scale == scaleUnknown
	}
	if scale, computable := b.scale(); guessed && computable && b.needsScale() {
		condition := meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition)
		switch {
		case condition != nil && condition.Reason == policyv1.SyncFailedReason:
			b.unknownFails = true
		case status.ExpectedPods > 0:
			b.scaleError = status.ExpectedPods - scale
		default:
			// A budget that was never computed keeps an empty status. One from a manifest has no generation.
			b.unknownFails = b.object.Generation > 0
		}
	}
	inSnapshot := int32(0)
	for _, p := range b.pods {
		if p.source != nil {
			inSnapshot++
		}
	}
	b.short = status.CurrentHealthy > inSnapshot || !views.Pods.CompleteIn(w.snapshot, b.object.Namespace)
	closed := status.DisruptionsAllowed == 0 && status.ExpectedPods > 0 && len(status.DisruptedPods) == 0
	b.stale = b.allowed() > 0 && (closed || status.ObservedGeneration < b.object.Generation)
	b.closedAtFirst = b.allowed() == 0 || b.stale
}

func (b *budget) needsScale() bool { return eviction.NeedsScale(b.spec) }

func (b *budget) failsOn(member *workload) bool {
	return member.scale == unscalable || member.scale == scaleUnknown && b.unknownFails
}

// scale sums the replicas of the selected pods' controllers. It is false if one of them has none to read.
func (b *budget) scale() (int32, bool) {
	sum := b.scaleError
	for member := range b.members {
		if b.failsOn(member) {
			return 0, false
		}
		sum += member.replicas
	}
	return max(sum, 0), true
}

// numbers returns expectedPods and desiredHealthy. It is false where the controller fails to compute them.
func (b *budget) numbers() (expected, desired int32, computable bool) {
	if !b.needsScale() {
		if b.spec.MinAvailable == nil {
			return 0, 0, true
		}
		return b.selected, b.spec.MinAvailable.IntVal, true
	}
	expected, computable = b.scale()
	if !computable {
		return 0, b.object.Status.DesiredHealthy, false
	}
	if b.spec.MaxUnavailable != nil {
		limit, err := intstr.GetScaledValueFromIntOrPercent(b.spec.MaxUnavailable, int(expected), true)
		return expected, max(expected-int32(limit), 0), err == nil
	}
	limit, err := intstr.GetScaledValueFromIntOrPercent(b.spec.MinAvailable, int(expected), true)
	return expected, int32(limit), err == nil
}

func (b *budget) counts() eviction.Counts {
	expected, desired, computable := b.numbers()
	counts := eviction.Counts{Healthy: b.healthy, Desired: desired}
	if computable && expected > 0 {
		counts.Allowed = max(b.healthy-desired, 0)
	}
	return counts
}

func (b *budget) allowed() int32 { return b.counts().Allowed }

// admits applies the Eviction API's rules to a running pod that this budget alone selects.
func (b *budget) admits(p *pod) bool { return eviction.Admits(b.spec, b.counts(), p.ready) }
