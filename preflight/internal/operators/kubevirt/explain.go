package kubevirt

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// obstacles gives how each obstacle reads after "VM name", and its remedy.
var obstacles = map[Obstacle]struct{ cause, remedy string }{
	Tied:    {"is tied to its node", "Remove what ties it, and restart it."},
	Deleted: {"is never asked to migrate", "Have the drain evict pods, or migrate the VM before its node's turn."},
	NoStrategy: {
		"has evictionStrategy None", "Set spec.template.spec.evictionStrategy to LiveMigrateIfPossible, and restart the VM.",
	},
	OtherOwner:    {"leaves its eviction to another controller", "Make sure that this controller runs."},
	NotMigratable: {"can't be live-migrated", "Remove the cause (a disk needs ReadWriteMany), and restart the VM."},
	NoNode: {
		"has no other node to migrate to", "Bring a node that can take it into service, or loosen its selectors.",
	},
	NoCPU:   {"needs a CPU that no other available node has", ""},
	NoQuota: {"has no quota left for its migration", "Raise the quota by the size of the namespace's largest VM."},
	NoRoom: {
		"finds no node that can take its second launcher pod", "Free room on a node that can take it, or add one.",
	},
}

// Explain puts a fate in words: the first half of a finding's message, its evidence and its remedy.
func (f *Fleet) Explain(vm *VM, fate Fate) (cause string, evidence []string, remedy report.Remedy) {
	text := obstacles[fate.Obstacle]
	evidence = slices.Concat(fate.Facts, []string{fate.Rule})
	if fate.Obstacle == NoCPU {
		text.remedy, evidence = f.ModelAdvice(), slices.Insert(evidence, 0, f.Origin(vm))
	}
	if fate.Outcome == Stops {
		remedy.Text = text.remedy + " Or plan for the outage."
	} else {
		remedy = vm.OrStop(text.remedy)
	}
	if fate.Outcome == Refused && f.hop.VMs.CanRestore {
		remedy.Text += " With restoreVM in the setting upgrade-config, Harvester stops and restarts it for you."
	}
	return "VM " + words.Name(vm) + " " + text.cause, evidence, remedy
}

// OrStop adds the remedy that always works. Its command exists only for a VMI that a VirtualMachine controls.
func (vm *VM) OrStop(text string) report.Remedy {
	remedy := report.Remedy{Text: text + " Or shut the VM down until the upgrade has ended."}
	for _, owner := range vm.OwnerReferences {
		if owner.Kind == "VirtualMachine" {
			remedy.Commands = []string{words.Command("virtctl", "stop", "--namespace="+vm.Namespace, "--", owner.Name)}
		}
	}
	return remedy
}

// ModelAdvice says how to make a VM fit every host.
func (f *Fleet) ModelAdvice() string {
	if len(f.CommonModels) == 0 {
		return "The nodes have no CPU model in common, so add a node with the same CPU."
	}
	return "Set spec.template.spec.domain.cpu.model to a model that every node offers (" + words.List(f.CommonModels) +
		"), drop the features that some lack, and restart the VM."
}

// Origin says where a VM's CPU needs come from.
func (f *Fleet) Origin(vm *VM) string {
	text := "it runs on " + vm.Node.Name + " (" + f.HostCPU(vm.Node) + ") with CPU model " + vm.Model
	if vm.Inherits {
		text += ", and has kept the needs of the node where it booted"
	}
	return text
}
