package harvester

import (
	"cmp"
	"maps"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// ReportUnfinished implements check.UpgradeRecorder.
func (Platform) ReportUnfinished(p *check.Pass) {
	p.Require(views.HarvesterUpgrades.View)
	for _, attempt := range views.HarvesterUpgrades.List(p.Snapshot) {
		reportUpgrade(p, attempt)
	}
}

func reportUpgrade(p *check.Pass, attempt *views.HarvesterUpgrade) {
	state := attempt.State()
	title := "Upgrade " + attempt.Name
	if attempt.Spec.Version != "" {
		title += " to " + attempt.Spec.Version
	}
	finding := check.Finding{
		Severity: report.Blocker,
		Object:   views.HarvesterUpgrades.Ref(attempt),
		Evidence: progressOf(p, attempt, state),
	}
	finding.Remedy.Commands = []string{
		words.Command("kubectl", "--namespace="+attempt.Namespace, "get", "jobs",
			"--selector=harvesterhci.io/upgrade="+attempt.Name),
	}
	switch {
	case attempt.Active():
		finding.Reason, finding.Message = "active", title+" has not ended, so Harvester will refuse another"
		finding.Remedy.Text = "Finish it first. Uncordoning by hand is undone. Don't delete a Machine, which removes its " +
			"node and etcd member, nor the Upgrade while nodes are being upgraded."
		finding.Remedy.Steps = []string{
			"If a manager is missing, restore three managers before any node reboots. " +
				"Install a joining node with the version that the nodes run now.",
			"Read the log of the Upgrade's newest Job, which says what it waits for.",
		}
	case attempt.Labels["harvesterhci.io/upgradeCleanup"] == "Pending":
		finding.Reason = "cleanup-pending"
		finding.Message = title + " has not been cleaned up, so Harvester will refuse another"
		finding.Remedy.Text = "Wait for the clean-up. If it doesn't end, " +
			"read the log of Deployment harvester-system/harvester."
	case state == "Failed" && attempt.Labels["harvesterhci.io/latestUpgrade"] == "true":
		finding.Severity = report.Warning
		finding.Reason = "last-failed"
		finding.Message = title + " failed, so the next one may fail in the same way"
		finding.Remedy.Text = "Find out why it failed, and that every node runs the same version, before you try again."
	default:
		return
	}
	p.Report(finding)
}

func progressOf(p *check.Pass, attempt *views.HarvesterUpgrade, state string) []string {
	evidence := []string{
		"it began " + words.Age(p.Hop.Now.Sub(attempt.CreationTimestamp.Time)) +
			" ago, and its state is " + cmp.Or(state, "not set"),
	}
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
