package virt

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/kubevirt"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var migration = &check.Check{
	ID:      "vm-migration",
	Summary: "Every VM can leave its node",
	Cause: "KubeVirt answers an eviction by starting a live migration, and holds the drain until that ends. A host " +
		"device, a disk that isn't shared, a selector, or a lack of room or quota for the second launcher pod keeps " +
		"it from ending. Depending on its eviction strategy, the VM then holds the drain for ever or is shut down. " +
		"Harvester refuses to start while some such VMs run, and waits for the others whatever their strategy.",
	Evidence: "Each VMI's eviction strategy, LiveMigratable condition, devices, selectors and launcher pod, against " +
		"the other nodes and the namespace's quotas; the rehearsal finds out whether there is room. A VM that holds " +
		"a drain or has the upgrade refused is a blocker; one that is shut down is a warning. A launcher pod without " +
		"its VMI is unknown.",
	Remedy: "Remove what ties the VM to its node, make room for it, or shut it down for the upgrade. From Harvester " +
		"1.6, restoreVM in the upgrade-config setting stops and restarts such VMs for you.",
	Needs: needs, Uses: uses, Skip: skipWithoutKubeVirt,
	Claims: []cause.Kind{operator.VMStays},
	Run: func(p *check.Pass) {
		fleet := readFleet(p)
		stuck := reportStalls(p, fleet)
		var restarted []*kubevirt.VM
		for _, vm := range fleet.VMs {
			switch {
			case vm.Obstacle == kubevirt.Restarted && p.Hop.Upgrades(vm.Node):
				restarted = append(restarted, vm)
			case vm.Outcome == kubevirt.Migrates && p.Hop.Upgrades(vm.Node) && !stuck[*views.VMIs.Ref(vm)]:
				p.RequireIn(vm.Namespace, views.Quotas.View)
				reportFailedMigration(p, vm)
			case vm.Outcome == kubevirt.Refused, vm.Outcome == kubevirt.Stops && vm.Obstacle != kubevirt.Restarted:
				reportFate(p, fleet, vm)
			}
		}
		for _, vm := range fleet.Idle {
			reportFate(p, fleet, vm)
		}
		if len(restarted) > 0 {
			p.Report(check.Finding{
				Severity: report.Warning, Reason: string(kubevirt.Restarted),
				Message: words.Count(len(restarted), "VM") +
					" will be down while the upgrade restarts " + words.Pick(len(restarted), "its node", "their nodes"),
				Evidence: []string{"running: " + words.List(words.Names(restarted))},
				Remedy:   report.Remedy{Text: "Plan for the outage, and shut the guests down cleanly beforehand."},
			})
		}
		if p.Hop.VMs.RefusesStaleHotplug && !fleet.StopsAll() && !fleet.RestoresVMs() {
			reportStaleHotplug(p)
		}
	},
}

func reportFate(p *check.Pass, fleet *kubevirt.Fleet, vm *kubevirt.VM) {
	finding := fateFinding(fleet, vm)
	noteLeftoverSelector(p, &finding)
	p.Report(finding)
}

func reportFailedMigration(p *check.Pass, vm *kubevirt.VM) {
	if last := vm.Status.MigrationState; last != nil && last.Failed {
		p.Report(check.Finding{
			Severity: report.Warning, Reason: "last-migration-failed", Object: views.VMIs.Ref(vm),
			Message:  "VM " + words.Name(vm) + " failed its last migration, so it may fail again and hold " + vm.Node.Name,
			Evidence: []string{"status.migrationState records a failed migration to " + last.TargetNode},
			Remedy:   report.Remedy{Text: "Migrate it once before the upgrade, and read the migration's events if that fails."},
		})
	}
}

// reportStaleHotplug finds the hot-plug state that Harvester refuses to carry into KubeVirt's declarative hot-plug.
func reportStaleHotplug(p *check.Pass) {
	p.Require(views.VirtualMachines.View)
	for _, definition := range views.VirtualMachines.List(p.Snapshot) {
		var evidence []string
		if pending := len(definition.Status.VolumeRequests); pending > 0 {
			evidence = append(evidence, "status.volumeRequests holds "+words.Count(pending, "request"))
		}
		if vmi := views.VMIs.Get(p.Snapshot, definition.Namespace, definition.Name); vmi != nil &&
			vmi.Status.Phase == "Running" {
			for _, volume := range vmi.Spec.Volumes {
				defined := slices.ContainsFunc(definition.Spec.Template.Spec.Volumes, func(v views.VMIVolume) bool {
					return v.Name == volume.Name
				})
				if !defined && (volume.Claim.Hotpluggable || volume.DataVolume.Hotpluggable) {
					evidence = append(evidence, "the volume "+volume.Name+" is plugged in, but is not in the VM's spec")
				}
			}
		}
		if len(evidence) > 0 {
			p.Report(check.Finding{
				Severity: report.Blocker,
				Reason:   "stale-hotplug",
				Object:   views.VirtualMachines.Ref(definition),
				Evidence: evidence,
				Message: "VM " + words.Name(definition) +
					" has an unfinished volume hot-plug, so Harvester will refuse the upgrade",
				Remedy: report.Remedy{
					Text: "Add the volume to the VM's spec or unplug it. Stopping and starting the VM clears a pending request.",
				},
			})
		}
	}
}
