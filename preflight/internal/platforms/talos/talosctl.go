package talos

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/pools"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// talosctlDrainsFrom is the first release whose nodes talosctl drains, and fails if it can't. An older node drains
// itself, logs the pods that it could not evict, and reboots.
const talosctlDrainsFrom = "1.13"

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
	if running := oldestOS(s); running.Known() && !running.AtLeast(talosctlDrainsFrom) {
		t.Roll.Drain.DeletesAfterTimeout = true
		t.Roll.Drain.GracePeriod = time.Minute
	}
	if isOS(hop.Target) {
		groups := t.Upgrader.Groups(s, hop, nodes)
		if nodes[0] == views.Nodes.List(s)[0] { // This is called for the managers and for the workers.
			warnOfCap(groups[0], hop)
		}
		return groups
	}
	other := &upgrade.OtherUpgrade{Title: "an upgrade of Talos itself", Roll: t.Roll}
	other.Roll.MaxUnavailable = 1
	t.Roll.Strategy = upgrade.Restart
	t.Roll.KeepsPods = true
	t.Note = "`talosctl upgrade-k8s`, which moves Kubernetes, restarts each kubelet and drains nothing"
	groups := t.Upgrader.Groups(s, hop, nodes)
	if len(views.Nodes.List(s)) > 1 {
		groups[0].Other = other
	}
	return groups
}

// warnOfCap tells of an OS target that would still refuse the next Kubernetes.
func warnOfCap(group *upgrade.NodeGroup, hop *upgrade.Hop) {
	newest := hop.Target.Minor + newestAhead
	if !hop.Kubernetes.Known() || hop.Target.Minor > lastReviewed || hop.Kubernetes.Minor < newest {
		return
	}
	group.Warnings = append(group.Warnings, upgrade.Objection{
		Reason: "other-upgrade",
		Message: fmt.Sprintf("Talos %s supports Kubernetes up to 1.%d, so after this upgrade `talosctl upgrade-k8s` will "+
			"still refuse the next minor", hop.Target.MinorOnly(), newest),
		Evidence: []string{"the cluster runs Kubernetes " + hop.Kubernetes.Text},
		Remedy: report.Remedy{
			Text: fmt.Sprintf("Go on to Talos 1.%d before you upgrade Kubernetes.", hop.Kubernetes.Minor+1-newestAhead),
		},
	})
}

// Setting is empty for upgrade-k8s, which always takes one node at a time.
func (t talosctl) Setting(group *upgrade.NodeGroup, atOnce int) string {
	if group.Strategy == upgrade.Restart {
		return ""
	}
	return t.Upgrader.Setting(group, atOnce)
}
