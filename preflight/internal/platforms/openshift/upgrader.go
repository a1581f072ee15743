package openshift

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/pools"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// machineConfigOperator rolls each MachineConfigPool, and all pools side by side.
type machineConfigOperator struct{ pools.Upgrader }

func newMachineConfigOperator() machineConfigOperator {
	return machineConfigOperator{pools.Upgrader{
		ID: "machine-config-operator", Called: "OpenShift", Everywhere: "the Machine Config Operator rolls OpenShift's nodes",
		Roll: upgrade.Roll{
			Strategy: upgrade.InPlace,
			Drain:    upgrade.Drain{Force: true, DeleteEmptyDir: true, Timeout: time.Hour, RetriesErrors: true},
		},
		Phrase: "set spec.maxUnavailable of MachineConfigPool {pool} to {n}",
	}}
}

func (machineConfigOperator) Views() []*snapshot.View {
	return []*snapshot.View{views.MachineConfigPools.View, views.Infrastructures.View}
}

func (m machineConfigOperator) Groups(
	s *snapshot.Snapshot, hop *upgrade.Hop, nodes []*corev1.Node,
) []*upgrade.NodeGroup {
	owners := views.PoolsOfNodes(s)
	members := map[*views.MachineConfigPool]int{}
	for _, pool := range owners {
		members[pool]++
	}
	groups := upgrade.Split(nodes, m.Roll, func(node *corev1.Node) string {
		if pool := owners[node.Name]; pool != nil {
			return pool.Name
		}
		return ""
	})
	for _, group := range groups {
		if hop.Version.AtLeast(orderedSince) {
			slices.SortStableFunc(group.Nodes, byZoneThenAge)
			tied := func(a, b *corev1.Node) bool { return byZoneThenAge(a, b) == 0 }
			if len(slices.CompactFunc(slices.Clone(group.Nodes), tied)) == len(group.Nodes) {
				group.Order = upgrade.FixedOrder
			}
		}
		switch pool := owners[group.Nodes[0].Name]; {
		case pool == nil:
			group.Notes = []string{"no MachineConfigPool that was read selects these nodes, so they are taken one at a time"}
		case pool.Spec.Paused:
			group.Notes = []string{"the pool is paused, so it is taken to roll by itself afterwards"}
		default:
			group.MaxUnavailable = pool.MaxUnavailable(members[pool])
			group.Parallel = true
		}
		if topology(s) == singleReplica {
			group.Strategy = upgrade.Restart
			group.Note("under the topology %s it drains no node, not even an added worker", singleReplica)
		}
	}
	return groups
}

// orderedSince is the first release whose operator sorts the nodes.
const orderedSince = "4.11"

// byZoneThenAge is the operator's order: zone by zone, the oldest first in each, and nodes without a zone last.
func byZoneThenAge(a, b *corev1.Node) int {
	zoneA, zoneB := a.Labels[corev1.LabelTopologyZone], b.Labels[corev1.LabelTopologyZone]
	if (zoneA == "") != (zoneB == "") {
		return cmp.Compare(zoneB, zoneA)
	}
	return cmp.Or(cmp.Compare(zoneA, zoneB), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
}
