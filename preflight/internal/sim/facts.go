package sim

import (
	"iter"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// This file answers questions about the world as it is before any roll.

// PodID returns the name that rolls use for a pod of the snapshot. It is false for any other pod.
func (w *World) PodID(source *corev1.Pod) (PodID, bool) {
	q := w.podOf(source)
	if q == nil {
		return 0, false
	}
	return PodID(q.ID), true
}

// Usage returns what a node's pods request of it.
func (w *World) Usage(object *corev1.Node) (cpu, memory report.Usage) {
	node := w.nodeOf(object)
	cpu.Requested, cpu.Allocatable = node.CPU()
	memory.Requested, memory.Allocatable = node.Memory()
	return cpu, memory
}

// Cordoned tells whether a node is cordoned, by its spec or by the taint.
func (w *World) Cordoned(node *corev1.Node) bool { return w.nodeOf(node).CordonedAtFirst }

// HasGuardedPods tells whether a budget or an operator has a say in the drain of a node.
func (w *World) HasGuardedPods(node *corev1.Node) bool {
	return w.drains(w.nodeOf(node)) && slices.ContainsFunc(w.podsOn(w.nodeOf(node)), (*pod).isGuarded)
}

// isGuarded tells whether a budget or an operator has a say in the pod's eviction.
func (p *pod) isGuarded() bool {
	return !p.staysOnNode() && (p.variant != nil && len(p.budgets) > 0 || p.claimedBy >= 0)
}

// Reach yields the snapshot's nodes that a pod's selectors, tolerations and volumes allow.
func (w *World) Reach(id PodID) iter.Seq[*corev1.Node] {
	return func(yield func(*corev1.Node) bool) {
		for _, node := range w.cluster.Reach(w.variantAtFirst(w.pods[id]).Shape) {
			if !w.isCopy(node) && !yield(node.Object) {
				return
			}
		}
	}
}

// variantAtFirst returns what a pod is in the snapshot, or will be when it is made.
func (w *World) variantAtFirst(q *pod) *variant {
	if q.first.variant != nil {
		return q.first.variant
	}
	return w.replacement(q)
}

// NodeIfUnwell returns the node of a pod that is not doing well, and otherwise nil.
func (w *World) NodeIfUnwell(id PodID) *corev1.Node {
	q := w.pods[id]
	if q.condition == well || q.first.node == nil {
		return nil
	}
	return q.first.node.Object
}

// Replicas returns the replicas of a pod's workload. It is false where a roll can't prove what more of them would do.
func (w *World) Replicas(id PodID) (int32, bool) {
	q := w.pods[id]
	o, target := q.owner, q.owner.workload
	// More pods with claims need storage, or share it, in ways that we don't model.
	hasClaims := slices.ContainsFunc(w.variantAtFirst(q).Spec.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil
	})
	settled := o.template != nil && o.wanted == target.replicas
	return target.replicas, target.scale == scalable && !target.managed && settled && !hasClaims
}

// ScalingRisk is the harm that one more pod of a workload could do. The zero value is none.
type ScalingRisk struct {
	// Volume names one that the new pod would write to as well.
	Volume string
	// Recreate is set for a lone pod that is never meant to overlap with another; Database, for a lone database or cache.
	Recreate, Database bool
}

// ScalingRisk judges the workload of a pod for which Replicas is true.
func (w *World) ScalingRisk(id PodID) ScalingRisk {
	o := w.pods[id].owner
	spec, target := &o.template.Spec, o.workload
	for i := range spec.Volumes {
		if !bearsAnotherPod(spec, &spec.Volumes[i], target.readyAtFirst > 1) {
			return ScalingRisk{Volume: spec.Volumes[i].Name}
		}
	}
	if target.replicas > 1 {
		return ScalingRisk{}
	}
	deployment := views.Deployments.Get(w.snapshot, target.ref.Namespace, target.ref.Name)
	return ScalingRisk{
		Recreate: target.ref.Kind == "Deployment" && deployment != nil &&
			deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType,
		// A second pod of a lone database is another database, with half of the clients.
		Database: runsDatabase(spec) || runs(spec.Containers, cacheImage),
	}
}

