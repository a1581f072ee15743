package plan

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/progress"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// arrivedNodes holds the names of the hop's nodes that evidently run its target already.
func arrivedNodes(s *snapshot.Snapshot, hop *upgrade.Hop) map[string]bool {
	// A kubelet's version doesn't show the patch release of a platform that has numbers of its own.
	ownPatch := hop.Target.Compare(hop.TargetKubernetes) != 0 && hop.Target.MinorOnly() == hop.Version.MinorOnly()
	if hop.TargetAssumed || ownPatch {
		return nil
	}
	nodes := progress.Read(s, hop).Nodes
	someBehind := slices.ContainsFunc(nodes, func(node progress.Node) bool { return node.Behind })
	if !someBehind && !hop.Version.Reaches(hop.Target) {
		return nil // Their versions say nothing of this hop.
	}
	arrived := map[string]bool{}
	for _, node := range nodes {
		arrived[node.Name] = !node.Behind
	}
	return arrived
}
