package rehearsal

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// candidates returns the kinds of fix, best first, each with its alternatives, smallest first.
func (in *inquiry) candidates(s *Stall) [][]*fix {
	var uncordons, scales, relaxations, additions, orders []*fix
	if s.roomy {
		uncordons, additions = in.uncordons(s), in.additions(s)
	}
	// An operator would undo a change to what it manages.
	if s.budget != nil && len(s.budget.object.OwnerReferences) == 0 {
		scales, relaxations = scalings(s), in.relaxations(s)
	}
	if in.hop.NameOrder && in.only == nil && !s.inevitable {
		orders = in.orders(s)
	}
	return [][]*fix{uncordons, scales, relaxations, additions, orders}
}

func (in *inquiry) uncordons(s *Stall) (fixes []*fix) {
	for _, node := range in.cluster.Reach(s.pod.Shape) {
		if node.CordonedAtFirst && node != s.node && len(fixes) < maxAlternatives {
			fixes = append(fixes, &fix{uncordon: node, Fix: report.Fix{
				Action: report.Uncordon, Text: "Uncordon " + node.Object.Name + ".", Object: views.Nodes.Ref(node.Object),
				Patch: `{"spec":{"unschedulable":false}}`, Command: words.Command("kubectl", "uncordon", "node/"+node.Object.Name),
			}})
		}
	}
	return fixes
}

// likeNodes returns the stall's own node, and a few others that its pod may use.
func (in *inquiry) likeNodes(s *Stall) []*placement.Node {
	nodes := []*placement.Node{s.node}
	for _, node := range in.cluster.Reach(s.pod.Shape) {
		if node != s.node && !in.isCopy(node) && len(nodes) < maxAlternatives {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (in *inquiry) additions(s *Stall) (fixes []*fix) {
	for _, node := range in.likeNodes(s) {
		if !views.IsManager(node.Object) {
			fixes = append(fixes, &fix{copied: node, Fix: report.Fix{
				Action: report.AddNode, Text: "Add a node like " + node.Object.Name + ".", Object: views.Nodes.Ref(node.Object),
			}})
		}
	}
	return fixes
}

func (in *inquiry) orders(s *Stall) (fixes []*fix) {
	nodes, managers := in.likeNodes(s), in.order[:in.managers]
	for _, q := range s.focus {
		if q.condition != well && q.first.node != nil && !slices.Contains(nodes, q.first.node) && len(nodes) < 2*maxAlternatives {
			nodes = append(nodes, q.first.node)
		}
	}
	for _, node := range nodes {
		if slices.Index(in.order, node) <= len(managers) {
			continue
		}
		f := &fix{first: append(slices.Clone(managers), node)}
		f.Action, f.Text = report.Reorder, "Upgrade "+node.Object.Name+" before the other workers."
		for _, each := range f.first {
			f.Nodes = append(f.Nodes, each.Object.Name)
		}
		fixes = append(fixes, f)
	}
	return fixes
}

func scalings(s *Stall) (fixes []*fix) {
	o, target := s.pod.owner, s.pod.owner.workload
	// More pods with volumes need storage, or share it, in ways that the rehearsal can't prove.
	if target.scale != scalable || target.managed || o.template == nil || o.wanted != target.replicas || s.pod.hasClaims() {
		return nil
	}
	for more := int32(1); more <= maxAlternatives; more++ {
		replicas := target.replicas + more
		fixes = append(fixes, &fix{scaled: o, more: more, Fix: report.Fix{
			Action: report.Scale, Text: fmt.Sprintf("Scale %s to %d replicas.", target.ref, replicas), Object: &target.ref,
			Patch: fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas),
			Command: words.Command("kubectl", "-n", target.ref.Namespace, "scale", strings.ToLower(target.ref.Kind)+"/"+target.ref.Name,
				fmt.Sprintf("--replicas=%d", replicas)),
		}})
	}
	return fixes
}

func (q *pod) hasClaims() bool {
	return slices.ContainsFunc(q.Shape.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
}

// relaxations loosens the budget step by step, from the state in the snapshot.
func (in *inquiry) relaxations(s *Stall) (fixes []*fix) {
	b := s.budget
	const policySince = 27
	evictsUnready := s.unready && (!in.hop.Kubernetes.Known() || in.hop.Kubernetes.Minor >= policySince)
	if evictsUnready {
		fixes = append(fixes, relaxation(b, "", 0, true))
	}
	scale, computable := b.scale()
	_, desired, _ := b.numbers()
	byScale := computable && scale > 0 && !slices.ContainsFunc(b.pods, func(q *pod) bool { return q.owner.kind == bare })
	start := min(desired, scale)
	if !byScale && (b.needsScale() || desired == 0) {
		start = b.healthy
	} else if !byScale {
		start = min(desired, b.healthy)
	}
	for step, floor := int32(1), int32(1); floor > 0; step += (step + 1) / 2 {
		if floor = max(start-step, 0); byScale {
			fixes = append(fixes, relaxation(b, "maxUnavailable", scale-floor, evictsUnready))
		} else {
			fixes = append(fixes, relaxation(b, "minAvailable", floor, evictsUnready))
		}
	}
	return fixes
}

// relaxation sets one of the two limits, if field names it, and lets unready pods go if asked.
func relaxation(b *budget, field string, value int32, evictsUnready bool) *fix {
	spec := b.object.Spec
	var changes, patch []string
	if field != "" {
		limit, other := ptr.To(intstr.FromInt32(value)), "minAvailable"
		if spec.MinAvailable, spec.MaxUnavailable = nil, limit; field == other {
			spec.MinAvailable, spec.MaxUnavailable, other = limit, nil, "maxUnavailable"
		}
		changes, patch = []string{fmt.Sprintf("%s to %d", field, value)}, []string{fmt.Sprintf(`%q:%d,%q:null`, field, value, other)}
	}
	if evictsUnready {
		spec.UnhealthyPodEvictionPolicy = ptr.To(policyv1.AlwaysAllow)
		changes, patch = append(changes, "unhealthyPodEvictionPolicy to AlwaysAllow"), append(patch, `"unhealthyPodEvictionPolicy":"AlwaysAllow"`)
	}
	f := &fix{budget: b, spec: &spec}
	f.Action, f.Object, f.Patch = report.RelaxBudget, views.Budgets.Ref(b.object), `{"spec":{`+strings.Join(patch, ",")+`}}`
	f.Text = fmt.Sprintf("Set the budget's %s.", words.List(changes))
	if field == "minAvailable" && value == 0 || field == "maxUnavailable" && value >= b.selected {
		f.Text = fmt.Sprintf("Set the budget's %s, which accepts downtime.", words.List(changes))
	}
	f.Command = words.Command("kubectl", "-n", b.object.Namespace, "patch", "poddisruptionbudget/"+b.object.Name, "--type=merge", "-p", f.Patch)
	return f
}
