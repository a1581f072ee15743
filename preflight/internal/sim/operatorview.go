package sim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// operatorView shows a play to the operator models.
type operatorView struct{ play *play }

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

func (v operatorView) Optimistic() bool { return v.play.optimistic() }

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
	if q.overQuota() != nil && !target.IgnoreQuota {
		return nil, &operator.Refusal{Quota: true}
	}
	objects := objection(q, target)
	accepts := func(node *placement.Node) bool {
		filter, _ := objects(node)
		return filter == placement.Fits
	}
	chooser := p.chooser
	chooser.Refuses = func(node *placement.Node) bool { return !accepts(node) }
	chooser.Protected = nil
	if node, _ := p.cluster.Schedule(&placement.Pod{Shape: q.Shape}, &chooser); node != nil {
		next := q.state
		next.node = node
		next.left = q.node
		p.set(q, next)
		return node.Object, nil
	}
	others := slices.DeleteFunc(slices.Clone(p.cluster.Reach(q.Shape)), func(node *placement.Node) bool {
		return !node.Present || node == q.node
	})
	refusal := &operator.Refusal{Target: target, ByTarget: len(others) > 0 && !slices.ContainsFunc(others, accepts)}
	if !refusal.ByTarget && p.mayScaleFor(q) {
		refusal.Doubt = p.scalingDoubt()
	}
	return nil, refusal
}

// objection says what rules a node out for a move, beside the scheduler's filters.
func objection(q *pod, target operator.Target) func(*placement.Node) (placement.Filter, string) {
	return func(node *placement.Node) (placement.Filter, string) {
		if node == q.node {
			return placement.OwnNode, ""
		}
		if target.Refuses == nil {
			return placement.Fits, ""
		}
		if why := target.Refuses(node.Object); why != "" {
			return placement.ByCaller, why
		}
		return placement.Fits, ""
	}
}
