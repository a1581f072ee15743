package sim

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// NodeUnreachable is a node whose kubelet can't confirm that a deleted pod has ended.
type NodeUnreachable struct{ For time.Duration }

// Kind implements cause.Cause.
func (NodeUnreachable) Kind() cause.Kind { return "node-unreachable" }

type unreachableRule struct{}

func (unreachableRule) kinds() []cause.Kind { return []cause.Kind{NodeUnreachable{}.Kind()} }

func (unreachableRule) holds(_ *play, a *attempt) bool {
	return a.pod.isOriginal() && a.pod.node.Unreachable
}

func (unreachableRule) identify(p *play, a *attempt) (StallKey, cause.Doubt) {
	node := a.turn.node.Object
	key := StallKey{Kind: NodeUnreachable{}.Kind(), Object: *views.Nodes.Ref(node)}
	if p.silentFor(node) < patience || a.turn.replaced {
		return key, cause.Doubt{Kind: cause.NodeMayReturn}
	}
	return key, cause.Doubt{}
}

func (unreachableRule) explain(p *play, a *attempt, _ *Diagnosis) cause.Cause {
	return NodeUnreachable{For: p.silentFor(a.turn.node.Object)}
}

func (w *World) silentFor(node *corev1.Node) time.Duration {
	return w.since(views.NodeCondition(node, corev1.NodeReady).LastTransitionTime.Time)
}
