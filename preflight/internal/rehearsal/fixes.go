package rehearsal

import (
	"cmp"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/operators"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// maxAlternatives bounds the sizes, or the nodes, that are tried for one kind of fix.
const maxAlternatives = 3

// Fix is a change to the cluster or to the roll.
type Fix struct {
	Action report.Action
	sim.Change
	// Replicas is what the stuck pod's workload is scaled to; Autoscaler is its HPA, where it has one.
	Replicas   int32
	Autoscaler *autoscalingv2.HorizontalPodAutoscaler
	// First are the nodes that go ahead of the others.
	First []*corev1.Node
	// MaxUnavailable is how many nodes are out at once.
	MaxUnavailable int
	// Price is the worst that its proofs did to a workload of the stall. It is nil if none lost a Ready pod.
	Price *sim.Effect
}

// candidates returns the kinds of fix, each with its alternatives, mildest first. Those that repair the cause come
// first, then those that change the roll, and a looser budget last.
func (in *inquiry) candidates(s *Stall) [][]Fix {
	var kinds [][]Fix
	budget := s.Budget()
	if s.NeedsRoom {
		kinds = append(kinds, in.uncordons(s), in.additions(s))
	}
	kinds = append(kinds, quotaRaises(s))
	// An operator would undo a change to what it manages.
	changeable := budget != nil && len(budget.OwnerReferences) == 0 && operators.Safeguard(budget) == ""
	if changeable && s.OnlyBudgetAtFault() {
		kinds = append(kinds, in.scalings(s))
	}
	if in.scope.DrainOnly == nil && !s.Inevitable && (budget != nil || s.NeedsRoom) {
		kinds = append(kinds, in.slowings(s), in.orders(s))
	}
	if changeable && !s.OnlyBudgetAtFault() {
		kinds = append(kinds, in.scalings(s))
	}
	if changeable {
		kinds = append(kinds, in.relaxations(s))
	}
	if s.AmongOthers && !in.isSmall() {
		// So many budgets stall that only a change to the whole roll is worth the effort of a proof.
		return [][]Fix{in.slowings(s)}
	}
	return kinds
}

// OnlyBudgetAtFault tells whether the stall is on a budget that would be closed even if all its pods were Ready.
func (s *Stall) OnlyBudgetAtFault() bool {
	closed, ok := s.Cause.(sim.ClosedBudget)
	return ok && closed.Fault != sim.PodsUnready
}

// quotaRaises makes room in the quota for one more of the pods that it refuses, or for a few.
func quotaRaises(s *Stall) (fixes []Fix) {
	var excess *sim.QuotaExcess
	switch c := s.Cause.(type) {
	case sim.OperatorHold:
		excess = c.Quota
	case sim.ClosedBudget:
		for _, link := range slices.Concat(c.Unready.Links...) {
			excess = cmp.Or(excess, link.Quota)
		}
	}
	if excess == nil || len(excess.Quota.OwnerReferences) > 0 {
		return nil
	}
	for _, pods := range []int64{1, 2, 4, 8} {
		change := sim.Change{Quota: excess.Quota, Resource: excess.Resource, Hard: excess.Used + pods*excess.Need}
		fixes = append(fixes, Fix{Action: report.RaiseQuota, Change: change})
	}
	return fixes
}

// slowings takes fewer and fewer nodes at once.
func (in *inquiry) slowings(s *Stall) (fixes []Fix) {
	group := in.hop.GroupOf(s.Node)
	if group.Managers {
		return nil
	}
	step := 2
	if !in.isSmall() {
		step = 4
	}
	for atOnce := min(group.MaxUnavailable, len(in.part.Nodes)); atOnce > 1; {
		atOnce = max(atOnce/step, 1)
		fixes = append(fixes, Fix{Action: report.FewerNodes, MaxUnavailable: atOnce})
	}
	return fixes
}

func (in *inquiry) uncordons(s *Stall) (fixes []Fix) {
	for node := range in.world.Reach(s.Pod.ID) {
		if in.world.Cordoned(node) && !in.hop.MidRoll(node) && node != s.Node && len(fixes) < maxAlternatives {
			fixes = append(fixes, Fix{Action: report.Uncordon, Change: sim.Change{Uncordon: node}})
		}
	}
	return fixes
}

// likeNodes returns the stall's own node, and a few others that its pod may use.
func (in *inquiry) likeNodes(s *Stall) []*corev1.Node {
	nodes := []*corev1.Node{s.Node}
	for node := range in.world.Reach(s.Pod.ID) {
		if len(nodes) == maxAlternatives {
			break
		}
		if node != s.Node {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (in *inquiry) additions(s *Stall) (fixes []Fix) {
	for _, node := range in.likeNodes(s) {
		if !views.IsManager(node) {
			fixes = append(fixes, Fix{Action: report.AddNode, Change: sim.Change{AddLike: node}})
		}
	}
	return fixes
}

func (in *inquiry) orders(s *Stall) (fixes []Fix) {
	if in.hop.GroupOf(s.Node).Order != upgrade.UsersOrder {
		return nil
	}
	nodes := in.likeNodes(s)
	for _, id := range s.Focus {
		node := in.world.NodeIfUnwell(id)
		if node != nil && !slices.Contains(nodes, node) && len(nodes) < 2*maxAlternatives {
			nodes = append(nodes, node)
		}
	}
	managers := slices.DeleteFunc(slices.Clone(in.hop.Nodes), func(node *corev1.Node) bool {
		return !views.IsManager(node)
	})
	for _, node := range nodes {
		if in.position[node] > len(managers) {
			fixes = append(fixes, Fix{Action: report.Reorder, First: append(slices.Clone(managers), node)})
		}
	}
	return fixes
}

func (in *inquiry) scalings(s *Stall) (fixes []Fix) {
	replicas, provable := in.world.Replicas(s.Pod.ID)
	hpa := AutoscalerOf(in.snapshot, *s.Pod.Workload)
	if hpa != nil && !CanPatch(hpa) {
		return nil
	}
	if !provable {
		return nil
	}
	s.ScalingRisk = in.world.ScalingRisk(s.Pod.ID)
	if s.ScalingRisk != (sim.ScalingRisk{}) {
		return nil
	}
	for more := int32(1); more <= maxAlternatives; more++ {
		change := sim.Change{ScaledPod: s.Pod.ID, MorePods: more}
		fixes = append(fixes, Fix{Action: report.Scale, Change: change, Replicas: replicas + more, Autoscaler: hpa})
	}
	return fixes
}

// CanPatch tells whether a change to an HPA can be made to last: in the HPA, or in the object that KEDA makes it from.
// Any other owner would undo it.
func CanPatch(hpa *autoscalingv2.HorizontalPodAutoscaler) bool {
	return len(hpa.OwnerReferences) == 0 || hpa.OwnerReferences[0].Kind == "ScaledObject"
}

// AutoscalerOf returns the HPA that sets a workload's replicas, or nil.
func AutoscalerOf(s *snapshot.Snapshot, workload report.Object) *autoscalingv2.HorizontalPodAutoscaler {
	for _, hpa := range views.HPAs.In(s, workload.Namespace) {
		if target := hpa.Spec.ScaleTargetRef; target.Kind == workload.Kind && target.Name == workload.Name {
			return hpa
		}
	}
	return nil
}

// relaxations loosens the budget step by step, from the state in the snapshot.
func (in *inquiry) relaxations(s *Stall) (fixes []Fix) {
	b := in.world.Budget(s.Budget())
	spec := b.Object.Spec
	add := func(spec policyv1.PodDisruptionBudgetSpec) {
		change := sim.Change{Budget: b.Object, BudgetSpec: &spec}
		fixes = append(fixes, Fix{Action: report.RelaxBudget, Change: change})
	}
	const policySince = 27
	if s.PodUnready && (!in.hop.Kubernetes.Known() || in.hop.Kubernetes.Minor >= policySince) {
		spec.UnhealthyPodEvictionPolicy = ptr.To(policyv1.AlwaysAllow)
		add(spec)
	}
	start := min(b.Desired, b.Scale)
	if b.Scale == 0 {
		start = b.Healthy
		if !b.NeedsScale && b.Desired > 0 {
			start = min(b.Desired, b.Healthy)
		}
	}
	for step, floor := int32(1), int32(1); floor > 0; step += (step + 1) / 2 {
		floor = max(start-step, 0)
		if b.Scale > 0 {
			spec.MinAvailable = nil
			spec.MaxUnavailable = ptr.To(intstr.FromInt32(b.Scale - floor))
			add(spec)
		} else {
			spec.MinAvailable = ptr.To(intstr.FromInt32(floor))
			spec.MaxUnavailable = nil
			add(spec)
		}
	}
	return fixes
}
