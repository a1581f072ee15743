// Package tkgi is Tanzu Kubernetes Grid Integrated, once called PKS, whose nodes BOSH rolls.
package tkgi

import (
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/pools"
)

// Platform is TKGI.
type Platform struct{ upgrade.Upstream }

// Traits implements upgrade.Platform.
func (Platform) Traits() upgrade.Traits {
	return upgrade.Traits{
		Name: "tkgi", Alias: "pks", Title: "TKGI", Hosted: true, UpgradesAsOne: true,
		InstanceLabel: "bosh.id", InstanceFormat: "BOSH instance worker/%s",
	}
}

// Detect implements upgrade.Platform.
func (Platform) Detect(s *snapshot.Snapshot) bool { return upgrade.AnyNodeHas(s, "bosh.id") }

// Upgraders implements upgrade.Platform.
func (Platform) Upgraders() []upgrade.Upgrader { return upgraders.Before(bosh) }

var bosh = pools.Upgrader{
	ID: "bosh", Called: "TKGI", Everywhere: "BOSH rolls every node of TKGI",
	Roll: upgrade.Roll{
		Strategy: upgrade.InPlace,
		Drain:    upgrade.Drain{Force: true, DeleteEmptyDir: true, GracePeriod: 10 * time.Second},
	},
	Note:   "the plan's drain settings don't show in the API, so its defaults are assumed",
	Phrase: "set Worker VM Max in Flight to {n}",
}
