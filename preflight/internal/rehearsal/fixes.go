package rehearsal

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// maxAlternatives bounds the sizes, or the nodes, that are tried for one kind of fix.
const maxAlternatives = 3

// Fix is a change to the cluster or to the roll.
type Fix struct {
	Action report.Action
	sim.Change
	// Replicas is what the stuck pod's workload is scaled to.
	Replicas int32
	// AcceptsDowntime is set on a budget that lets every pod go at once.
	AcceptsDowntime bool
	// First are the nodes that go ahead of the others.
	First []*corev1.Node
}

// candidates returns the kinds of fix, best first, each with its alternatives, smallest first.
func (in *inquiry) candidates(s *Stall) [][]Fix {
	var uncordons, scales, relaxations, additions, orders []Fix
	if s.NeedsRoom {
		uncordons = in.uncordons(s)
		additions = in.additions(s)
	}
	// An operator would undo a change to what it manages.
	if budget := s.Budget(); budget != nil && len(budget.OwnerReferences) == 0 {
		scales = in.scalings(s)
		relaxations = in.relaxations(s)
	}
	if in.hop.NameOrder && in.scope.DrainOnly == nil && !s.Inevitable {
		orders = in.orders(s)
	}
	return [][]Fix{uncordons, scales, relaxations, additions, orders}
}

func (in *inquiry) uncordons(s *Stall) (fixes []Fix) {
	for node := range in.world.Reach(s.Pod.ID) {
		if in.world.Cordoned(node) && node != s.Node && len(fixes) < maxAlternatives {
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
	nodes := in.likeNodes(s)
	for _, id := range s.Focus {
		node := in.world.NodeIfUnwell(id)
		if node != nil && !slices.Contains(nodes, node) && len(nodes) < 2*maxAlternatives {
			nodes = append(nodes, node)
		}
	}
	managers := slices.DeleteFunc(slices.Clone(in.hop.Nodes), func(node *corev1.Node) bool { return !views.IsManager(node) })
	for _, node := range nodes {
		if in.position[node] > len(managers) {
			fixes = append(fixes, Fix{Action: report.Reorder, First: append(slices.Clone(managers), node)})
		}
	}
	return fixes
}

func (in *inquiry) scalings(s *Stall) (fixes []Fix) {
	replicas, provable := in.world.Replicas(s.Pod.ID)
	for more := int32(1); provable && more <= maxAlternatives; more++ {
		change := sim.Change{ScaledPod: s.Pod.ID, MorePods: more}
		fixes = append(fixes, Fix{Action: report.Scale, Change: change, Replicas: replicas + more})
	}
	return fixes
}

// relaxations loosens the budget step by step, from the state in the snapshot.
func (in *inquiry) relaxations(s *Stall) (fixes []Fix) {
	b := in.world.Budget(s.Budget())
	spec := b.Object.Spec
	add := func(spec policyv1.PodDisruptionBudgetSpec, acceptsDowntime bool) {
		change := sim.Change{Budget: b.Object, BudgetSpec: &spec}
		fixes = append(fixes, Fix{Action: report.RelaxBudget, Change: change, AcceptsDowntime: acceptsDowntime})
	}
	const policySince = 27
	if s.PodUnready && (!in.hop.Kubernetes.Known() || in.hop.Kubernetes.Minor >= policySince) {
		spec.UnhealthyPodEvictionPolicy = ptr.To(policyv1.AlwaysAllow)
		add(spec, false)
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
			add(spec, b.Scale-floor >= b.Selected)
		} else {
			spec.MinAvailable = ptr.To(intstr.FromInt32(floor))
			spec.MaxUnavailable = nil
			add(spec, floor == 0)
		}
	}
	return fixes
}
