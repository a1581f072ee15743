package progress

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// A MachineGroup is the Machines of one owner, which outlives them.
type MachineGroup struct {
	// Waiting counts those that have no node yet.
	Waiting int
	// OldestWaiting and NewestJoined are times of creation, and zero where there is no such Machine.
	OldestWaiting, NewestJoined time.Time
}

// MachineGroups returns the Machines of OpenShift and Cluster API by their owner's namespace/name.
// One without an owner is a group of its own.
func MachineGroups(s *snapshot.Snapshot) map[string]*MachineGroup {
	groups := map[string]*MachineGroup{}
	add := func(machine metav1.Object, joined bool) {
		name := machine.GetName()
		if owner := metav1.GetControllerOfNoCopy(machine); owner != nil {
			name = owner.Name
		}
		name = machine.GetNamespace() + "/" + name
		if groups[name] == nil {
			groups[name] = &MachineGroup{}
		}
		switch group, made := groups[name], machine.GetCreationTimestamp().Time; {
		case joined && made.After(group.NewestJoined):
			group.NewestJoined = made
		case !joined && machine.GetDeletionTimestamp() == nil:
			if group.Waiting++; group.Waiting == 1 || made.Before(group.OldestWaiting) {
				group.OldestWaiting = made
			}
		}
	}
	for _, machine := range views.Machines.List(s) {
		add(machine, machine.Status.NodeRef.Name != "")
	}
	for _, machine := range views.CAPIMachines.List(s) {
		add(machine, machine.Status.NodeRef.Name != "")
	}
	return groups
}
