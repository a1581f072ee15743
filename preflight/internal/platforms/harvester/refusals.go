package harvester

import (
	"cmp"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// These follow Harvester's upgrade webhook, which is that of the running release.

const willRefuse = ", so Harvester will refuse the upgrade"

func reportCharts(p *check.Pass) {
	p.Require(views.ManagedCharts.View)
	for _, chart := range views.ManagedCharts.List(p.Snapshot) {
		ready := chart.Status.Conditions.Get("Ready")
		if ready.Status == "" || ready.Status == "True" {
			continue
		}
		p.Report(check.Finding{
			Severity: report.Blocker, Reason: "chart-not-ready", Object: views.ManagedCharts.Ref(chart),
			Message:  "ManagedChart " + chart.Name + " is not ready" + willRefuse,
			Evidence: []string{words.Clip("Ready is " + ready.Status + ": " + ready.Message)},
			Remedy: report.Remedy{
				Text: "Its Bundle lists the objects that are modified, missing or not ready. Undo edits to them, " +
					"or make the same edits in the chart's values.",
				Commands: []string{
					words.Command("kubectl", "--namespace="+chart.Namespace, "describe", "bundles.fleet.cattle.io/mcc-"+chart.Name),
				},
			},
		})
	}
}

func reportAddons(p *check.Pass) {
	severity, consequence := report.Warning, ", so the upgrade may fail to update it"
	if runs(p.Hop, "1.7.0") {
		severity, consequence = report.Blocker, willRefuse
		p.Require(views.HarvesterAddons.View)
	}
	for _, addon := range views.HarvesterAddons.List(p.Snapshot) {
		status, wanted := addon.Status.Status, "disabled"
		settled := status == "" || status == "AddonDisabled"
		if addon.Spec.Enabled {
			wanted, settled = "enabled", status == "AddonDeploySuccessful"
		}
		if !settled {
			p.Report(check.Finding{
				Severity: severity, Reason: "addon-busy", Object: views.HarvesterAddons.Ref(addon),
				Message:  "Add-on " + words.Name(addon) + " has not finished being " + wanted + consequence,
				Evidence: []string{"its status is " + cmp.Or(status, "empty")},
				Remedy:   report.Remedy{Text: "Wait for it, or read the log of its Helm Job and mend the cause."},
			})
		}
	}
}

func reportBackups(p *check.Pass) {
	p.Require(views.HarvesterBackups.View)
	for _, backup := range views.HarvesterBackups.List(p.Snapshot) {
		if backup.Status.ReadyToUse || backup.Status.Error != nil {
			continue
		}
		severity, consequence := report.Blocker, willRefuse
		if !runs(p.Hop, "1.4.0") {
			consequence = ", so the VM can neither migrate nor shut down"
			if views.VMIs.Get(p.Snapshot, backup.Namespace, backup.Spec.Source.Name) == nil {
				severity, consequence = report.Warning, ", so its volumes may stay attached and hold a drain"
			}
		}
		p.Report(check.Finding{
			Severity: severity, Reason: "backup-running", Object: views.HarvesterBackups.Ref(backup),
			Message: "Backup " + words.Name(backup) + " of VM " + backup.Spec.Source.Name + " has not finished" + consequence,
			Evidence: []string{
				"it began " + words.Age(p.Hop.Now.Sub(backup.CreationTimestamp.Time)) + " ago, and is neither ready nor failed",
			},
			Remedy: report.Remedy{Text: "Wait for it. If it is stuck, delete it and take another."},
		})
	}
}

func reportSchedules(p *check.Pass) {
	if runs(p.Hop, "1.4.0") {
		p.Require(views.HarvesterSchedules.View)
	}
	for _, schedule := range views.HarvesterSchedules.List(p.Snapshot) {
		if schedule.Status.Suspended {
			continue
		}
		p.Report(check.Finding{
			Severity: report.Blocker, Reason: "schedule-active", Object: views.HarvesterSchedules.Ref(schedule),
			Message:  "Backup schedule " + words.Name(schedule) + " is not suspended" + willRefuse,
			Evidence: []string{"status.suspended is false, and a backup that began during the upgrade would hold its VM"},
			Remedy: report.Remedy{
				Text: "Suspend it, and resume it after the upgrade.",
				Commands: []string{words.Command("kubectl", "--namespace="+schedule.Namespace, "patch",
					"schedulevmbackups.harvesterhci.io/"+schedule.Name, "--type=merge", "-p", `{"spec":{"suspend":true}}`)},
			},
		})
	}
}

func reportUnmanagedNodes(p *check.Pass) {
	if !runs(p.Hop, "1.5.1") {
		return
	}
	for _, node := range views.Nodes.List(p.Snapshot) {
		if node.Labels[managedLabel] != "true" {
			p.Report(check.Finding{
				Severity: report.Blocker, Reason: "unmanaged-node", Object: views.Nodes.Ref(node),
				Message:  node.Name + " is not marked as a Harvester node" + willRefuse,
				Evidence: []string{"it lacks the label " + managedLabel + "=true"},
				Remedy: report.Remedy{
					Text:     "If Harvester's installer made this node, put the label back.",
					Commands: []string{words.Command("kubectl", "label", "--overwrite", "node/"+node.Name, managedLabel+"=true")},
				},
			})
		}
	}
}
