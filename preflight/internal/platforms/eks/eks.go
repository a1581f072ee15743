// Package eks is Amazon EKS, with its managed node groups and Fargate.
package eks

import (
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/pools"
)

// Platform is EKS.
type Platform struct{ upgrade.Upstream }

// Traits implements upgrade.Platform.
func (Platform) Traits() upgrade.Traits {
	return upgrade.Traits{
		Name: "eks", Title: "EKS", Hosted: true,
		UpgradeComponents: "Update the kube-proxy add-on, which EKS leaves to you.",
	}
}

// Detect goes by the version only without managers: EKS Anywhere has the same suffix, and is rolled by Cluster API.
func (Platform) Detect(s *snapshot.Snapshot) bool {
	return upgrade.AnyNodeHas(s, "eks.amazonaws.com/nodegroup", computeType) ||
		upgrade.AnyVersionHas(s, "-eks-") && !upgrade.ManagersInSight(s)
}

// Upgraders implements upgrade.Platform.
func (Platform) Upgraders() []upgrade.Upgrader { return upgraders.Before(fargate{}, nodeGroups) }

var nodeGroups = pools.Upgrader{
	ID: "eks-node-group", Called: "EKS",
	Labels: []string{"eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name"},
	Roll: upgrade.Roll{
		Strategy: upgrade.Surge, CordonsAll: true,
		Drain: upgrade.Drain{Force: true, DeleteEmptyDir: true, Timeout: 15 * time.Minute, Repeats: true},
	},
	Note:   "updateConfig doesn't show in the API, so its defaults are assumed, without --force",
	Phrase: "set updateConfig.maxUnavailable of node group {pool} to {n}",
}
