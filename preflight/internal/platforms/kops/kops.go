// Package kops is kOps, which replaces the instances of each instance group.
package kops

import (
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/pools"
)

// Platform is kOps.
type Platform struct{ upgrade.Upstream }

// Traits implements upgrade.Platform.
func (Platform) Traits() upgrade.Traits {
	return upgrade.Traits{Name: "kops", Title: "kOps", Etcd: upgrade.Etcd{OnManagers: true}}
}

// Detect implements upgrade.Platform.
func (Platform) Detect(s *snapshot.Snapshot) bool { return upgrade.AnyNodeHas(s, groupLabel) }

// Upgraders implements upgrade.Platform.
func (Platform) Upgraders() []upgrade.Upgrader { return upgraders.Before(rollingUpdate) }

const groupLabel = "kops.k8s.io/instancegroup"

var rollingUpdate = pools.Upgrader{
	ID: "kops", Called: "kOps", Labels: []string{groupLabel},
	Roll:   upgrade.Roll{Strategy: upgrade.Replace, Drain: upgrade.ForcedDrain(15 * time.Minute)},
	Phrase: "set spec.rollingUpdate.maxUnavailable of instance group {pool} to {n}",
}
