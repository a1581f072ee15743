package readiness

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

var diskSpace = &check.Check{
	ID:      "disk-space",
	Summary: "No node is seen to lack room for the new images",
	Cause: "An upgrade in place puts new images beside the old. Above 85% of the disk the kubelet deletes unused " +
		"images, the preloaded ones too, which a cluster with no registry can't get back. Under disk pressure it " +
		"evicts pods and admits few new ones. Harvester refuses to start if its 13 GiB of images would cross that " +
		"line.",
	Evidence: "Each node's DiskPressure condition, the size of its disk, and the images that it lists. Pressure, or " +
		"a disk too small even when empty, is a blocker on Harvester and a warning elsewhere. Listed images that " +
		"leave too little room are a warning, since they share layers and may be on another disk. Free space is in " +
		"the kubelet's statistics: --kubelet-stats reads them, and a troubleshoot.sh bundle may hold them. They " +
		"replace the estimate, and too little room is then a blocker on Harvester. Without them a pass doesn't prove " +
		"that there is room.",
	Remedy: "Remove unused images with `crictl rmi --prune` (not where no registry can give them back), " +
		"clear old logs, or grow the disk.",
	Needs: []*snapshot.View{views.Nodes.View},
	Uses:  []*snapshot.View{views.OfferedReleases.View},
	Skip: func(p *check.Pass) string {
		if len(p.Hop.Nodes) > 0 && len(keptNodes(p)) == 0 {
			return "the upgrade replaces the nodes, and their disks with them"
		}
		return ""
	},
	Run: func(p *check.Pass) {
		needs, unmeasured := needsOf(p), 0
		for _, node := range keptNodes(p) {
			disks, measured := views.DisksOf(p.Snapshot, node.Name)
			if !measured {
				unmeasured++
			}
			finding := needs.judgePressure(node)
			if finding == nil && measured {
				finding = needs.judgeFreeSpace(node, disks)
			} else if finding == nil {
				finding = needs.estimateFreeSpace(node)
			}
			if finding != nil {
				finding.Object = views.Nodes.Ref(node)
				finding.Remedy.Text = "Free space on the node's disk (unused images, logs), or grow it."
				p.Report(*finding)
			}
		}
		noteUnmeasured(p, unmeasured)
	},
}

// keptNodes returns the nodes that get the new images on the disks that they have now.
func keptNodes(p *check.Pass) []*corev1.Node {
	return slices.DeleteFunc(slices.Clone(p.Hop.Nodes), func(node *corev1.Node) bool {
		return p.Hop.FateOf(node) != upgrade.Kept
	})
}

func noteUnmeasured(p *check.Pass, nodes int) {
	cause, _ := views.Unread.Get(p.Snapshot.Facts, views.KubeletDisks)
	switch {
	case nodes == 0:
	case cause != "":
		p.Note("free space was not measured on %s (%s)", words.Count(nodes, "node"), cause)
	default:
		p.Note("free space was not measured on %s; --kubelet-stats asks a live cluster's kubelets",
			words.Count(nodes, "node"))
	}
}
