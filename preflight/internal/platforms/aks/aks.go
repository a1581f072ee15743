// Package aks is Azure Kubernetes Service.
package aks

import (
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/pools"
)

// Platform is AKS.
type Platform struct{ upgrade.Upstream }

// Traits implements upgrade.Platform.
func (Platform) Traits() upgrade.Traits {
	return upgrade.Traits{Name: "aks", Title: "AKS", Hosted: true}
}

// Detect implements upgrade.Platform.
func (Platform) Detect(s *snapshot.Snapshot) bool {
	return upgrade.AnyNodeHas(s, "kubernetes.azure.com/cluster", poolLabel)
}

// Upgraders implements upgrade.Platform.
func (Platform) Upgraders() []upgrade.Upgrader { return upgraders.Before(nodePools) }

const poolLabel = "kubernetes.azure.com/agentpool"

var nodePools = pools.Upgrader{
	ID: "aks-node-pool", Called: "AKS", Labels: []string{poolLabel},
	Roll:   upgrade.Roll{Strategy: upgrade.Surge, Reimages: true, Drain: upgrade.ForcedDrain(30 * time.Minute)},
	Note:   "the pool's upgrade settings don't show in the API, so a surge of 1 and the default timeout are assumed",
	Phrase: "update node pool {pool} with --max-surge {n}",
}

// firstLTS is the oldest minor with long-term support. Every later one has it.
const firstLTS = 27

// Path marks the hops that a cluster with long-term support may leave out: it may go as far as the kubelets' skew
// allows.
func (p Platform) Path(from, to upgrade.Version) []upgrade.Step {
	steps := p.Upstream.Path(from, to)
	reach := upgrade.KubeletSkew(from.Minor)
	for i := range steps {
		if from.Minor >= firstLTS && i < len(steps)-1 && (i+1)%reach != 0 {
			steps[i].Skippable = "AKS lets a cluster with long-term support skip it; the API doesn't show the support plan"
		}
	}
	return steps
}
