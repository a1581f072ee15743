package verify

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/autoscaler"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var nodes = &check.Check{
	ID:      "verify-nodes",
	Summary: "No node is left cordoned or not Ready, and no manager is lost",
	Cause:   "A roll that was interrupted leaves its node cordoned, and a node may not come back from its restart.",
	Evidence: "Each Node's cordon, conditions and taints, then and now, and the number of managers and of workers. " +
		"Pressure, a new taint and fewer workers are warnings. A node that was so before, or that an autoscaler is " +
		"removing, is no regression.",
	Remedy: "Finish the node's upgrade and uncordon it, or bring it back.",
	Needs:  []*snapshot.View{views.Nodes.View},
	// Namespaces are for SameCluster, and the rest show an autoscaler.
	Uses: append(autoscaler.Views(), views.Namespaces.View, views.Pods.View),
	Run:  compareNodes,
}

func compareNodes(p *check.Pass) {
	if !inBoth(p, views.Nodes.View) {
		return
	}
	usualTaints := taintKeys(views.Nodes.List(p.Settings.Before)...)
	for _, node := range views.Nodes.List(p.Snapshot) {
		if views.BeingRemoved(node) {
			continue
		}
		was := views.Nodes.Get(p.Settings.Before, "", node.Name)
		compareService(p, was, node)
		if !views.NodeReady(node) {
			continue
		}
		compareConditions(p, was, node)
		if was == nil {
			compareTaints(p, usualTaints, node)
		} else {
			compareTaints(p, taintKeys(was), node)
		}
	}
	compareManagers(p)
	compareWorkers(p)
}

// compareService reports a node that is newly out of service. It takes the node as it was, or nil for a new one.
func compareService(p *check.Pass, was, node *corev1.Node) {
	f := check.Finding{Severity: report.Blocker, Object: views.Nodes.Ref(node)}
	switch {
	case !views.NodeReady(node) && (was == nil || views.NodeReady(was)):
		ready := views.NodeCondition(node, corev1.NodeReady)
		f.Reason = "not-ready"
		f.Message = p.Hop.NodeTitle(node) + " is not Ready"
		f.Evidence = []string{words.Clip(fmt.Sprintf("its Ready condition is %q: %s", ready.Status, ready.Message))}
		f.Remedy = report.Remedy{Text: "Read its kubelet's log, and bring it back.", Commands: []string{describe(f.Object)}}
	case node.Spec.Unschedulable && (was == nil || !was.Spec.Unschedulable):
		f.Reason = "left-cordoned"
		f.Message = p.Hop.NodeTitle(node) + " was left cordoned"
		f.Evidence = []string{"its kubelet is at " + node.Status.NodeInfo.KubeletVersion}
		f.Remedy = backInService(p, node)
		f.Causes = []check.Cause{{Check: versions.ID, Object: f.Object}}
	default:
		return
	}
	p.Report(f)
}

func backInService(p *check.Pass, node *corev1.Node) report.Remedy {
	if p.Hop.MidRoll(node) {
		return report.Remedy{Text: "Its turn has not ended. Finish its upgrade, which ends with the cordon's removal."}
	}
	return report.Remedy{
		Text:     "If its upgrade is over, put it back in service.",
		Commands: []string{words.Command("kubectl", "uncordon", "node/"+node.Name)},
	}
}

func compareManagers(p *check.Pass) {
	managers := func(s *snapshot.Snapshot) []string {
		all := slices.Clone(views.Nodes.List(s))
		return words.Names(slices.DeleteFunc(all, func(node *corev1.Node) bool { return !views.IsManager(node) }))
	}
	before := managers(p.Settings.Before)
	now := managers(p.Snapshot)
	// A snapshot that was taken while a manager was being replaced has one too many.
	surplus := len(before)%2 == 0 && len(before) > 2 && len(now) == len(before)-1
	if len(now) < len(before) && !surplus {
		p.Report(check.Finding{
			Severity: report.Blocker, Reason: "manager-lost",
			Message:  fmt.Sprintf("The cluster has %s, and had %d", words.Count(len(now), "manager"), len(before)),
			Evidence: []string{"before: " + words.List(before), "now: " + words.List(now)},
			Remedy: report.Remedy{
				Text: "Restart no manager until the control plane is whole; `preflight check` gives the steps.",
			},
		})
	}
}
