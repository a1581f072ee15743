// Package readiness checks that a cluster can begin an upgrade: the last one has ended, and the new images have room.
package readiness

import (
	"cmp"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Checks returns the checks that come before any node is touched.
func Checks() []*check.Check { return []*check.Check{upgradeInProgress, diskSpace} }

var upgradeInProgress = &check.Check{
	ID:      "upgrade-in-progress",
	Summary: "No earlier upgrade is still under way",
	Cause: "An upgrade that has not ended still cordons and drains nodes, and undoes an uncordon within a minute. " +
		"Harvester refuses a second one. Elsewhere a second one inherits whatever stopped the first, and can take " +
		"another node out beside it.",
	Evidence: "Harvester's Upgrade objects, the history of OpenShift's ClusterVersion, and the Plans of the " +
		"system-upgrade-controller. One that is active is a blocker; a Harvester upgrade that failed last time is a " +
		"warning. Mixed kubelet versions are no sign of one, so the gate can run between the steps of an upgrade by " +
		"hand.",
	Remedy: "Let it finish, or find what it waits for: `preflight watch` and the other findings name that. Don't " +
		"delete Machines or the Upgrade to clear it while nodes are being upgraded.",
	Needs: []*snapshot.View{views.Nodes.View},
	Uses:  []*snapshot.View{views.HarvesterUpgrades.View, views.ClusterVersions.View, views.UpgradePlans.View},
	Skip: func(p *check.Pass) string {
		if _, records := p.Hop.Platform.(check.UpgradeRecorder); records || views.UpgradePlans.Present(p.Snapshot) {
			return ""
		}
		return "the cluster keeps no record of its upgrades"
	},
	Run: func(p *check.Pass) {
		if recorder, ok := p.Hop.Platform.(check.UpgradeRecorder); ok {
			recorder.ReportUnfinished(p)
		} else {
			p.Require(views.UpgradePlans.View)
		}
		reportPlans(p)
	},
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
			Message: "Plan " + words.Name(plan) + " is still being applied, so " + consequence,
			Evidence: []string{
				"it is applying " + cmp.Or(plan.Status.Version, "its change") + " to " + words.List(plan.Status.Applying),
			},
			Remedy: report.Remedy{
				Text: "Let it finish; the log of its Job says what it waits for.",
				Commands: []string{
					words.Command("kubectl", "--namespace="+plan.Namespace, "get", "jobs",
						"--selector=upgrade.cattle.io/plan="+plan.Name),
				},
			},
		})
	}
}
