// Package rancher holds RKE2 and k3s, which are upgraded in the same ways.
package rancher

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/kubectl"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/pools"
)

var restoreServer = []string{
	"Take an etcd snapshot.",
	"Bring the missing server back; if it is lost, delete its Node, which removes its member.",
	"Join a new server with the version that the others run.",
	"Wait until every server has EtcdIsVoter=True.",
}

// The two platforms.
var (
	RKE2 upgrade.Platform = platform{suffix: "+rke2", traits: upgrade.Traits{
		Name: "rke2", Title: "RKE2", RestoreManager: restoreServer,
		Certificates: upgrade.Certificates{Renewal: "On each manager in turn, run `rke2 certificate check`; " +
			"if need be stop rke2-server, run `rke2 certificate rotate`, and start it."},
	}}

	K3s upgrade.Platform = platform{suffix: "+k3s", traits: upgrade.Traits{
		Name: "k3s", Title: "k3s", RestoreManager: restoreServer,
		Etcd: upgrade.Etcd{Otherwise: "SQLite or an external datastore"},
		Certificates: upgrade.Certificates{Renewal: "On each manager in turn, run `k3s certificate check`; " +
			"if need be stop k3s, run `k3s certificate rotate`, and start it."},
	}}
)

type platform struct {
	upgrade.Upstream
	// suffix follows the Kubernetes version in each release's name.
	suffix string
	traits upgrade.Traits
}

func (p platform) Traits() upgrade.Traits { return p.traits }

func (p platform) Detect(s *snapshot.Snapshot) bool { return upgrade.AnyVersionHas(s, p.suffix) }

// Upgraders has Rancher ahead of Cluster API: its nodes have Machines too, and are upgraded in place.
func (platform) Upgraders() []upgrade.Upgrader {
	return append([]upgrade.Upgrader{provisioning, plans{}}, upgraders.Before(kubectl.DrainInAnyOrder)...)
}

// provisioning is Rancher, for the clusters that it made.
var provisioning = provisioner{pools.Upgrader{
	ID: "rancher", Called: "Rancher", Labels: []string{"rke.cattle.io/machine"},
	Roll: upgrade.Roll{Strategy: upgrade.InPlace, Drain: upgrade.ForcedDrain(0)},
	Note: "upgradeStrategy is in Rancher's own cluster, so a forced drain is assumed; if its drain is off, as it is " +
		"by default, pass --strategy restart",
	Phrase: "set rkeConfig.upgradeStrategy.workerConcurrency of the cluster in Rancher to {n}",
}}

type provisioner struct{ pools.Upgrader }

// Groups keeps the nodes together, since Rancher's settings are for all workers and its label names single Machines.
func (p provisioner) Groups(_ *snapshot.Snapshot, _ *upgrade.Hop, nodes []*corev1.Node) []*upgrade.NodeGroup {
	return []*upgrade.NodeGroup{{Nodes: nodes, Roll: p.Roll, Notes: []string{p.Note}}}
}
