package kubevirt

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// Outcome is what becomes of a VM in its node's turn.
type Outcome int

// The outcomes.
const (
	Migrates Outcome = iota // Given room on a target.
	Stops                   // It is shut down, and the drain goes on.
	MayHold                 // The drain waits for something that the API doesn't show.
	Holds                   // The drain waits for ever.
	Refused                 // Harvester doesn't start the upgrade.
	Unseen                  // The evidence is missing.
)

// Obstacle is why a VM doesn't simply migrate. Its value is the reason of the finding.
type Obstacle string

// The obstacles.
const (
	Restarted     Obstacle = "restarted"
	Tied          Obstacle = "tied-to-node"
	Deleted       Obstacle = "deleted"
	NoStrategy    Obstacle = "no-eviction-strategy"
	OtherOwner    Obstacle = "external-eviction"
	NotMigratable Obstacle = "not-migratable"
	NoNode        Obstacle = "no-other-node"
	NoCPU         Obstacle = "no-compatible-cpu"
	NoQuota       Obstacle = "over-quota"
	NoRoom        Obstacle = "no-room"
	NoEvidence    Obstacle = "unseen"
)

// Fate is an outcome with its cause.
type Fate struct {
	Outcome  Outcome
	Obstacle Obstacle
	// Facts show the obstacle; Rule says how KubeVirt or the platform answers it.
	Facts []string
	Rule  string
	// Doubt is set where the outcome is MayHold. It completes "it depends on …".
	Doubt string
}

// fateOf gives what holds for a VM in any roll. Whether one that may migrate finds a target is left to the roll.
func (f *Fleet) fateOf(vm *VM) Fate {
	if group := f.hop.GroupOf(vm.Node); group != nil && group.KeepsPods {
		return Fate{}
	}
	if f.StopsAll() {
		return Fate{Outcome: Stops, Obstacle: Restarted}
	}
	if ties := f.harvesterTies(vm); len(ties) > 0 {
		return f.tied(ties)
	}
	if !f.hop.Upgrades(vm.Node) {
		return Fate{}
	}
	migratable := vm.Status.Conditions.Get("LiveMigratable")
	switch {
	case f.hop.DrainOf(vm.Node).DeletesPods:
		return Fate{
			Outcome: Stops, Obstacle: Deleted,
			Rule: "only an eviction starts a migration, and this drain deletes pods",
		}
	case vm.Strategy == "":
		return Fate{Outcome: Unseen}
	case vm.Strategy == External:
		return Fate{
			Outcome:  MayHold,
			Obstacle: OtherOwner,
			Rule:     "with evictionStrategy External, KubeVirt refuses the eviction until another controller removes the VM",
			Doubt:    "what that controller does",
		}
	case vm.Strategy == None:
		return f.evicted(vm, Fate{Obstacle: NoStrategy}, "with evictionStrategy None, the eviction shuts the VM down")
	case migratable.Status == "False":
		fate := Fate{
			Obstacle: NotMigratable,
			Facts:    []string{words.Clip("LiveMigratable is False: " + migratable.Reason + " " + migratable.Message)},
		}
		if vm.Strategy == LiveMigrateIfPossible {
			return f.evicted(vm, fate, "with evictionStrategy LiveMigrateIfPossible, the eviction shuts such a VM down")
		}
		return f.held(vm, fate, "with evictionStrategy LiveMigrate, KubeVirt answers every eviction of such a VM with 429")
	case vm.Pod == nil && vm.Status.MigrationState != nil && vm.Model == HostModel:
		return Fate{Outcome: Unseen} // Only the launcher records the CPU that the VM booted on.
	}
	return Fate{}
}

func (f *Fleet) raisesQuota() bool { return f.hop.VMs.RaisesQuota }

// overQuota is the fate of a VM whose namespace can't hold a second launcher pod beside the first.
func (f *Fleet) overQuota(vm *VM) Fate {
	if !f.raisesQuota() {
		return f.held(vm, Fate{Obstacle: NoQuota},
			"KubeVirt refuses the eviction, and can't create the migration's target pod")
	}
	return Fate{
		Outcome:  MayHold,
		Obstacle: NoQuota,
		Rule:     "Harvester raises the quota that Rancher manages for the length of a migration, but no other quota",
		Doubt:    "whether Rancher manages this quota",
	}
}

// evicted is the fate of a VM that KubeVirt lets a drain shut down. Harvester never gets as far as the drain.
func (f *Fleet) evicted(vm *VM, fate Fate, rule string) Fate {
	if f.hop.VMs.WaitsForAll {
		return f.held(vm, fate, rule)
	}
	fate.Outcome, fate.Rule = Stops, rule
	return fate
}

// held is the fate of a VM that stays until the platform gives up on it, if it ever does.
func (f *Fleet) held(vm *VM, fate Fate, rule string) Fate {
	fate.Outcome, fate.Rule = Holds, rule
	drain := f.hop.DrainOf(vm.Node)
	switch {
	case f.hop.VMs.StopsLeftovers:
		fate.Outcome = Stops
		fate.Rule = "an upgrade to Harvester 1.2.1 or older shuts down the VMs that are left after 20 minutes"
	case f.hop.VMs.WaitsForAll:
		fate.Rule = "before it drains a node, Harvester waits without limit for every VM to migrate"
	case drain.DeletesAfterTimeout && drain.Timeout > 0:
		fate.Outcome = Stops
		fate.Rule = f.hop.RolledBy(vm.Node) + " removes the pods that are left after " + words.Age(drain.Timeout)
	}
	return fate
}

// stranded is the fate of a VM whose migration starts and finds no target.
func (f *Fleet) stranded(vm *VM, fate Fate) Fate {
	if f.hop.VMs.StopsStranded {
		fate.Outcome = Stops
		fate.Rule = "an upgrade to Harvester 1.7.0 or later shuts a VM down once its migration has failed"
		return fate
	}
	return f.held(vm, fate, "KubeVirt refuses the eviction and retries the migration for ever; "+
		"LiveMigratable=True never looks at other nodes")
}
