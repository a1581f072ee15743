package kubevirt

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// StopsAll tells whether the upgrade shuts every VM down by design, as Harvester does on one node beside a witness.
func (f *Fleet) StopsAll() bool {
	if f.hop.Strategy == upgrade.Restart {
		return true
	}
	nodes := views.Nodes.List(f.snapshot)
	return f.hop.VMs.StopsAllBesideWitness && len(nodes) == 2 && slices.ContainsFunc(nodes, isWitness)
}

func isWitness(node *corev1.Node) bool {
	_, witness := node.Labels["node-role.harvesterhci.io/witness"]
	return witness
}

// harvesterTies lists what makes Harvester count a VM as non-migratable. Its rules are stricter than KubeVirt's.
func (f *Fleet) harvesterTies(vm *VM) []string {
	if !f.hop.VMs.RefusesTied {
		return nil
	}
	var ties []string
	if len(vm.Spec.NodeSelector) > 0 {
		ties = append(ties, "it has the nodeSelector "+labels.Set(vm.Spec.NodeSelector).String())
	}
	for _, device := range vm.Spec.Domain.Devices.HostDevices {
		ties = append(ties, "it has the host device "+device.Name)
	}
	matches := func(node *corev1.Node) bool {
		ignored := f.hop.VMs.StopsAllBesideWitness && isWitness(node)
		return node != vm.Node && !ignored && vm.matchesAffinity(node)
	}
	if vm.nodeAffinity() != nil && !slices.ContainsFunc(views.Nodes.List(f.snapshot), matches) {
		ties = append(ties, "its required node affinity matches no other node")
	}
	if f.hop.VMs.RefusesLocalMedia {
		ties = append(ties, localMedia(vm.VMI)...)
	}
	return ties
}

// readIdle keeps a VMI that doesn't run if Harvester's webhook, which looks at every one, objects to it.
func (f *Fleet) readIdle(vmi *views.VMI) {
	vm := &VM{VMI: vmi, Node: &corev1.Node{}}
	if ties := f.harvesterTies(vm); len(ties) > 0 && !f.StopsAll() && vmi.DeletionTimestamp == nil {
		vm.Fate = f.tied(ties)
		if vm.Outcome == Refused {
			f.Idle = append(f.Idle, vm)
		}
	}
}

func localMedia(vmi *views.VMI) []string {
	var media []string
	for _, disk := range vmi.Spec.Domain.Devices.Disks {
		if disk.CDROM != nil {
			media = append(media, "it has the CD-ROM "+disk.Name)
		}
	}
	for _, volume := range vmi.Spec.Volumes {
		if volume.ContainerDisk != nil {
			media = append(media, "it has the container disk "+volume.Name)
		}
	}
	return media
}

func (f *Fleet) tied(ties []string) Fate {
	fate := Fate{
		Outcome:  Refused,
		Obstacle: Tied,
		Facts:    ties,
		Rule:     "Harvester refuses an upgrade while such a VM is switched on",
	}
	switch {
	case f.RestoresVMs():
		fate.Outcome = Stops
		fate.Rule = "upgrade-config has restoreVM, so Harvester stops such a VM and starts it again afterwards"
	case f.hop.VMs.CanRestore && !views.HarvesterSettings.Complete(f.snapshot):
		fate.Outcome = Unseen
	}
	return fate
}

// RestoresVMs tells whether Harvester is set to stop and restart the VMs that it can't migrate.
func (f *Fleet) RestoresVMs() bool {
	var config struct {
		RestoreVM bool `json:"restoreVM"`
	}
	setting := views.HarvesterSettings.Get(f.snapshot, "", "upgrade-config").Effective()
	return f.hop.VMs.CanRestore && snapshot.Unmarshal([]byte(setting), &config) == nil && config.RestoreVM
}
