package harvester

import "github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"

// vmRules come from two places: the running release admits the Upgrade, and the target's scripts empty the nodes.
func vmRules(hop *upgrade.Hop) upgrade.VMRules {
	return upgrade.VMRules{
		WaitsForAll:           true,
		StopsLeftovers:        !targets(hop, "1.2.2"),
		StopsStranded:         targets(hop, "1.7.0"),
		StopsAllBesideWitness: runs(hop, "1.6.0"),
		RefusesTied:           runs(hop, "1.2.2"),
		RefusesLocalMedia:     runs(hop, "1.4.1") && !runs(hop, "1.8.0"),
		RefusesStaleHotplug:   runs(hop, "1.8.2"),
		CanRestore:            runs(hop, "1.6.0"),
		RaisesQuota:           runs(hop, "1.2.0"),
		UpgradeVM:             !runs(hop, "1.7.0"),
		UpgradeVMPassesCPU:    runs(hop, "1.4.2"),
	}
}

func volumeRules(hop *upgrade.Hop) upgrade.VolumeRules {
	return upgrade.VolumeRules{
		RefusesDegraded:       true,
		RefusesSingleAttached: runs(hop, "1.3.0"),
		RefusesSingleDetached: runs(hop, "1.5.0"),
		AllowsStopped:         runs(hop, "1.4.0"),
		LoosensPolicy:         targets(hop, "1.4.0"),
	}
}

// targets tells whether the target is this release or a later one. One such as "1.2" stands for its last patch.
func targets(hop *upgrade.Hop, release string) bool {
	target := hop.Target
	return !target.Known() || target.AtLeast(release) ||
		!target.HasPatch && target.Minor == upgrade.ParseVersion(release).Minor
}
