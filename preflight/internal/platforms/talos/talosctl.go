package talos

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/pools"
)

type talosctl struct{ pools.Upgrader }

func newTalosctl() talosctl {
	return talosctl{pools.Upgrader{
		ID: "talosctl", Called: "Talos", Everywhere: "the nodes run Talos",
		Roll:   upgrade.Roll{Strategy: upgrade.InPlace, Drain: upgrade.ForcedDrain(5 * time.Minute)},
		Note:   "`talosctl upgrade`, which moves the OS, drains and reboots each node",
		Phrase: "run `talosctl upgrade` on at most {n} at a time",
	}}
}

func (t talosctl) Groups(s *snapshot.Snapshot, hop *upgrade.Hop, nodes []*corev1.Node) []*upgrade.NodeGroup {
	if !isOS(hop.Target) {
		t.Roll.Strategy = upgrade.Restart
		t.Note = "`talosctl upgrade-k8s`, which moves Kubernetes, restarts each kubelet and drains nothing"
	}
	return t.Upgrader.Groups(s, hop, nodes)
}

// Setting is empty for upgrade-k8s, which always takes one node at a time.
func (t talosctl) Setting(group *upgrade.NodeGroup, atOnce int) string {
	if group.Strategy == upgrade.Restart {
		return ""
	}
	return t.Upgrader.Setting(group, atOnce)
}
