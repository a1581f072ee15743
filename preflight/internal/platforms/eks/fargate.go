package eks

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

const computeType = "eks.amazonaws.com/compute-type"

// fargate gives each pod a node of its own, which gets the control plane's version when the pod is made anew.
type fargate struct{}

func (fargate) Name() string { return "fargate" }

func (fargate) Title() string { return "Fargate" }

func (fargate) Views() []*snapshot.View { return nil }

func (fargate) Setting(*upgrade.NodeGroup, int) string { return "" }

func (fargate) Recognise(*snapshot.Snapshot) func(*corev1.Node) string {
	return func(node *corev1.Node) string {
		if isFargate(node) {
			return "the nodes are marked " + computeType + "=fargate"
		}
		return ""
	}
}

func isFargate(node *corev1.Node) bool {
	return node.Labels[computeType] == "fargate" || slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == computeType && taint.Value == "fargate"
	})
}

func (fargate) Groups(_ *snapshot.Snapshot, _ *upgrade.Hop, nodes []*corev1.Node) []*upgrade.NodeGroup {
	drain := upgrade.ForcedDrain(0)
	drain.Doubt = "how you restart the pods of Fargate: an eviction asks their budget, and kubectl rollout restart doesn't"
	return []*upgrade.NodeGroup{{
		Name: "fargate", Nodes: nodes,
		Roll:  upgrade.Roll{Strategy: upgrade.Surge, OnDemand: true, Drain: drain},
		Notes: []string{"nothing restarts these pods for you; each is taken to be evicted, and to get a new node of its own"},
	}}
}

// Supplies implements upgrade.Supplier. A profile picks its pods at admission, so their templates don't show it.
func (Platform) Supplies(*snapshot.Snapshot, *upgrade.Hop) []*upgrade.Supply {
	return []*upgrade.Supply{{Autoscaler: "Fargate", Name: "Fargate", Dedicated: func(pod *corev1.Pod) bool {
		return pod.Spec.SchedulerName == "fargate-scheduler" || pod.Labels["eks.amazonaws.com/fargate-profile"] != ""
	}}}
}
