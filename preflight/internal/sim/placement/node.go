package placement

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Node is a node with what is left on it.
type Node struct {
	// Present and Cordoned are set through Cluster.SetState.
	Present, Cordoned bool
	CordonedAtFirst   bool
	// Unreachable is set when its kubelet has stopped reporting.
	Unreachable bool
	zone        int32
	// ID is the node's index in Cluster.Nodes.
	ID   int
	Pods []*Pod

	cpu, memory, pods account
	// scoredCPU and scoredMemory count a small default for containers that request nothing.
	scoredCPU, scoredMemory int64
	// others is indexed as Cluster.resources is, and grows on demand.
	others []int64

	Object *corev1.Node
	// original names the node of the snapshot that this one is, or is made like.
	original string
	// taints are those that keep pods away, but for the cordon's.
	taints, softTaints []corev1.Taint
	attachLimits       map[string]int
}

type account struct{ used, offered int64 }

func (a account) free() int64 { return a.offered - a.used }

// plenty is more than any pod asks for.
const plenty = 1 << 50

// offered takes a node that states no amount for one whose status was cut from the dump, not for one without room.
func offered(node *corev1.Node, name corev1.ResourceName, scale resource.Scale) account {
	amount, stated := node.Status.Allocatable[name]
	if !stated {
		return account{offered: plenty}
	}
	return account{offered: amount.ScaledValue(scale)}
}

// CPU returns the millicores that are requested and allocatable.
func (n *Node) CPU() (requested, allocatable int64) { return n.cpu.used, n.cpu.offered }

// Memory returns the bytes that are requested and allocatable.
func (n *Node) Memory() (requested, allocatable int64) { return n.memory.used, n.memory.offered }

// AddCopy adds an absent node that is made like another one, as a node group would make it.
func (c *Cluster) AddCopy(like *Node, name string) *Node {
	return c.addNode(copyNode(like.Object, name), like.Object.Name)
}

func copyNode(like *corev1.Node, name string) *corev1.Node {
	object := &corev1.Node{}
	object.Name, object.Labels = name, maps.Clone(like.Labels)
	for key, value := range object.Labels {
		if key == corev1.LabelHostname || value == like.Name {
			object.Labels[key] = name
		}
	}
	object.Spec.Taints = slices.DeleteFunc(slices.Clone(like.Spec.Taints), func(t corev1.Taint) bool {
		return strings.HasPrefix(t.Key, "node.kubernetes.io/")
	})
	object.Status.Allocatable = like.Status.Allocatable
	object.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return object
}

func (c *Cluster) addNode(object *corev1.Node, original string) *Node {
	node := &Node{
		ID: len(c.Nodes), Object: object, original: original, CordonedAtFirst: object.Spec.Unschedulable,
		cpu: offered(object, corev1.ResourceCPU, resource.Milli), memory: offered(object, corev1.ResourceMemory, 0),
		pods: offered(object, corev1.ResourcePods, 0),
	}
	node.sortTaints()
	c.noteTaints(node)
	if csi := views.CSINodes.Get(c.snapshot, "", original); csi != nil {
		node.attachLimits = map[string]int{}
		for _, driver := range csi.Spec.Drivers {
			if driver.Allocatable != nil && driver.Allocatable.Count != nil {
				node.attachLimits[driver.Name] = int(*driver.Allocatable.Count)
			}
		}
	}
	c.Nodes = append(c.Nodes, node)
	c.byName[object.Name] = node
	for _, t := range c.topologies {
		t.add(node)
	}
	node.zone = c.topology(corev1.LabelTopologyZone).of(node)
	for _, s := range c.scopes {
		s.add(node)
	}
	return node
}

func (n *Node) sortTaints() {
	for _, taint := range n.Object.Spec.Taints {
		switch {
		case taint.Key == corev1.TaintNodeUnschedulable:
			n.CordonedAtFirst = true
		case taint.Effect == corev1.TaintEffectPreferNoSchedule:
			n.softTaints = append(n.softTaints, taint)
		default:
			n.taints = append(n.taints, taint)
		}
	}
	if status := views.NodeCondition(n.Object, corev1.NodeReady).Status; status != "" && status != corev1.ConditionTrue {
		n.Unreachable = status == corev1.ConditionUnknown
		n.taints = append(n.taints, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
	}
}

func (n *Node) charge(d *demand, sign int64) {
	n.cpu.used += sign * d.cpu
	n.memory.used += sign * d.memory
	n.pods.used += sign
	n.scoredCPU += sign * d.scoredCPU
	n.scoredMemory += sign * d.scoredMemory
	for _, other := range d.others {
		for len(n.others) <= other.resource {
			n.others = append(n.others, 0)
		}
		n.others[other.resource] += sign * other.amount
	}
}

func (c *Cluster) freeOther(n *Node, index int) int64 {
	total := c.offers(n, c.resources[index])
	if index < len(n.others) {
		return total - n.others[index]
	}
	return total
}

// topology numbers the values that nodes have for one label.
type topology struct {
	key     string
	domains []int32
	ids     map[string]int32
}

// noDomain is the domain of a node that lacks the label.
const noDomain = -1

func (c *Cluster) topology(key string) *topology {
	t := c.topologies[key]
	if t == nil {
		t = &topology{key: key, ids: map[string]int32{}}
		for _, node := range c.Nodes {
			t.add(node)
		}
		c.topologies[key] = t
	}
	return t
}

func (t *topology) add(node *Node) {
	value, labelled := node.Object.Labels[t.key]
	id, known := t.ids[value]
	switch {
	case !labelled:
		id = noDomain
	case !known:
		id = int32(len(t.ids))
		t.ids[value] = id
	}
	t.domains = append(t.domains, id)
}

func (t *topology) of(node *Node) int32 { return t.domains[node.ID] }
