package rehearsal

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// operatorView shows a play to the operator models.
type operatorView struct{ play *play }

// podOf returns nil for a pod that is not the snapshot's.
func (w *world) podOf(source *corev1.Pod) *pod {
	i, found := slices.BinarySearchFunc(views.Pods.List(w.snapshot), source, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	if !found {
		return nil
	}
	return w.pods[i]
}

func (v operatorView) Nodes() []*corev1.Node {
	var nodes []*corev1.Node
	for _, node := range v.play.cluster.Nodes {
		if node.Present {
			nodes = append(nodes, node.Object)
		}
	}
	v.play.cluster.Work += int64(len(nodes))
	return nodes
}

func (v operatorView) Schedulable(name string) bool {
	node := v.play.cluster.Node(name)
	return node != nil && node.Present && !node.Cordoned && views.NodeReady(node.Object)
}

func (v operatorView) NodeOf(source *corev1.Pod) string {
	if q := v.play.podOf(source); q != nil && q.node != nil {
		return q.node.Object.Name
	}
	return ""
}

func (v operatorView) Ready(source *corev1.Pod) bool {
	q := v.play.podOf(source)
	return q != nil && q.ready
}

func (v operatorView) PodsOn(name string) []*corev1.Pod {
	var sources []*corev1.Pod
	if node := v.play.cluster.Node(name); node != nil {
		for _, q := range v.play.podsOn(node) {
			if q.source != nil {
				sources = append(sources, q.source)
			}
		}
	}
	return sources
}

func (v operatorView) Move(source *corev1.Pod, target operator.Target) (*corev1.Node, *operator.Refusal) {
	p := v.play
	q := p.podOf(source)
	if over := q.overQuota(); over != nil && !target.IgnoreQuota {
		return nil, &operator.Refusal{Quota: true, Explain: func() []string { return []string{over.String()} }}
	}
	why := func(node *placement.Node) string {
		switch {
		case node == q.node:
			return "where it runs now"
		case target.Refuses != nil:
			return target.Refuses(node.Object)
		}
		return ""
	}
	second := &placement.Pod{Shape: q.Shape}
	chooser := p.chooser
	chooser.Refuses, chooser.Protected = func(node *placement.Node) bool { return why(node) != "" }, nil
	if node, _ := p.cluster.Schedule(second, &chooser); node != nil {
		next := q.state
		next.node, next.left = node, q.node
		p.set(q, next)
		return node.Object, nil
	}
	others := slices.DeleteFunc(slices.Clone(p.cluster.Reach(second.Shape)), func(node *placement.Node) bool { return !node.Present || node == q.node })
	refusal := &operator.Refusal{
		ByTarget: len(others) > 0 && !slices.ContainsFunc(others, func(node *placement.Node) bool { return why(node) == "" }),
		Explain:  func() []string { return p.cluster.Explain(second, why) },
	}
	if !refusal.ByTarget && p.mayScaleFor(q) {
		refusal.Doubt = p.scalingDoubt()
	}
	return nil, refusal
}

func (w *world) scalingDoubt() string { return "whether " + w.autoscaler + " adds a node" }
