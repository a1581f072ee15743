// Package impact finds what the release data means for one cluster and one hop. It returns plain data, which the
// checks, the rehearsal and the plan put into words.
package impact

import (
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// Upgrade is a hop of a cluster, beside what is known of its target.
type Upgrade struct {
	Data     *releases.Data
	Snapshot *snapshot.Snapshot
	Hop      *upgrade.Hop
	Traits   releases.Traits
	// Running is the control plane's Kubernetes minor. It and Target are zero where they are not known.
	Running, Target releases.Minor
	// Workloads lists what runs in the cluster.
	Workloads func() []*Workload

	onCgroupV1 func() map[string]bool
}

// New joins the three.
func New(data *releases.Data, s *snapshot.Snapshot, hop *upgrade.Hop) *Upgrade {
	return &Upgrade{
		Data: data, Snapshot: s, Hop: hop, Traits: data.TraitsOf(hop.Name),
		Running:   MinorOf(hop.Kubernetes),
		Target:    MinorOf(hop.TargetKubernetes),
		Workloads: sync.OnceValue(func() []*Workload { return workloadsOf(s) }),

		onCgroupV1: sync.OnceValue(func() map[string]bool { return nodesWithCgroupEvents(s) }),
	}
}

// MinorOf returns the minor of a Kubernetes version, or zero.
func MinorOf(version upgrade.Version) releases.Minor {
	if version.Major != 1 {
		return 0
	}
	return releases.Minor(version.Minor)
}

// Reaches tells whether the control plane gets to a minor in this hop.
func (u *Upgrade) Reaches(minor releases.Minor) bool { return crosses(u.Running, minor, u.Target) }

// ReachesOn tells whether a node's kubelet, or its successor's, gets to a minor in this hop.
func (u *Upgrade) ReachesOn(node *corev1.Node, minor releases.Minor) bool {
	return u.upgrades(node) && crosses(kubeletMinor(node), minor, u.Target)
}

func (u *Upgrade) upgrades(node *corev1.Node) bool {
	fate := u.Hop.FateOf(node)
	return fate != upgrade.Untouched && fate != upgrade.Retired
}

func kubeletMinor(node *corev1.Node) releases.Minor {
	return releases.MinorOf(node.Status.NodeInfo.KubeletVersion)
}

// crosses takes an unknown start for the minor before the target.
func crosses(from, minor, to releases.Minor) bool {
	if from == 0 {
		from = to - 1
	}
	return from < minor && minor <= to
}
