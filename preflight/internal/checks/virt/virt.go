// Package virt checks that KubeVirt's VMs can leave the nodes that the upgrade drains.
package virt

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/kubevirt"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Checks returns the checks of VMs.
func Checks() []*check.Check { return []*check.Check{cpuMigration, migration} }

var needs = []*snapshot.View{views.Nodes.View, views.Pods.View, views.VMIs.View}

var sharedFleet = check.Share(func(p *check.Pass) *kubevirt.Fleet { return kubevirt.Analyze(p.Snapshot, p.Hop) })

func skipWithoutKubeVirt(p *check.Pass) string {
	if p.Hop.Name == upgrade.Harvester || kubevirt.Installed(p.Snapshot) {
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

func fateFinding(fleet *kubevirt.Fleet, vm *kubevirt.VM) check.Finding {
	severity, consequence := report.Warning, "it will be shut down when "+vm.Node.Name+" is upgraded"
	switch vm.Outcome {
	case kubevirt.Refused:
		severity, consequence = report.Blocker, "Harvester will refuse the upgrade"
	case kubevirt.Holds:
		severity, consequence = report.Blocker, vm.Node.Name+" will never drain"
	case kubevirt.MayHold:
		consequence = vm.Node.Name + " may never drain"
	}
	cause, evidence, remedy := fleet.Explain(vm, vm.Fate)
	return check.Finding{
		Severity: severity, Reason: string(vm.Obstacle), Object: views.VMIs.Ref(vm),
		Message: cause + ", so " + consequence, Evidence: evidence, Remedy: remedy,
	}
}
