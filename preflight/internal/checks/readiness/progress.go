// Package readiness checks that a cluster can begin an upgrade: the last one has ended, and the new images have room.
package readiness

import (
	"cmp"
	"maps"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Checks returns the checks that come before any node is touched.
func Checks() []*check.Check { return []*check.Check{upgradeInProgress, diskSpace} }

var upgradeInProgress = &check.Check{
	ID:      "upgrade-in-progress",
	Summary: "No earlier upgrade is still under way",
	Cause: "An upgrade that has not ended still cordons and drains nodes, and undoes an uncordon within a minute. Harvester refuses a " +
		"second one. Elsewhere a second one inherits whatever stopped the first, and can take another node out beside it.",
	Evidence: "Harvester's Upgrade objects, the history of OpenShift's ClusterVersion, and the Plans of the system-upgrade-controller. " +
		"One that is active is a blocker; a Harvester upgrade that failed last time is a warning. Mixed kubelet versions are no sign " +
		"of one, so the gate can run between the steps of an upgrade by hand.",
	Remedy: "Let it finish, or find what it waits for: `preflight watch` and the other findings name that. Don't delete Machines or " +
		"the Upgrade to clear it while nodes are being upgraded.",
	Needs: []*snapshot.View{views.Nodes.View},
	Uses:  []*snapshot.View{views.HarvesterUpgrades.View, views.ClusterVersions.View, views.UpgradePlans.View},
	Skip: func(p *check.Pass) string {
		if p.Hop.Name == upgrade.Harvester || p.Hop.Name == upgrade.OpenShift || views.UpgradePlans.Present(p.Snapshot) {
			return ""
		}
		return "the cluster keeps no record of its upgrades"
	},
	Run: func(p *check.Pass) {
		switch p.Hop.Name {
		case upgrade.Harvester:
			p.Require(views.HarvesterUpgrades.View)
			for _, attempt := range views.HarvesterUpgrades.List(p.Snapshot) {
				reportHarvesterUpgrade(p, attempt)
			}
		case upgrade.OpenShift:
			reportClusterVersion(p)
		default:
			p.Require(views.UpgradePlans.View)
		}
		reportPlans(p)
	},
}

func reportHarvesterUpgrade(p *check.Pass, attempt *views.HarvesterUpgrade) {
	state := attempt.State()
	title := "Upgrade " + attempt.Name
	if attempt.Spec.Version != "" {
		title += " to " + attempt.Spec.Version
	}
	finding := check.Finding{Severity: report.Blocker, Object: views.HarvesterUpgrades.Ref(attempt), Evidence: harvesterProgress(p, attempt, state)}
	finding.Remedy.Commands = []string{words.Command("kubectl", "--namespace="+attempt.Namespace, "get", "jobs", "--selector=harvesterhci.io/upgrade="+attempt.Name)}
	switch {
	case attempt.Active():
		finding.Reason, finding.Message = "active", title+" has not ended, so Harvester will refuse another"
		finding.Remedy.Text = "Finish it first: the log of its newest Job says what it waits for. If a manager is missing, restore three managers " +
			"before any node reboots, and install a joining node with the version that the nodes run now. Uncordoning by hand is undone. " +
			"Don't delete a Machine, which removes its node and etcd member, nor the Upgrade while nodes are being upgraded."
	case attempt.Labels["harvesterhci.io/upgradeCleanup"] == "Pending":
		finding.Reason, finding.Message = "cleanup-pending", title+" has not been cleaned up, so Harvester will refuse another"
		finding.Remedy.Text = "Wait for the clean-up. If it doesn't end, read the log of Deployment harvester-system/harvester."
	case state == "Failed" && attempt.Labels["harvesterhci.io/latestUpgrade"] == "true":
		finding.Severity, finding.Reason, finding.Message = report.Warning, "last-failed", title+" failed, so the next one may fail in the same way"
		finding.Remedy.Text = "Find out why it failed, and that every node runs the same version, before you try again."
	default:
		return
	}
	p.Report(finding)
}

func harvesterProgress(p *check.Pass, attempt *views.HarvesterUpgrade, state string) []string {
	evidence := []string{"it began " + words.Age(p.Hop.Now.Sub(attempt.CreationTimestamp.Time)) + " ago, and its state is " + cmp.Or(state, "not set")}
	var nodes words.Causes
	for _, name := range slices.Sorted(maps.Keys(attempt.Status.Nodes)) {
		nodes.Add(name, attempt.Status.Nodes[name].State)
	}
	evidence = append(evidence, nodes.Lines()...)
	for _, condition := range attempt.Status.Conditions {
		if condition.Status == "False" && condition.Type != "LogReady" {
			evidence = append(evidence, words.Clip(condition.Type+" is False: "+condition.Reason+" "+condition.Message))
		}
	}
	return evidence
}

func reportClusterVersion(p *check.Pass) {
	versions := views.ClusterVersions.List(p.Snapshot)
	if len(versions) == 0 {
		p.Missing(views.ClusterVersions.View, "", "every OpenShift cluster has one, and it is missing")
	}
	for _, version := range versions {
		history := version.Status.History
		if len(history) == 0 || history[0].State != "Partial" {
			continue
		}
		evidence := []string{"the newest entry of its history is Partial"}
		for _, name := range []string{"Progressing", "Failing"} {
			if condition := version.Status.Conditions.Get(name); condition.Status == "True" {
				evidence = append(evidence, words.Clip(name+": "+condition.Message))
			}
		}
		p.Report(check.Finding{
			Severity: report.Blocker, Reason: "active", Object: views.ClusterVersions.Ref(version), Evidence: evidence,
			Message: "The update to " + history[0].Version + " has not ended, so another would be refused or stop at the same place",
			Remedy:  report.Remedy{Text: "Let it finish, or mend the operator that it waits for.", Commands: []string{"oc adm upgrade", "oc get clusteroperators"}},
		})
	}
}

func reportPlans(p *check.Pass) {
	for _, plan := range views.UpgradePlans.List(p.Snapshot) {
		if len(plan.Status.Applying) == 0 {
			continue
		}
		severity, consequence := report.Warning, "an upgrade may have to wait for it"
		if plan.Spec.Cordon || plan.Spec.Drain != nil {
			severity, consequence = report.Blocker, "an upgrade would take out a second node beside it"
		}
		p.Report(check.Finding{
			Severity: severity, Reason: "plan-applying", Object: views.UpgradePlans.Ref(plan),
			Message:  "Plan " + words.Name(plan) + " is still being applied, so " + consequence,
			Evidence: []string{"it is applying " + cmp.Or(plan.Status.Version, "its change") + " to " + words.List(plan.Status.Applying)},
			Remedy: report.Remedy{
				Text:     "Let it finish; the log of its Job says what it waits for.",
				Commands: []string{words.Command("kubectl", "--namespace="+plan.Namespace, "get", "jobs", "--selector=upgrade.cattle.io/plan="+plan.Name)},
			},
		})
	}
}
