// Package talos is Talos Linux, whose OS and Kubernetes are upgraded apart.
package talos

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// Talos 1.N runs Kubernetes up to 1.(N+newestAhead), and from 1.7 on none before 1.(N+oldestAhead). That holds for
// each release in siderolabs/talos, pkg/machinery/compatibility, up to 1.14.
const (
	newestAhead  = 23
	oldestAhead  = 18
	lastReviewed = 14
)

// Platform is Talos.
type Platform struct{ upgrade.Upstream }

var _ interface {
	check.PathJudge
	upgrade.GoalSetter
} = Platform{}

// Traits implements upgrade.Platform.
func (Platform) Traits() upgrade.Traits {
	return upgrade.Traits{
		Name: "talos", Title: "Talos", Etcd: upgrade.Etcd{OnManagers: true},
		UpgradeComponents: "Run `talosctl upgrade-k8s` again with the same --to.",
		RestoreManager: []string{
			"Take an etcd snapshot.",
			"Bring the missing node back; if it is lost, remove its member with `talosctl etcd remove-member`.",
			"Join a new control-plane node with the version that the others run.",
		},
	}
}

// Detect implements upgrade.Platform.
func (Platform) Detect(s *snapshot.Snapshot) bool { return upgrade.AnyNodeRuns(s, "Talos") }

// isOS tells a Talos release from a Kubernetes one. Talos 1.0 ran Kubernetes 1.21 and later, so the two series don't
// meet before Talos 1.21.
func isOS(version upgrade.Version) bool { return version.Major == 1 && version.Minor < 21 }

// osOf reads a name such as "Talos (v1.11.2)".
func osOf(node *corev1.Node) upgrade.Version {
	release, found := strings.CutPrefix(node.Status.NodeInfo.OSImage, "Talos (")
	if !found {
		return upgrade.Version{}
	}
	return upgrade.ParseVersion(strings.TrimSuffix(release, ")"))
}

// Running is the oldest node's Talos release if the target is one, and otherwise the Kubernetes version.
func (Platform) Running(s *snapshot.Snapshot, kubernetes, target upgrade.Version) upgrade.Version {
	if isOS(target) {
		return oldestOS(s)
	}
	return kubernetes
}

func oldestOS(s *snapshot.Snapshot) upgrade.Version {
	var oldest upgrade.Version
	for _, node := range views.Nodes.List(s) {
		if own := osOf(node); own.Known() && (!oldest.Known() || own.Compare(oldest) < 0) {
			oldest = own
		}
	}
	return oldest
}

// KubernetesOf is not known for a Talos release, which ships none.
func (Platform) KubernetesOf(release upgrade.Version) upgrade.Version {
	if isOS(release) {
		return upgrade.Version{}
	}
	return release
}

// Refine leaves Kubernetes as it is when the OS is upgraded. Otherwise the hop's versions are Kubernetes' own.
func (Platform) Refine(_ *snapshot.Snapshot, hop *upgrade.Hop) {
	if isOS(hop.Target) {
		hop.TargetKubernetes = hop.Kubernetes
	} else {
		hop.VersionTitle = "Kubernetes"
	}
}

// Upgraders implements upgrade.Platform.
func (Platform) Upgraders() []upgrade.Upgrader { return upgraders.Before(newTalosctl()) }

// Goal implements upgrade.GoalSetter.
func (Platform) Goal(_ *snapshot.Snapshot, hop *upgrade.Hop) (upgrade.Goal, bool) {
	return upgrade.Goal{Target: hop.Target, NodeTarget: hop.Target, VersionOf: osOf}, isOS(hop.Target)
}

// JudgePath holds the Kubernetes version within the range that the OS supports.
func (Platform) JudgePath(p *check.Pass) *check.PathFault {
	if isOS(p.Hop.Target) {
		return judgeOSTarget(p)
	}
	needed := upgrade.Minor(1, p.Hop.Target.Minor-newestAhead)
	tooOld := slices.DeleteFunc(slices.Clone(views.Nodes.List(p.Snapshot)), func(node *corev1.Node) bool {
		own := osOf(node)
		return !own.Known() || own.Minor > lastReviewed || own.Compare(needed) >= 0
	})
	// A skipped minor is refused whatever the OS, and is the first thing to mend.
	if len(tooOld) == 0 || len(p.Hop.Path()) > 1 {
		return nil
	}
	oldest := oldestOS(p.Snapshot)
	return &check.PathFault{
		Severity: p.ForTarget(), Reason: "os-too-old",
		Fault: fmt.Sprintf("will be refused: Talos %s supports Kubernetes up to 1.%d",
			oldest.MinorOnly(), oldest.Minor+newestAhead),
		Remedy: fmt.Sprintf("Upgrade Talos to %s first. That drains each node, so run preflight with --to %s before it.",
			needed, needed),
		Evidence: []string{fmt.Sprintf("older than Talos %s: %s", needed, words.List(words.Names(tooOld)))},
	}
}

func judgeOSTarget(p *check.Pass) *check.PathFault {
	target, kubernetes := p.Hop.Target, p.Hop.Kubernetes
	oldest := upgrade.Minor(1, target.Minor+oldestAhead)
	if target.Minor < 7 || target.Minor > lastReviewed || !kubernetes.Known() || kubernetes.Compare(oldest) >= 0 {
		return nil
	}
	return &check.PathFault{
		Severity: p.ForTarget(), Reason: "kubernetes-too-old",
		Fault:    fmt.Sprintf("will be refused: Talos %s supports Kubernetes from %s on", target.MinorOnly(), oldest),
		Remedy:   fmt.Sprintf("Bring Kubernetes to %s with `talosctl upgrade-k8s` first.", oldest),
		Evidence: []string{"the cluster runs Kubernetes " + kubernetes.Text},
	}
}

// Path goes through each minor, as Talos recommends, though its installer takes a release that is two ahead.
func (p Platform) Path(from, to upgrade.Version) []upgrade.Step {
	steps := p.Upstream.Path(from, to)
	if isOS(to) && len(steps) == 2 {
		steps[0].Skippable = "Talos installs over a release that is two minors older, but tests only adjacent ones"
	}
	return steps
}
