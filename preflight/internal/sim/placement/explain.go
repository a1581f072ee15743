package placement

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Rejection is one reason for which some nodes refuse a pod.
type Rejection struct {
	Filter Filter
	// Nodes are the first few of them, and Count says how many there are.
	Nodes []*corev1.Node
	Count int
	// Name is the taint's key, the resource, the CSI driver or the topology key; or the caller's own reason.
	Name string
	// Need is the amount of the resource, the host port, or the constraint's maxSkew. CPU is in millicores.
	Need int64
	// Free is the most of the resource that one of the nodes has left.
	Free int64
	// Volumes names the volumes that tie the pod to other nodes.
	Volumes []string
	// Selector is that of the affinity term.
	Selector string
	// MinDomains is set when a spread constraint has fewer domains than this.
	MinDomains int32
	// CountsCordoned is set when a spread constraint counts cordoned and tainted nodes.
	CountsCordoned bool
}

// Explain says why each node refuses a pod, the nearest misses first. Extra may give a reason of the caller's own for a
// node within the pod's reach, or Fits; it may be nil.
func (c *Cluster) Explain(pod *Pod, extra func(*Node) (Filter, string)) []Rejection {
	type reason struct {
		refusal
		name string
	}
	shape := pod.Shape
	c.resolve(shape.group)
	r := c.reachOf(shape)
	var reasons []reason
	nodes := map[reason][]*Node{}
	for _, node := range c.Nodes {
		if !node.Present || pod.Only != nil && node != pod.Only {
			continue
		}
		this := reason{refusal: r.refuses(node)}
		if this.filter == Tainted {
			this = reason{refusal{filter: Tainted}, node.taints[this.index].Key}
		} else if extra != nil {
			if filter, name := extra(node); filter != Fits {
				this = reason{refusal{filter: filter}, name}
			}
		}
		if this.filter == Fits {
			this.refusal = c.refuses(shape, node)
		}
		if this.filter == Fits {
			continue
		}
		if nodes[this] == nil {
			reasons = append(reasons, this)
		}
		nodes[this] = append(nodes[this], node)
	}
	slices.SortStableFunc(reasons, func(a, b reason) int { return cmp.Compare(b.filter, a.filter) })
	var rejections []Rejection
	for _, each := range reasons {
		rejection := Rejection{Filter: each.filter, Name: each.name}
		c.addDetails(&rejection, shape, each.index, nodes[each])
		rejections = append(rejections, rejection)
	}
	return rejections
}

// addDetails takes the index of the resource, port, volume or term that the filter is about.
func (c *Cluster) addDetails(r *Rejection, shape *Shape, index int, nodes []*Node) {
	const listed = 4
	r.Count = len(nodes)
	for _, node := range nodes[:min(len(nodes), listed)] {
		r.Nodes = append(r.Nodes, node.Object)
	}
	shortage := func(need int64, free func(*Node) int64) {
		r.Need = need
		for _, node := range nodes {
			r.Free = max(r.Free, free(node))
		}
	}
	term := func(k *counter) {
		r.Name = k.topology.key
		r.Selector = k.selections[0].selector.String()
	}
	switch r.Filter {
	case VolumeElsewhere:
		r.Volumes = volumeNames(shape)
	case NoCPU:
		shortage(shape.cpu, func(n *Node) int64 { return n.cpu.free() })
	case NoMemory:
		shortage(shape.memory, func(n *Node) int64 { return n.memory.free() })
	case NoOtherResource:
		other := shape.others[index]
		r.Name = string(c.resources[other.resource])
		shortage(other.amount, func(n *Node) int64 { return c.freeOther(n, other.resource) })
	case PortTaken:
		r.Need = int64(shape.ports[index].HostPort)
	case AttachLimit:
		r.Name = shape.attachments[index].driver
	case NoTopologyLabel, Skewed:
		s := shape.spreads[index]
		r.Name = s.topology.key
		r.Need = int64(s.maxSkew)
		r.CountsCordoned = s.scope.keepsCordoned
		if len(s.scope.sizes) < int(s.minDomains) {
			r.MinDomains = s.minDomains
		}
	case NoCompanion:
		term(shape.affinity[index])
	case Repelled:
		term(shape.antiAffinity[index])
	case Repels:
		term(shape.group.counters[index])
	}
}

func volumeNames(shape *Shape) []string {
	var names []string
	for _, volume := range shape.volumes {
		if volume.Spec.NodeAffinity != nil || len(shape.reach.volumes) == 0 {
			names = append(names, volume.Name)
		}
	}
	return names
}
