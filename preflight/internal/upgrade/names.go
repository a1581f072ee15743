package upgrade

// The names of the platforms that the rules of KubeVirt, Longhorn and webhooks still ask for.
const (
	Harvester = "harvester"
	OpenShift = "openshift"
	TKGI      = "tkgi"
	EKS       = "eks"
	GKE       = "gke"
	AKS       = "aks"
)
