package openshift

// The tests are in a package of their own, since checktest imports every platform.
var (
	ClusterOperators = clusterOperators
	PoolConvergence  = poolConvergence
	Mounts           = mounts
)
