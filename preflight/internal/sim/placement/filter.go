package placement

// Filter is a reason for which a node refuses a pod. The later ones are the nearer misses.
type Filter int

// The filters.
const (
	Fits            Filter = iota
	OwnNode                // The pod is to move, and is on this node now.
	ByCaller               // The caller has a reason of its own.
	Tainted                // The pod doesn't tolerate a taint.
	NotSelected            // Its node selector or node affinity doesn't match.
	VolumeElsewhere        // One of its volumes is out of reach.
	Cordoned
	NoCPU
	NoMemory
	NoPodSlot
	NoOtherResource
	PortTaken
	AttachLimit
	NoTopologyLabel // The node lacks the label that a spread constraint goes by.
	Skewed          // A spread constraint would exceed its maxSkew.
	NoCompanion     // Its pod affinity finds no pod.
	Repelled        // Its anti-affinity finds a pod.
	Repels          // Another pod's anti-affinity finds it.
)

// refusal is a filter, with the index of the taint, resource, port, volume or term that it is about.
type refusal struct {
	filter Filter
	index  int
}

// refuses applies the filters that depend on the cluster's state, to a present node within the pod's reach.
func (c *Cluster) refuses(shape *Shape, node *Node) refusal {
	if node.Cordoned && !shape.reach.toleratesCordon {
		return refusal{filter: Cordoned}
	}
	if r := c.roomRefuses(shape, node); r.filter != Fits {
		return r
	}
	if len(shape.ports) > 0 {
		for _, other := range node.Pods {
			if i := shape.clash(other.Shape.demand); i >= 0 {
				return refusal{PortTaken, i}
			}
		}
	}
	if len(node.attachLimits) > 0 {
		if i := overAttachLimit(shape, node); i >= 0 {
			return refusal{AttachLimit, i}
		}
	}
	if r := shape.spreadRefuses(node); r.filter != Fits {
		return r
	}
	return shape.affinityRefuses(node)
}

func (c *Cluster) roomRefuses(shape *Shape, node *Node) refusal {
	switch {
	case shape.cpu > 0 && shape.cpu > node.cpu.free():
		return refusal{filter: NoCPU}
	case shape.memory > 0 && shape.memory > node.memory.free():
		return refusal{filter: NoMemory}
	case node.pods.free() < 1:
		return refusal{filter: NoPodSlot}
	}
	for i, other := range shape.others {
		if other.amount > c.freeOther(node, other.resource) {
			return refusal{NoOtherResource, i}
		}
	}
	return refusal{}
}

// HasRoom tells whether a kubelet would admit a pod that names its node and so bypasses the scheduler.
func (c *Cluster) HasRoom(shape *Shape, node *Node) bool {
	return node.Present && c.roomRefuses(shape, node).filter == Fits
}
