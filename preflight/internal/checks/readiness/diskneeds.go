package readiness

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

const (
	gibibyte = 1 << 30
	// collectAt is the share of a disk above which the kubelet deletes unused images, by default.
	collectAt = 0.85
	// otherImages is a low allowance for the images of an upgrade whose platform names no figure.
	otherImages = 1 * gibibyte
)

// diskNeeds is what an upgrade asks of each node's disk, and what follows where that is not met.
type diskNeeds struct {
	hop *upgrade.Hop
	// incoming is what the upgrade adds; free, what must be available before it starts.
	incoming, free int64
	severity       report.Severity
	consequence    string
}

func needsOf(p *check.Pass) diskNeeds {
	asked := p.Hop.Disk
	if asked.Images == 0 {
		return diskNeeds{
			p.Hop, otherImages, 0, report.Warning, ", so the upgrade's images may be deleted or its pods evicted",
		}
	}
	return diskNeeds{p.Hop, asked.Images, asked.Free, report.Blocker, ", so " + p.Hop.Title + " will refuse the upgrade"}
}

func (n diskNeeds) unmet(node *corev1.Node, reason, fault string, evidence ...string) *check.Finding {
	return &check.Finding{
		Severity: n.severity,
		Reason:   reason,
		Message:  n.hop.NodeTitle(node) + " " + fault + n.consequence,
		Evidence: evidence,
	}
}

func (n diskNeeds) judgePressure(node *corev1.Node) *check.Finding {
	pressure := views.NodeCondition(node, corev1.NodeDiskPressure)
	if pressure.Status != corev1.ConditionTrue {
		return nil
	}
	return n.unmet(node, "disk-pressure", "is short of disk space already",
		"DiskPressure has been True for "+words.Age(n.hop.Now.Sub(pressure.LastTransitionTime.Time)))
}

func (n diskNeeds) judgeFreeSpace(node *corev1.Node, disks views.Disks) *check.Finding {
	// The kubelet's collector looks at what is not available on the image disk; a platform's own test, at what is used
	// on the root disk.
	disk, taken := disks.Images, disks.Images.Size-disks.Images.Available
	if n.hop.Disk.Images > 0 {
		disk, taken = disks.Root, disks.Root.Used
	}
	var rule string
	switch share := float64(taken+n.incoming) / float64(disk.Size); {
	case disk.Available < n.free:
		rule = n.hop.Title + " asks for " + words.Bytes(n.free)
	case share > collectAt:
		rule = fmt.Sprintf("about %s of new images would fill it to %.1f%%, and images are deleted above %.0f%%",
			words.Bytes(n.incoming), share*100, collectAt*100)
		if n.hop.Disk.Images > 0 && !n.hop.Disk.RefusesOverflow {
			n.severity, n.consequence = report.Warning, ", so the upgrade's images may be deleted"
		}
	default:
		return nil
	}
	return n.unmet(node, "low-disk", "has too little free disk space",
		"its kubelet reports "+words.Bytes(disk.Available)+" free of "+words.Bytes(disk.Size), rule)
}

func (n diskNeeds) estimateFreeSpace(node *corev1.Node) *check.Finding {
	size := node.Status.Capacity.StorageEphemeral().Value()
	room := min(int64(float64(size)*collectAt), size-n.free+n.incoming)
	var images int64
	for _, image := range node.Status.Images {
		images += image.SizeBytes
	}
	if size == 0 || images+n.incoming <= room {
		return nil
	}
	budget := fmt.Sprintf("its disk has %s, of which %s may be filled; the upgrade adds about %s",
		words.Bytes(size), words.Bytes(max(room, 0)), words.Bytes(n.incoming))
	if n.incoming > room {
		return n.unmet(node, "small-disk", "has a disk too small for the new images", budget)
	}
	n.severity, n.consequence = report.Warning, ", so the upgrade may be refused or lose them"
	return n.unmet(node, "full-of-images", "may lack room for the new images",
		budget, "the images that it lists add up to "+words.Bytes(images)+", counting shared layers each time")
}
