// Package gke is Google Kubernetes Engine.
package gke

import (
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/pools"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Platform is GKE.
type Platform struct{ upgrade.Upstream }

// Traits implements upgrade.Platform.
func (Platform) Traits() upgrade.Traits {
	return upgrade.Traits{Name: "gke", Title: "GKE", Hosted: true}
}

// Detect asks for a hosted control plane: Google Distributed Cloud has the same suffix, and managers of its own.
func (Platform) Detect(s *snapshot.Snapshot) bool {
	return (upgrade.AnyNodeHas(s, poolLabel) || upgrade.AnyVersionHas(s, "-gke.")) && !upgrade.ManagersInSight(s)
}

// Upgraders implements upgrade.Platform.
func (Platform) Upgraders() []upgrade.Upgrader { return upgraders.Before(nodePools) }

const poolLabel = "cloud.google.com/gke-nodepool"

var nodePools = pools.Upgrader{
	ID: "gke-node-pool", Called: "GKE", Labels: []string{poolLabel},
	Roll: upgrade.Roll{
		Strategy: upgrade.Surge,
		Drain:    upgrade.Drain{Force: true, DeleteEmptyDir: true, Timeout: time.Hour, DeletesAfterTimeout: true},
	},
	Note:   "the pool's upgrade settings don't show in the API, so maxSurge 1 and maxUnavailable 0 are assumed",
	Phrase: "update node pool {pool} with --max-surge-upgrade={n} --max-unavailable-upgrade=0",
}

// Supplies implements upgrade.Supplier. Autopilot and auto-provisioning make new pools, of whatever a pod needs.
func (Platform) Supplies(s *snapshot.Snapshot, _ *upgrade.Hop) []*upgrade.Supply {
	for _, node := range views.Nodes.List(s) {
		if strings.HasPrefix(node.Name, "gk3-") || strings.HasPrefix(node.Labels[poolLabel], "nap-") {
			return []*upgrade.Supply{{Autoscaler: "GKE's node auto-provisioning", Name: "a new node pool"}}
		}
	}
	return nil
}

// KubeletSkew is narrower than upstream's: see https://cloud.google.com/kubernetes-engine/versioning.
func (Platform) KubeletSkew(_, _ int) (int, string) { return 2, "GKE" }
