package upgrade

// VMRules is what a platform that runs KubeVirt adds to KubeVirt's own rules. It is zero on any other.
type VMRules struct {
	// WaitsForAll is set where no drain begins until every VM has left the node, whatever its eviction strategy.
	WaitsForAll bool
	// StopsLeftovers is set where that wait has a limit, and StopsStranded where a failed migration ends it.
	StopsLeftovers, StopsStranded bool
	// StopsAllBesideWitness is set where one node and a witness are upgraded with every VM shut down.
	StopsAllBesideWitness bool
	// RefusesTied is set where an upgrade doesn't start while a VM is tied to its node. RefusesLocalMedia counts
	// CD-ROMs and container disks as ties, and RefusesStaleHotplug does so for a hot-plugged volume that is gone.
	RefusesTied, RefusesLocalMedia, RefusesStaleHotplug bool
	// CanRestore is set where a setting has such VMs stopped and started again.
	CanRestore bool
	// RaisesQuota is set where a namespace's quota is raised for the length of a migration.
	RaisesQuota bool
	// UpgradeVM is set where a VM serves the new images, and UpgradeVMPassesCPU where it takes its host's CPU as it is.
	UpgradeVM, UpgradeVMPassesCPU bool
}

// VolumeRules is what a platform that runs Longhorn adds to Longhorn's own rules. It is zero on any other.
type VolumeRules struct {
	// These say with which volumes an upgrade doesn't start.
	RefusesDegraded, RefusesSingleAttached, RefusesSingleDetached bool
	// AllowsStopped is set where the default drain policy lets a stopped replica's node go.
	AllowsStopped bool
	// LoosensPolicy is set where the upgrade sets that policy in place of Longhorn's default.
	LoosensPolicy bool
}
