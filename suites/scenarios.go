// Package suites holds the built-in scenarios, one to a file, the compiler of scenario files, and the runner that makes
// Ginkgo specs of both and gives them clusters.
package suites

import (
	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/chaos/mesh"
)

// All lists the scenarios in the order that they run.
func All() []Scenario {
	return []Scenario{
		// These share no cluster, so they lose nothing by going first.
		gatedUpgrade,
		removedSetting,
		upgradeInterrupted,
		upgradeOnTwoManagers,
		etcdRestore,
		managerLostMidUpgrade,
		scaleUpAfterUpgrade,
		localVolumeReplaced,

		// These leave their cluster healthy, and share it.
		stuckDrain,
		finalizerHoldsDrain,
		cordonRace,
		webhookDeadlock,
		prunedConfig,
		oldBootImage,
		nodePartitioned,
		workerDeleted,
		quorumLost,
		podKillDuringDrain,
		alertsDrainStalled,
		alertsPoolStalled,
		alertsMachinesNeverJoin,
		alertsQuietUpgrade,
		alertsManagerLost,
		sonobuoyPlugin,

		// These need a cluster of their own, or use theirs up.
		managerDeleted,
		promotionFails,
		cordonedPromotion,
	}
}

// Faults lists every type of fault that a scenario may write to the journal, for a heal in another process.
func Faults() []chaos.Fault {
	return []chaos.Fault{
		&faults.Cordon{},
		&faults.Drain{},
		&faults.Create{},
		&faults.Patch{},
		&faults.Pause{},
		&faults.Partition{},
		&faults.Destroy{},
		&faults.Boot{},
		&faults.Command{},
		&faults.Helm{},
		&mesh.Fault{},
		&act{},
	}
}
