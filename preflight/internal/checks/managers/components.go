package managers

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var components = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}

// findUnreadyComponents looks at what a Ready manager can hide. Members of etcd are etcd-quorum's.
func findUnreadyComponents(p *check.Pass) {
	for _, pod := range views.Pods.In(p.Snapshot, "kube-system") {
		component := cmp.Or(pod.Labels["component"], pod.Labels["k8s-app"])
		if !slices.Contains(components, component) || views.PodReady(pod) || views.PodFinished(pod) {
			continue
		}
		if node := views.Nodes.Get(p.Snapshot, "", pod.Spec.NodeName); node != nil && views.NodeReady(node) {
			p.Report(check.Finding{
				Severity: report.Warning, Reason: "component-not-ready", Object: views.Nodes.Ref(node), Subject: pod.Name,
				Message: fmt.Sprintf("%s on %s is not Ready, so it can't stand in while another manager restarts",
					component, node.Name),
				Evidence: []string{"the node is Ready, and the pod " + words.Name(pod) + " is not"},
				Remedy: report.Remedy{
					Text:     "Repair it before any manager restarts.",
					Commands: []string{words.Command("kubectl", "-n", pod.Namespace, "logs", "pod/"+pod.Name)},
				},
			})
		}
	}
}
