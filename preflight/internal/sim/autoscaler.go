package sim

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// autoscalerStatus is the one trace of a cluster autoscaler that runs in a hosted control plane.
var autoscalerStatus = views.ConfigMap("kube-system", "cluster-autoscaler-status")

// findAutoscaler names what may add a node for a Pending pod, or returns "".
func findAutoscaler(s *snapshot.Snapshot) string {
	if slices.ContainsFunc(views.Nodes.List(s), ManagedByKarpenter) {
		return "Karpenter"
	}
	if len(autoscalerStatus.List(s)) > 0 {
		return "the cluster autoscaler"
	}
	for _, p := range views.Pods.List(s) {
		switch {
		case p.Status.Phase != corev1.PodRunning:
		case strings.HasPrefix(p.Name, "karpenter-"):
			return "Karpenter"
		case strings.Contains(p.Name, "cluster-autoscaler") && !strings.Contains(p.Name, "operator"):
			return "the cluster autoscaler"
		}
	}
	return ""
}

// ManagedByKarpenter tells whether Karpenter made the node, and so is what replaces it.
func ManagedByKarpenter(node *corev1.Node) bool {
	return node.Labels["karpenter.sh/nodepool"] != "" || node.Labels["karpenter.sh/provisioner-name"] != ""
}

// mayScaleFor tells whether an autoscaler could help the pod. It has had its chance with one that has long waited.
func (p *play) mayScaleFor(q *pod) bool {
	hadItsChance := !q.fresh && q.condition == unschedulable
	return p.autoscaler != "" && q.Only == nil && !hadItsChance && !p.cluster.Pinned(q.Shape)
}

func (w *World) scalingDoubt() cause.Doubt {
	return cause.Doubt{Kind: cause.AutoscalerMayAdd, About: w.autoscaler}
}
