package views

import (
	"errors"
	"fmt"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// diskFormat is how a snapshot stores a node's disks: size, used and available bytes of the root disk, then of the
// image disk.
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
func (k *KubeletSummary) NoteIn(facts snapshot.Facts) error {
	root, images := k.Node.Root, k.Node.Runtime.Images
	if k.Node.Name == "" || !root.plausible() {
		return errors.New("the kubelet's statistics have no figures for its disk")
	}
	if !images.plausible() {
		images = root
	}
	nodeDisks.Set(facts, k.Node.Name, Disks{Root: root, Images: images})
	return nil
}

// DisksOf returns a node's disks, if its kubelet's statistics were read.
func DisksOf(s *snapshot.Snapshot, node string) (Disks, bool) {
	d, measured := nodeDisks.Get(s.Facts, node)
	return d, measured && d.Root.plausible() && d.Images.plausible()
}

// MarshalText gives the form in which snapshots store the disks.
func (d Disks) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, diskFormat,
		d.Root.Size, d.Root.Used, d.Root.Available, d.Images.Size, d.Images.Used, d.Images.Available), nil
}

// UnmarshalText reads what MarshalText wrote.
func (d *Disks) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), diskFormat,
		&d.Root.Size, &d.Root.Used, &d.Root.Available, &d.Images.Size, &d.Images.Used, &d.Images.Available)
	return err
}
