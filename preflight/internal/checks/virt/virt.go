// Package virt checks that KubeVirt's VMs can leave the nodes that the upgrade drains.
package virt

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/kubevirt"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Checks returns the checks of VMs.
func Checks() []*check.Check { return []*check.Check{cpuMigration, migration} }

var needs = []*snapshot.View{views.Nodes.View, views.Pods.View, views.VMIs.View}

var uses = append(rehearsal.Views(), views.VirtualMachines.View)

var sharedFleet = check.Share(func(p *check.Pass) *kubevirt.Fleet { return kubevirt.Analyze(p.Snapshot, p.Hop) })

func skipWithoutKubeVirt(p *check.Pass) string {
	if p.Hop.Ships(views.VMIs.View) || kubevirt.Installed(p.Snapshot) {
		return ""
	}
	return "the cluster has no KubeVirt"
}

// readFleet returns the VMs, and makes the check unknown for those that it can't see whole.
func readFleet(p *check.Pass) *kubevirt.Fleet {
	fleet := sharedFleet.Get(p)
	p.Require(views.VMIs.View)
	for _, pod := range fleet.Orphans {
		if node := views.Nodes.Get(p.Snapshot, "", pod.Spec.NodeName); node != nil && p.Hop.Upgrades(node) {
			p.Missing(views.VMIs.View, pod.Namespace, "a launcher pod's VMI is missing")
		}
	}
	for _, vm := range fleet.VMs {
		switch {
		case vm.Outcome == kubevirt.Unseen && vm.Obstacle == kubevirt.Tied:
			p.Require(views.HarvesterSettings.View)
		case vm.Outcome == kubevirt.Unseen && vm.Strategy == "":
			p.Missing(views.KubeVirts.View, "", "the KubeVirt object, which holds the default eviction strategy, is missing")
		case vm.Pod == nil && vm.Status.Phase == "Running" && p.Hop.Upgrades(vm.Node):
			p.Missing(views.Pods.View, vm.Namespace, "a running VM's launcher pod is missing")
		}
	}
	return fleet
}

// fateFinding is for a VM that holds no drain: the upgrade shuts it down, or doesn't start.
func fateFinding(fleet *kubevirt.Fleet, vm *kubevirt.VM) check.Finding {
	fault, evidence, remedy := fleet.Explain(vm, vm.Fate)
	finding := check.Finding{
		Severity: report.Warning,
		Reason:   string(vm.Obstacle),
		Object:   views.VMIs.Ref(vm),
		Message:  fault + ", so it will be shut down when " + vm.Node.Name + " is upgraded",
		Evidence: evidence,
		Remedy:   remedy,
	}
	if vm.Outcome == kubevirt.Refused {
		finding.Severity = report.Blocker
		finding.Message = fault + ", so Harvester will refuse the upgrade"
	}
	return finding
}

// reportStalls reports the VMs that the played roll can't move, and returns all such, whichever check reports them.
func reportStalls(p *check.Pass, fleet *kubevirt.Fleet) map[report.Object]bool {
	if len(fleet.VMs)+len(fleet.Orphans) == 0 {
		return nil
	}
	stalls.ReportEdited(p, func(finding *check.Finding) bool {
		if finding.Reason != string(kubevirt.NoRoom) {
			finding.Subject = "" // Stored fingerprints have this form.
		}
		noteLeftoverSelector(p, finding)
		return finding.Reason != string(kubevirt.NoEvidence) // For these, readFleet makes the check unknown.
	})
	stuck := map[report.Object]bool{}
	for _, stall := range stalls.Get(p).Stalls {
		stuck[stall.Key.Object] = true
	}
	return stuck
}

func noteLeftoverSelector(p *check.Pass, finding *check.Finding) {
	vmi := views.VMIs.Get(p.Snapshot, finding.Object.Namespace, finding.Object.Name)
	definition := views.VirtualMachines.Get(p.Snapshot, finding.Object.Namespace, finding.Object.Name)
	if vmi == nil || definition == nil {
		return
	}
	if len(vmi.Spec.NodeSelector) > 0 && len(definition.Spec.Template.Spec.NodeSelector) == 0 {
		finding.Evidence = append(finding.Evidence,
			"the VirtualMachine has no nodeSelector, so this one is left over and a restart clears it")
	}
}
