// Package nodes checks the state that nodes are in before the upgrade starts.
package nodes

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Checks returns this package's checks.
func Checks() []*check.Check { return []*check.Check{nodeHealth, nodeCordoned} }

var nodeHealth = &check.Check{
	ID:      "node-health",
	Summary: "Every node is Ready and under no pressure",
	Cause: "A node that is not Ready takes no evicted pods and may not take its own upgrade. " +
		"One under pressure refuses new pods and evicts its own.",
	Evidence: "Each Node's `Ready`, `MemoryPressure`, `DiskPressure`, `PIDPressure` and `NetworkUnavailable` " +
		"conditions. NotReady is a blocker on Harvester, which refuses to start, and a warning elsewhere. Where it " +
		"stalls something, `etcd-quorum`, `pod-eviction` or `pool-convergence` gives the blocker.",
	Remedy: "Repair the node, or remove it from the cluster.",
	Needs:  []*snapshot.View{views.Nodes.View},
	Run:    findUnhealthy,
}

var pressures = []corev1.NodeConditionType{
	corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable,
}

func findUnhealthy(p *check.Pass) {
	for _, node := range views.Nodes.List(p.Snapshot) {
		var active, evidence []string
		for _, pressure := range pressures {
			if condition := views.NodeCondition(node, pressure); condition.Status == corev1.ConditionTrue {
				active, evidence = append(active, string(pressure)), append(evidence, describe(p, condition))
			}
		}
		if views.NodeReady(node) && len(active) == 0 {
			continue
		}
		finding := check.Finding{
			Severity: report.Warning, Reason: "pressure", Object: views.Nodes.Ref(node), Evidence: evidence,
			Message: fmt.Sprintf("%s has %s, so it may refuse the pods that other nodes shed",
				p.Hop.NodeTitle(node), words.List(active)),
			Remedy: report.Remedy{
				Text:     "Find and relieve the cause on the node.",
				Commands: []string{words.Command("kubectl", "describe", "node/"+node.Name)},
			},
		}
		if !views.NodeReady(node) {
			finding.Reason, finding.Remedy.Text = "not-ready", "Bring the node back, or remove it from the cluster."
			if views.IsManager(node) {
				finding.Remedy.Text = "Bring the node back before any other manager restarts."
			}
			finding.Evidence = append([]string{describe(p, views.NodeCondition(node, corev1.NodeReady))}, evidence...)
			finding.Severity, finding.Message = effect(p, node, "is not Ready",
				"it takes no evicted pods and may miss the upgrade")
		}
		p.Report(finding)
	}
}

// effect says what a node's state means here: a refusal on platforms that check it, else the given risk.
func effect(p *check.Pass, node *corev1.Node, state, risk string) (report.Severity, string) {
	if p.Hop.RefusesUnreadyNodes {
		return report.Blocker, fmt.Sprintf("%s %s, so %s refuses to start the upgrade",
			p.Hop.NodeTitle(node), state, p.Hop.Title)
	}
	return report.Warning, fmt.Sprintf("%s %s, so %s", p.Hop.NodeTitle(node), state, risk)
}

func describe(p *check.Pass, condition corev1.NodeCondition) string {
	if condition.Status == "" {
		return "its kubelet has never reported"
	}
	text := fmt.Sprintf("%s is %s", condition.Type, condition.Status)
	if since := condition.LastTransitionTime; !since.IsZero() {
		text += " for " + words.Age(p.Hop.Now.Sub(since.Time))
	}
	return strings.TrimSuffix(text+": "+words.Clip(condition.Message), ": ")
}
