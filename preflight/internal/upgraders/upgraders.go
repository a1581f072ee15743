// Package upgraders lists the upgraders that may be found on any platform. Those of one platform are in its package.
package upgraders

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/autoscaler"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/clusterapi"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/karpenter"
)

// Before puts the upgraders that any cluster may have ahead of a platform's own.
func Before(own ...upgrade.Upgrader) []upgrade.Upgrader {
	return append([]upgrade.Upgrader{karpenter.Upgrader{}, clusterapi.Upgrader{}}, own...)
}

// Supplies returns whatever adds nodes for Pending pods in this cluster.
func Supplies(s *snapshot.Snapshot, hop *upgrade.Hop) []*upgrade.Supply {
	supplies := slices.Concat(karpenter.Supplies(s, hop), autoscaler.Supplies(s, hop))
	if supplier, ok := hop.Platform.(upgrade.Supplier); ok {
		supplies = append(supplies, supplier.Supplies(s, hop)...)
	}
	return supplies
}
