// Package settings checks the settings of whatever rolls the nodes.
package settings

import (
	"fmt"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Checks returns the checks of this package.
func Checks() []*check.Check { return []*check.Check{upgraderSettings} }

var upgraderSettings = &check.Check{
	ID:      "upgrader-settings",
	Summary: "Nothing in the upgrader's own settings stops or endangers the roll",
	Cause: "Most clusters are not rolled by kubectl drain, and each upgrader has conditions of its own. Karpenter " +
		"replaces no node while a disruption budget is spent, or while a pod of that node would have no place. kOps " +
		"stops while a critical pod is not Ready. A Plan may leave nodes out, or take too many managers at once. A " +
		"descheduler may empty every cordoned node at the same time, and Strimzi's Drain Cleaner gives an answer on " +
		"which a drain fails.",
	Evidence: "Karpenter's NodePools and NodeClaims, Cluster API's MachineDeployments and Machines, the Plans of the " +
		"system-upgrade-controller, the descheduler's policy, and the rehearsal under each of them. On Talos, also a " +
		"rehearsal of the kind of upgrade that --to doesn't name. Settings that the API doesn't show are taken to be the " +
		"defaults, and the report says so for each node group.",
	Remedy: "Change the setting that the finding names, for the length of the upgrade at least.",
	Needs:  []*snapshot.View{views.Nodes.View},
	Uses:   snapshot.Distinct(slices.Concat(rehearsal.Views(), platforms.UpgraderViews(), deschedulerViews)),
	Claims: []cause.Kind{
		sim.UpgraderHalts{}.Kind(),
		sim.ValidationFails{}.Kind(),
		sim.NoNodeForPod{}.Kind(),
		sim.BudgetAtZero{}.Kind(),
	},
	Run: func(p *check.Pass) {
		stalls.Report(p)
		for _, group := range p.Hop.Groups {
			for _, w := range group.Warnings {
				severity := report.Warning
				if w.Blocks {
					severity = report.Blocker
				}
				p.Report(check.Finding{
					Severity: severity, Reason: w.Reason, Object: w.Object, Subject: group.Name,
					Message: w.Message, Evidence: w.Evidence, Remedy: w.Remedy,
				})
			}
		}
		findOtherUpgradesStalls(p)
		findDescheduler(p)
		findDeniedEvictions(p)
	},
}

// findOtherUpgradesStalls rehearses the kind of upgrade that the target doesn't call for, where there is one.
func findOtherUpgradesStalls(p *check.Pass) {
	title := ""
	other := p.Hop.WithGroups(func(group *upgrade.NodeGroup) {
		if group.Other != nil {
			title = group.Other.Title
			group.Roll = group.Other.Roll
		}
	})
	if title == "" {
		return
	}
	result, err := rehearsal.New(p.Snapshot, other).Rehearse(p.Context())
	if err != nil {
		return // The driver sees for itself that the context has ended.
	}
	for _, s := range result.Stalls {
		if slices.ContainsFunc(stalls.Get(p).Stalls, func(known *rehearsal.Stall) bool { return known.Key == s.Key }) {
			continue
		}
		f := stalls.Finding(p.Snapshot, other, s)
		f.Severity = report.Warning
		f.PossibleStall = false
		f.Subject = f.Reason + "/" + f.Subject
		f.Reason = "other-upgrade"
		f.Message = fmt.Sprintf("this upgrade drains no node, but in %s, %s", title, f.Message)
		p.Report(f)
	}
}
