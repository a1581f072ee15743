package longhorn

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// disk is one that takes new replicas. A replica needs its nominal size to be unpromised, and its data to be free.
type disk struct {
	node             *corev1.Node
	nodeTags, tags   []string
	unpromised, free int64
}

func (st *Storage) disks() []disk {
	minimum := st.percentage("storage-minimal-available-percentage", 25)
	overProvisioning := st.percentage("storage-over-provisioning-percentage", 100)
	var disks []disk
	for _, host := range views.LonghornNodes.In(st.snapshot, st.Namespace) {
		node := views.Nodes.Get(st.snapshot, "", host.Name)
		if node == nil || !host.Spec.AllowScheduling || host.Spec.EvictionRequested {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(host.Spec.Disks)) {
			spec, status := host.Spec.Disks[name], host.Status.Disks[name]
			if !spec.AllowScheduling || spec.EvictionRequested {
				continue
			}
			d := disk{
				node: node, nodeTags: host.Spec.Tags, tags: spec.Tags,
				unpromised: int64(float64(status.Maximum-spec.Reserved)*overProvisioning) - int64(status.Scheduled),
				free:       int64(status.Available) - int64(float64(status.Maximum)*minimum),
			}
			if status.Conditions.Get("Schedulable").Status == "False" {
				d.free = 0
			}
			disks = append(disks, d)
		}
	}
	return disks
}

// evict places the replicas that must leave a node, largest first, and returns a hold for each that finds no disk.
func (p *play) evict(volumes []*Volume, from *corev1.Node) []*operator.Hold {
	if len(volumes) == 0 || len(views.LonghornNodes.In(p.snapshot, p.Namespace)) == 0 {
		return nil
	}
	slices.SortStableFunc(volumes, func(a, b *Volume) int { return cmp.Compare(b.Spec.Size, a.Spec.Size) })
	left := slices.Clone(p.allDisks)
	var holds []*operator.Hold
	for _, volume := range volumes {
		takes := func(d disk) bool { return p.refuses(d, volume) == "" }
		if i := slices.IndexFunc(left, takes); i >= 0 {
			left[i].unpromised -= int64(volume.Spec.Size)
			left[i].free -= int64(volume.Status.ActualSize)
			continue
		}
		hold := p.noDisk(volume, from, left)
		switch group := p.hop.GroupOf(from); {
		case group != nil && group.Strategy == upgrade.Surge:
			hold.Doubt = "the disks of the new node"
		case slices.ContainsFunc(p.allDisks, takes) && p.fitTogether(volumes):
			hold.Doubt = "where Longhorn puts the node's other replicas"
		}
		holds = append(holds, hold)
	}
	return holds
}

// inService tells whether a disk takes replicas now. A replaced node's successor is taken to have the like of it.
func (p *play) inService(d disk) bool {
	return p.cluster.Schedulable(d.node.Name) || p.wiped[d.node.Name] && p.hop.FateOf(d.node) != upgrade.Retired
}

// fitTogether tells whether the disks in service have, between them, the room for all these volumes.
func (p *play) fitTogether(volumes []*Volume) bool {
	var room int64
	for _, d := range p.allDisks {
		if d.free > 0 && p.inService(d) {
			room += max(d.unpromised, 0)
		}
	}
	for _, volume := range volumes {
		room -= int64(volume.Spec.Size)
	}
	return room >= 0
}

// refuses says why a disk can't take a new replica of the volume, or "".
func (p *play) refuses(d disk, volume *Volume) string {
	sharesNodes := volume.Spec.SoftAntiAffinity == "enabled" ||
		volume.Spec.SoftAntiAffinity != "disabled" && p.setting("replica-soft-anti-affinity") == "true"
	holdsCopy := func(r *views.LonghornReplica) bool { return r.Spec.Node == d.node.Name && r.Spec.FailedAt == "" }
	switch {
	case !p.inService(d):
		return "is not in service"
	case volume.isStrictLocal():
		return "can't take a strict-local volume"
	case !sharesNodes && !p.wiped[d.node.Name] && slices.ContainsFunc(volume.Replicas, holdsCopy):
		return "has a replica of it already"
	case !hasAll(d.nodeTags, volume.Spec.NodeSelector) || !hasAll(d.tags, volume.Spec.DiskSelector):
		return "lacks the volume's tags"
	case d.unpromised < int64(volume.Spec.Size) || d.free <= int64(volume.Status.ActualSize):
		return "has too little room above Longhorn's reserves"
	}
	return ""
}

func hasAll(tags, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(tag string) bool { return !slices.Contains(tags, tag) })
}

func (p *play) noDisk(volume *Volume, from *corev1.Node, disks []disk) *operator.Hold {
	var causes words.Causes
	for _, d := range disks {
		if d.node != from {
			causes.Add(d.node.Name, p.refuses(d, volume))
		}
	}
	size := fmt.Sprintf("its size is %s, with %s of data",
		words.Bytes(int64(volume.Spec.Size)), words.Bytes(int64(volume.Status.ActualSize)))
	hold := newHold(volume, "no-disk")
	hold.Cause = "No disk can take the replica of Longhorn volume " + volume.Title() + " that must leave " + from.Name
	hold.Evidence = append([]string{volume.Summary(), size}, causes.Lines()...)
	hold.Evidence = append(hold.Evidence, p.policyLine()+" until the replica has moved")
	hold.Remedy.Text = "Add a node or a disk with room for the replica."
	if p.hasCopyBeside(volume, from) {
		hold.Remedy.Text += " Or set node-drain-policy to " + EvictLast + ", which leaves this replica where it is."
	}
	return hold
}
