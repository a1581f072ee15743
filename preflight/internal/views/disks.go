package views

import (
	"errors"
	"fmt"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// DisksUnread is the fact that says why a kubelet that was asked gave no statistics.
const DisksUnread = "unread/disks"

// diskFormat is how a snapshot stores a node's disks: size, used and available bytes of the root disk, then of the image disk.
const diskFormat = "%d %d %d %d %d %d"

// Disk is a filesystem as its kubelet measured it. Blocks that are reserved for root are neither used nor available.
type Disk struct {
	Size      int64 `json:"capacityBytes"`
	Used      int64 `json:"usedBytes"`
	Available int64 `json:"availableBytes"`
}

func (d Disk) plausible() bool {
	return d.Size > 0 && min(d.Used, d.Available) >= 0 && max(d.Used, d.Available) <= d.Size
}

// Disks are the filesystems of a node's kubelet and of its images, which are often the same.
type Disks struct{ Root, Images Disk }

// KubeletSummary is the part that we read of a kubelet's answer to /stats/summary.
type KubeletSummary struct {
	Node struct {
		Name    string `json:"nodeName"`
		Root    Disk   `json:"fs"`
		Runtime struct {
			Images Disk `json:"imageFs"`
		} `json:"runtime"`
	} `json:"node"`
}

// NoteIn adds the node's disks to a snapshot's facts.
func (k *KubeletSummary) NoteIn(facts map[string]string) error {
	root, images := k.Node.Root, k.Node.Runtime.Images
	if k.Node.Name == "" || !root.plausible() {
		return errors.New("the kubelet's statistics have no figures for its disk")
	}
	if !images.plausible() {
		images = root
	}
	facts["disks/"+k.Node.Name] = fmt.Sprintf(diskFormat, root.Size, root.Used, root.Available, images.Size, images.Used, images.Available)
	return nil
}

// DisksOf returns a node's disks, if its kubelet's statistics were read.
func DisksOf(s *snapshot.Snapshot, node string) (d Disks, measured bool) {
	_, err := fmt.Sscanf(s.Facts["disks/"+node], diskFormat,
		&d.Root.Size, &d.Root.Used, &d.Root.Available, &d.Images.Size, &d.Images.Used, &d.Images.Available)
	return d, err == nil && d.Root.plausible() && d.Images.plausible()
}