// Budget is a PodDisruptionBudget's state before the roll.
type Budget struct {
	Object *policyv1.PodDisruptionBudget
	Pods   []PodID
	// Selected, Healthy and Desired are its controller's numbers.
	Selected, Healthy, Desired int32
	// Scale sums the replicas of its pods' controllers. It is 0 unless every pod has a controller with replicas.
	Scale int32
	// NeedsScale is set when its limit is counted against Scale.
	NeedsScale bool
	// Closed is set when it allows no eviction; Held, when an operator answers for it.
	Closed, Held bool
	// Drained is set when the upgrade evicts one of its pods.
	Drained bool
	// Controllers are the views in which the controllers of its pods are.
	Controllers []*snapshot.View
}

// Budgets yields every budget, in the snapshot's order.
func (w *World) Budgets() iter.Seq[Budget] {
	return func(yield func(Budget) bool) {
		for _, b := range w.budgets {
			if !yield(w.describeBudget(b)) {
				return
			}
		}
	}
}

// Budget returns the state of one of the snapshot's budgets.
func (w *World) Budget(object *policyv1.PodDisruptionBudget) Budget {
	return w.describeBudget(w.budgetOf(object))
}

func (w *World) describeBudget(b *budget) Budget {
	described := Budget{
		Object:     b.object,
		Selected:   b.selected,
		Healthy:    b.healthy,
		NeedsScale: b.needsScale(),
		Closed:     b.closedAtFirst,
		Held:       b.held,
		Drained:    slices.ContainsFunc(b.pods, w.evicts),
	}
	_, described.Desired, _ = b.numbers()
	has := func(kind ownerKind) bool {
		return slices.ContainsFunc(b.pods, func(q *pod) bool { return q.owner.kind == kind })
	}
	if !has(bare) {
		described.Scale, _ = b.scale()
	}
	if has(statefulSet) {
		described.Controllers = append(described.Controllers, views.StatefulSets.View)
	}
	if has(replicaSet) {
		described.Controllers = append(described.Controllers, views.ReplicaSets.View)
	}
	for _, q := range b.pods {
		described.Pods = append(described.Pods, PodID(q.ID))
	}
	return described
}

// evicts tells whether the upgrade evicts the pod from the node that it is on in the snapshot.
func (w *World) evicts(q *pod) bool {
	return q.first.holdsNode() && !q.staysOnNode() && w.drains(q.first.node)
}

// Eviction is a pod that the upgrade evicts, and that no operator looks after.
type Eviction struct {
	Pod      *corev1.Pod
	Node     *corev1.Node
	Workload *report.Object
	// Bare is set when it has no controller; Job, when that is a Job; Zonal, when a volume ties it to a zone.
	Bare, Job, Zonal bool
	// ToleratesCordon is set when its replacement may land on the node that is being drained.
	ToleratesCordon bool
}

// Evictions yields each such pod, in the snapshot's order.
func (w *World) Evictions() iter.Seq[Eviction] {
	return func(yield func(Eviction) bool) {
		for _, q := range w.pods {
			if q.source == nil || q.claimedBy >= 0 || q.phase == terminating || !w.evicts(q) {
				continue
			}
			evicted := Eviction{
				Pod:             q.source,
				Node:            q.node.Object,
				Workload:        &q.owner.workload.ref,
				Bare:            q.owner.kind == bare,
				Job:             q.owner.kind == job,
				Zonal:           q.TiedByVolume() && !w.cluster.Pinned(q.Shape),
				ToleratesCordon: q.owner.kind != bare && q.ToleratesCordon(),
			}
			if !yield(evicted) {
				return
			}
		}
	}
}
