package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

type cause int

// The reasons for which a node refuses a pod.
const (
	fits cause = iota
	tainted
	notSelected
	volumeElsewhere
	cordoned
	noCPU
	noMemory
	noPodSlot
	noOther
	portTaken
	attachLimit
	noTopology
	skewed
	noCompanion
	repelled
	repels
)

// refusal is a cause, with the index of the taint, resource, port, volume or term that it is about.
type refusal struct {
	cause cause
	index int
}

// refuses applies the filters that depend on the cluster's state, to a present node within the pod's reach.
func (c *Cluster) refuses(shape *Shape, node *Node) refusal {
	if node.Cordoned && !shape.reach.toleratesCordon {
		return refusal{cause: cordoned}
	}
	if r := c.roomRefuses(shape, node); r.cause != fits {
		return r
	}
	if len(shape.ports) > 0 {
		for _, other := range node.Pods {
			if i := shape.clash(other.Shape.demand); i >= 0 {
				return refusal{portTaken, i}
			}
		}
	}
	if len(node.attachLimits) > 0 {
		if i := slices.IndexFunc(shape.volumes, func(v *corev1.PersistentVolume) bool { return overAttachLimit(shape, v, node) }); i >= 0 {
			return refusal{attachLimit, i}
		}
	}
	if r := shape.spreadRefuses(node); r.cause != fits {
		return r
	}
	return shape.affinityRefuses(node)
}

func (c *Cluster) roomRefuses(shape *Shape, node *Node) refusal {
	switch {
	case shape.cpu > 0 && shape.cpu > node.cpu.free():
		return refusal{cause: noCPU}
	case shape.memory > 0 && shape.memory > node.memory.free():
		return refusal{cause: noMemory}
	case node.pods.free() < 1:
		return refusal{cause: noPodSlot}
	}
	for i, other := range shape.others {
		if other.amount > c.freeOther(node, other.resource) {
			return refusal{noOther, i}
		}
	}
	return refusal{}
}

// overAttachLimit tells whether the pod would take the node past its limit for this volume's driver.
func overAttachLimit(shape *Shape, volume *corev1.PersistentVolume, node *Node) bool {
	if volume.Spec.CSI == nil {
		return false
	}
	driver := volume.Spec.CSI.Driver
	limit, limited := node.attachLimits[driver]
	if !limited {
		return false
	}
	var attached []*corev1.PersistentVolume
	attach := func(s *Shape) {
		for _, v := range s.volumes {
			if v.Spec.CSI != nil && v.Spec.CSI.Driver == driver && !slices.Contains(attached, v) {
				attached = append(attached, v)
			}
		}
	}
	for _, other := range node.Pods {
		attach(other.Shape)
	}
	before := len(attached)
	attach(shape)
	return len(attached) > before && len(attached) > limit
}

// HasRoom tells whether a kubelet would admit a pod that names its node and so bypasses the scheduler.
func (c *Cluster) HasRoom(shape *Shape, node *Node) bool {
	return node.Present && c.roomRefuses(shape, node).cause == fits
}
