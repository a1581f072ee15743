// Package kubectl is the upgrader that is assumed where no other shows: a person or a script that runs kubectl drain.
package kubectl

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/pools"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Drain takes the nodes in name order, one at a time.
var Drain = byHand(upgrade.UsersOrder)

// DrainInAnyOrder is for platforms whose tools pick the order.
var DrainInAnyOrder = byHand(upgrade.AnyOrder)

type drain struct{ pools.Upgrader }

func byHand(order upgrade.Order) upgrade.Upgrader {
	flags := upgrade.ForcedDrain(0)
	flags.Concurrent = true
	return drain{pools.Upgrader{
		ID: "kubectl-drain", Called: "kubectl drain",
		Labels: []string{
			"pool", "nodepool", "node-pool", "nodegroup", "node-group",
			"doks.digitalocean.com/node-pool", "lke.linode.com/pool-id", "worker.gardener.cloud/pool",
		},
		Roll:   upgrade.Roll{Strategy: upgrade.InPlace, Order: order, Drain: flags},
		Phrase: "drain at most {n} at a time",
	}}
}

// Recognise finds nothing, since kubectl leaves no mark.
func (drain) Recognise(*snapshot.Snapshot) func(*corev1.Node) string {
	return func(*corev1.Node) string { return "" }
}

// Groups keeps name order, so it tells pools apart only where that order takes them one after another.
func (d drain) Groups(s *snapshot.Snapshot, hop *upgrade.Hop, nodes []*corev1.Node) []*upgrade.NodeGroup {
	groups := d.Upgrader.Groups(s, hop, nodes)
	var order []*corev1.Node
	for _, group := range groups {
		order = append(order, group.Nodes...)
	}
	if slices.Equal(order, nodes) && !views.IsManager(nodes[0]) {
		return groups
	}
	return []*upgrade.NodeGroup{{Nodes: nodes, Roll: d.Roll}}
}
