package nodes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var nodeCordoned = &check.Check{
	ID:      "node-cordoned",
	Summary: "No node is left cordoned or tainted for a drain",
	Cause: "A cordon or a drain taint from earlier work takes away room that the roll needs, " +
		"and often marks work that never finished.",
	Evidence: "Each Node's `spec.unschedulable`, the taints `kubevirt.io/drain` and " +
		"`node.kubernetes.io/out-of-service`, and the annotations that tell who holds the cordon. A cordon is a " +
		"blocker on Harvester, which refuses to start, and a warning elsewhere; where it stalls something, " +
		"`drain-rehearsal` or `pool-convergence` gives the blocker. A node that an autoscaler is removing is only " +
		"noted. It also names what a run of `chaos` has left: a cordon, and a namespace, budget, quota or workload " +
		"with one of its labels.",
	Remedy: "Uncordon the node, unless a controller holds the cordon: it would put it back within a minute, " +
		"so finish or clear its work instead.",
	Needs: []*snapshot.View{views.Nodes.View},
	Uses:  append([]*snapshot.View{views.HarvesterUpgrades.View}, leftoverViews...),
	Run:   findCordons,
}

var drainTaints = []string{"kubevirt.io/drain", corev1.TaintNodeOutOfService}

func findCordons(p *check.Pass) {
	findLeftovers(p)
	for _, node := range views.Nodes.List(p.Snapshot) {
		drains, removals := taints(node, drainTaints), taints(node, views.RemovalTaints)
		if !node.Spec.Unschedulable && len(drains)+len(removals) == 0 {
			continue
		}
		finding := check.Finding{
			Object: views.Nodes.Ref(node),
			Remedy: report.Remedy{Text: "If the work that it was set aside for is over, put it back in service."},
		}
		if node.Spec.Unschedulable {
			finding.Evidence = []string{"spec.unschedulable is true"}
			finding.Remedy.Commands = []string{words.Command("kubectl", "uncordon", "node/"+node.Name)}
		}
		for _, taint := range slices.Concat(drains, removals) {
			finding.Evidence = append(finding.Evidence, "taint "+taint.ToString())
			finding.Remedy.Commands = append(finding.Remedy.Commands,
				words.Command("kubectl", "taint", "node/"+node.Name, taint.Key+"-"))
		}
		switch {
		case len(removals) > 0:
			finding.Severity = report.Info
			finding.Reason = "being-removed"
			finding.Remedy = report.Remedy{Text: "Let the autoscaler finish."}
			finding.Message = node.Name + " is being removed by an autoscaler, so it takes no evicted pods"
		case node.Spec.Unschedulable:
			finding.Reason = "cordoned"
			finding.Severity, finding.Message = effect(p, node, "is cordoned", "it takes no evicted pods")
		default:
			finding.Severity, finding.Reason = report.Warning, "drain-taint"
			finding.Message = p.Hop.NodeTitle(node) + " still has the taint " + drains[0].Key + ", so it takes no evicted pods"
		}
		if len(removals) == 0 && !views.NodeReady(node) {
			// The out-of-service taint is what lets volumes leave a dead node.
			finding.Remedy = report.Remedy{
				Text: "Leave it so until it is Ready again, or remove it from the cluster; see node-health.",
			}
		}
		if len(removals) == 0 && views.NodeReady(node) && p.Hop.MidRoll(node) {
			finding.Evidence = append(finding.Evidence,
				"it still runs "+node.Status.NodeInfo.KubeletVersion+", so this may be its turn in a roll")
			finding.Remedy = report.Remedy{
				Text: "Leave the cordon, and finish the node's upgrade; `preflight watch` says what that waits for.",
			}
		}
		if evidence := chaosCordon(node); evidence != "" && finding.Reason == "cordoned" {
			finding.Evidence = append(finding.Evidence, evidence)
			finding.Remedy.Text = healRemedy + " Otherwise: " + finding.Remedy.Text
		}
		if evidence, remedy := holder(p.Snapshot, node); evidence != "" {
			finding.Evidence, finding.Remedy = append(finding.Evidence, evidence), report.Remedy{Text: remedy}
		}
		finding.Causes = []check.Cause{
			{Check: "harvester-promotion", Reason: "unfinished", Object: finding.Object},
			{Check: "node-health", Reason: "not-ready", Object: finding.Object},
			{Check: "upgrade-in-progress", Reason: "active"},
		}
		p.Report(finding)
	}
}

func taints(node *corev1.Node, keys []string) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool {
		return taint.Effect == corev1.TaintEffectPreferNoSchedule || !slices.Contains(keys, taint.Key)
	})
}

// holder names the controller that keeps the node cordoned, if one does, and what to do in place of an uncordon.
func holder(s *snapshot.Snapshot, node *corev1.Node) (evidence, remedy string) {
	annotations := node.Annotations
	switch promotion := annotations["harvesterhci.io/promote-status"]; {
	case promotion != "" && promotion != "complete":
		return "harvesterhci.io/promote-status is " + promotion, "The cordon is a symptom of the promotion. " +
			"Mend that first; see harvester-promotion."
	case annotations["harvesterhci.io/maintain-status"] != "" || annotations["harvesterhci.io/drain-requested"] != "":
		return "it is in Harvester's maintenance mode", "Disable maintenance mode for this host in Harvester."
	case slices.ContainsFunc(views.HarvesterUpgrades.List(s), (*views.HarvesterUpgrade).Active):
		return "a Harvester upgrade is under way", "The upgrade would undo an uncordon. See it through first; " +
			"see upgrade-in-progress."
	case strings.HasPrefix(annotations["machineconfiguration.openshift.io/desiredDrain"], "drain-"):
		return "the machine config operator is draining it", "Let the node's update finish, or mend what holds it; " +
			"see pool-convergence."
	}
	return "", ""
}
