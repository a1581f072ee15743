package impact

import (
	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Relabelling is a change that the hop makes to some nodes' labels or taints.
type Relabelling struct {
	Row *releases.NodeLabel
	// Before has the nodes that it changes, and after the same nodes as it leaves them.
	Before []*corev1.Node
	after  []*corev1.Node
	others []*corev1.Node
}

// Relabellings returns the changes of this hop.
func (u *Upgrade) Relabellings() []*Relabelling {
	var all []*Relabelling
	for i := range u.Data.NodeLabels {
		change := &Relabelling{Row: &u.Data.NodeLabels[i]}
		if !change.Row.Platforms.Has(u.Hop.Name) || !u.Reaches(change.Row.Minor) {
			continue
		}
		for _, node := range views.Nodes.List(u.Snapshot) {
			if changed := change.Row.Apply(node); changed != nil {
				change.Before = append(change.Before, node)
				change.after = append(change.after, changed)
			} else {
				change.others = append(change.others, node)
			}
		}
		if len(change.Before) > 0 {
			all = append(all, change)
		}
	}
	return all
}

// Certain tells whether every one of its nodes is changed in this hop, and not only once it is replaced.
func (r *Relabelling) Certain(hop *upgrade.Hop) bool {
	for _, node := range r.Before {
		if r.Row.NewNodesOnly && !hop.Removes(node) {
			return false
		}
	}
	return true
}

// Excludes tells whether a changed node that would take such a pod no longer will.
func (r *Relabelling) Excludes(spec *corev1.PodSpec) bool {
	takes := taker(spec)
	for i, node := range r.Before {
		if takes(node) && !takes(r.after[i]) {
			return true
		}
	}
	return false
}

// Strands tells whether the change leaves no node at all for such a pod.
func (r *Relabelling) Strands(spec *corev1.PodSpec) bool {
	if !r.Excludes(spec) {
		return false
	}
	takes := taker(spec)
	for _, nodes := range [][]*corev1.Node{r.after, r.others} {
		for _, node := range nodes {
			if takes(node) {
				return false
			}
		}
	}
	return true
}

// taker returns whether a node's labels and lasting taints let it take such a pod.
func taker(spec *corev1.PodSpec) func(*corev1.Node) bool {
	affinity := nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity)
	lasting := func(taint *corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && taint.Key != corev1.TaintNodeUnschedulable
	}
	return func(node *corev1.Node) bool {
		selected, _ := affinity.Match(node) // An invalid term selects nothing.
		_, repelled := corev1helpers.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints,
			spec.Tolerations, lasting, true)
		return selected && !repelled
	}
}
