package upgrade

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Goal is what ends a running upgrade.
type Goal struct {
	Target Version
	// NodeTarget is what VersionOf must reach. It is not known where a node's version says nothing.
	NodeTarget Version
	VersionOf  func(*corev1.Node) Version
	// WaitsFor is what the platform has yet to do beside the nodes, or "".
	WaitsFor string
}

// GoalSetter is a Platform whose upgrade is not simply over when each kubelet has the target's version.
type GoalSetter interface {
	// Goal returns false where the kubelets' versions are all that there is to go by.
	Goal(*snapshot.Snapshot, *Hop) (Goal, bool)
}

// KubeletVersion returns the version that a node's kubelet reports.
func KubeletVersion(node *corev1.Node) Version {
	return ParseVersion(node.Status.NodeInfo.KubeletVersion)
}

// Newest returns the latest of a version and those of the nodes.
func Newest(version Version, nodes []*corev1.Node, versionOf func(*corev1.Node) Version) Version {
	for _, node := range nodes {
		if own := versionOf(node); own.Reaches(version) {
			version = own
		}
	}
	return version
}
