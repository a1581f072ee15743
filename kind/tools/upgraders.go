package tools

var (
	// karpenter is Karpenter with its kwok provider.
	karpenter  = goModule{name: "karpenter", version: "1.14.1"}
	clusterAPI = goModule{name: "cluster-api", version: "1.13.6"}
)
