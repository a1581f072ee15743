package progress

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

func goalOf(s *snapshot.Snapshot, hop *upgrade.Hop) upgrade.Goal {
	if setter, ok := hop.Platform.(upgrade.GoalSetter); ok {
		if own, found := setter.Goal(s, hop); found {
			return own
		}
	}
	goal := upgrade.Goal{Target: hop.Target, NodeTarget: hop.TargetKubernetes, VersionOf: upgrade.KubeletVersion}
	if hop.TargetAssumed {
		// A hosted control plane has patch releases of its own, which no kubelet follows.
		server := hop.Kubernetes
		if hop.Hosted && server.Known() {
			server = server.MinorOnly()
		}
		goal.Target = upgrade.Newest(server, hop.Nodes, upgrade.KubeletVersion)
		goal.NodeTarget = goal.Target
	}
	return goal
}
