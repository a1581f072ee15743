package virt

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/kubevirt"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var cpuMigration = &check.Check{
	ID:      "vm-cpu-migration",
	Summary: "Every VM has another node whose CPU can take it",
	Cause: "A VM migrates only to a node that offers the CPU it booted with. That is directional: a host-model VM " +
		"that booted on an older CPU can visit a newer one and return, while one that booted on the newer CPU can't " +
		"leave. KubeVirt still reports it as LiveMigratable, refuses its eviction, and retries for ever. Harvester " +
		"before 1.7 starts a VM of its own for the upgrade, so mixed CPUs can hang a cluster that has no other VM.",
	Evidence: "Each VMI's CPU model, features and TSC frequency, and the node selector that earlier migrations left " +
		"on its launcher pod, against the model, feature, vendor and timer labels of the other nodes. A VM with no " +
		"target is a blocker, or a warning where the platform shuts it down. A host-passthrough VM among unequal " +
		"CPUs, and the upgrade's own VM, are warnings.",
	Remedy: "Give the VM a named CPU model that all nodes offer, or start it on the oldest CPU; both need a restart. " +
		"Or shut it down for the upgrade. spec.configuration.cpuModel of the KubeVirt object sets the model for " +
		"every VM that names none.",
	Needs: needs, Uses: uses, Skip: skipWithoutKubeVirt,
	Claims: []cause.Kind{operator.VMNeedsCPU},
	Run: func(p *check.Pass) {
		fleet := readFleet(p)
		stuck := reportStalls(p, fleet)
		for _, vm := range fleet.VMs {
			if vm.Outcome == kubevirt.Migrates && p.Hop.Upgrades(vm.Node) && !stuck[*views.VMIs.Ref(vm)] {
				reportUncheckedCPU(p, fleet, vm)
			}
		}
		reportUpgradeVM(p, fleet)
		setMigrations(p, fleet)
	},
}

// reportUncheckedCPU covers the differences that the scheduler lets through, and that may then fail in QEMU.
func reportUncheckedCPU(p *check.Pass, fleet *kubevirt.Fleet, vm *kubevirt.VM) {
	finding := check.Finding{Severity: report.Warning, Object: views.VMIs.Ref(vm), Remedy: vm.OrStop(fleet.ModelAdvice())}
	var risks []string
	switch {
	case vm.Model == kubevirt.HostModel && !vm.Inherits && !fleet.Labelled(vm.Node):
		finding.Reason = "unlabelled-cpu"
		finding.Message = "runs on a node whose CPU KubeVirt has not labelled, so its migration may never start"
		finding.Remedy = vm.OrStop("See why virt-handler doesn't label " + vm.Node.Name + ".")
		risks = []string{vm.Node.Name + " has no host-model-cpu.node.kubevirt.io label"}
	case vm.Model == kubevirt.HostPassthrough:
		finding.Reason = "passthrough-cpu"
		finding.Message = "passes its host's CPU through, so a migration to another sort of CPU may fail"
		if exact := fleet.BootedOn(vm.Node, vm.Model); len(exact.Nodes) < len(fleet.Hosts) {
			risks = kubevirt.ByCause(vm.Needs.Nodes, func(node *corev1.Node) string {
				if node == vm.Node || exact.Lacks(node) == "" || vm.Excludes(node) != "" {
					return ""
				}
				return exact.Lacks(node)
			})
		}
	case !slices.ContainsFunc(vm.Needs.Nodes, func(node *corev1.Node) bool {
		return node != vm.Node && !fleet.OtherVendor(vm, node)
	}):
		finding.Reason, finding.Message = "other-vendor", "can go only to CPUs of another vendor, so its migration may fail"
		finding.Remedy = vm.OrStop("Add a node with a CPU of the same vendor.")
		risks = []string{"this KubeVirt doesn't compare vendors; from 1.6.4 and 1.7.1 it refuses such a migration"}
	}
	if len(risks) > 0 {
		finding.Message = "VM " + words.Name(vm) + " " + finding.Message
		finding.Evidence = append([]string{fleet.Origin(vm)}, risks...)
		p.Report(finding)
	}
}

// reportUpgradeVM warns of the VM that serves Harvester's new images. The API doesn't show where it will start.
func reportUpgradeVM(p *check.Pass, fleet *kubevirt.Fleet) {
	if !p.Hop.VMs.UpgradeVM || p.Hop.Strategy == upgrade.Restart || len(fleet.Hosts) < 2 {
		return
	}
	model := cmp.Or(fleet.DefaultModel, kubevirt.HostModel)
	remedy := "Set spec.configuration.cpuModel of KubeVirt harvester-system/kubevirt to a model that every node offers (" +
		cmp.Or(words.List(fleet.CommonModels), "there is none") + ") for the length of the upgrade."
	if p.Hop.VMs.UpgradeVMPassesCPU {
		model = kubevirt.HostPassthrough
		remedy = "Watch the VM upgrade-repo-* in harvester-system, and restart it on another node if it can't migrate."
	}
	var traps, evidence []string
	for _, host := range fleet.Hosts {
		wants := fleet.BootedOn(host, model)
		other := func(node *corev1.Node) bool { return node != host }
		if !p.Hop.Upgrades(host) || slices.ContainsFunc(wants.Nodes, other) {
			continue
		}
		traps = append(traps, host.Name)
		evidence = append(evidence,
			"booted on "+host.Name+" ("+fleet.HostCPU(host)+") with CPU model "+model+", it has no target")
		for _, line := range kubevirt.ByCause(slices.DeleteFunc(slices.Clone(fleet.Hosts), func(n *corev1.Node) bool { return n == host }), wants.Lacks) {
			evidence = append(evidence, "  "+line)
		}
	}
	if len(traps) > 0 {
		p.Report(check.Finding{
			Severity: report.Warning, Reason: "upgrade-vm", Evidence: evidence, Remedy: report.Remedy{Text: remedy},
			Message: "The CPUs are mixed, so the upgrade hangs if its own VM starts on " +
				words.Pick(len(traps), "", "one of ") + words.List(traps) + ", which it could not leave",
		})
	}
}

// The report's table of targets is bounded, since it grows with VMs times nodes.
const maxMigrationRows, maxMigrationCells = 500, 20_000

func setMigrations(p *check.Pass, fleet *kubevirt.Fleet) {
	vms := slices.Clone(fleet.VMs)
	slices.SortStableFunc(vms, func(a, b *kubevirt.VM) int { return len(a.Needs.Nodes) - len(b.Needs.Nodes) })
	var rows []report.Migration
	cells := 0
	for _, vm := range vms {
		cells += len(vm.Needs.Nodes)
		if len(rows) == maxMigrationRows || cells > maxMigrationCells {
			p.Remark("all %d VMs were judged; the report lists targets for the %d that have the fewest", len(vms), len(rows))
			break
		}
		row := report.Migration{VM: *views.VMIs.Ref(vm), Node: vm.Node.Name, Targets: []string{}}
		for _, node := range vm.Needs.Nodes {
			if node != vm.Node {
				row.Targets = append(row.Targets, node.Name)
			}
		}
		rows = append(rows, row)
	}
	p.SetMigrations(rows)
}
