// Package placement decides where a pod may run, by kube-scheduler's filters, and where it is likely to, by its
// scores. Counts are updated as pods move, so that one placement costs little however large the cluster is.
package placement

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/selectors"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Cluster is the nodes, and the pods that are bound to them. It is not safe for concurrent use.
type Cluster struct {
	// Nodes includes those that are absent now.
	Nodes []*Node
	// Work counts the nodes looked at and the pods moved. Callers bound their effort by it, not by the clock.
	Work int64

	snapshot      *snapshot.Snapshot
	byName        map[string]*Node
	byLabel       map[string]*labelIndex
	resources     []corev1.ResourceName
	supplies      map[corev1.ResourceName]supply
	topologies    map[string]*topology
	namespaces    []*namespace
	namespaceSets map[string]*namespaceSet
	reaches       map[string]*reach
	counters      map[string]*counter
	watching      selectors.Index[*counter]
	scopes        map[string]*scope
	// opened logs the nodes on which room appeared, so that a Pending pod is tried again only on those.
	opened []*Node
	// returned holds the last nodes that became schedulable: the emptiest, and so the scheduler's favourites.
	returned []*Node
	// lowestPriority tells when preemption is not worth trying.
	lowestPriority int32
	// cordonedWanted is set while a pod waits that may use a cordoned node. Only then are those logged.
	cordonedWanted bool
	// blocks bounds from above the room on the nodes in service, for each blockSize of them.
	blocks []room
	// binds counts the pods bound and unbound, which tells when lastRoom is out of date.
	binds     int64
	lastQuery roomQuery
	lastRoom  room
	// taintKeys holds the key of every taint on a node; generation counts the times that it has grown.
	taintKeys  map[string]bool
	generation int
	dryRun     bool
	scratch    []candidate
}

// Pod is one pod's place. Its owner may change Shape only while it is not bound.
type Pod struct {
	Shape *Shape
	// Node is nil while the pod is not bound. Only Bind and Unbind set it.
	Node *Node
	// Only, where set, is the one node that the pod may take.
	Only *Node
	// Peers are the other pods of its controller. It may be nil.
	Peers *Peers
	// ID is the caller's name for the pod, and breaks ties.
	ID int32

	// triedAt is one more than the length of the log of opened nodes when the pod last fitted nowhere, or 0.
	triedAt int32
	stamp   int64
}

// New returns the snapshot's nodes, all present and empty.
func New(s *snapshot.Snapshot) *Cluster {
	c := &Cluster{
		snapshot: s, byName: map[string]*Node{}, byLabel: map[string]*labelIndex{}, topologies: map[string]*topology{},
		reaches: map[string]*reach{}, counters: map[string]*counter{}, namespaceSets: map[string]*namespaceSet{},
		scopes: map[string]*scope{}, lowestPriority: math.MaxInt32,
		taintKeys: map[string]bool{corev1.TaintNodeUnschedulable: true},
	}
	for _, object := range views.Nodes.List(s) {
		node := c.addNode(object, object.Name)
		c.SetState(node, true, node.CordonedAtFirst)
	}
	c.listNamespaces()
	c.readDevices()
	c.Forget()
	return c
}

// Node returns the node of this name, or nil.
func (c *Cluster) Node(name string) *Node { return c.byName[name] }

// Forget drops what was remembered of failed placements. Every Pending pod must then be given to Pod.Retry.
func (c *Cluster) Forget() {
	c.opened = c.opened[:0]
	c.returned = c.returned[:0]
	c.lastQuery = roomQuery{}
	c.cordonedWanted = false
}

// Retry makes the next placement of the pod look at every node.
func (p *Pod) Retry() { p.triedAt = 0 }

// SetState makes a node present or absent, and cordoned or not. Only an empty node may become absent.
func (c *Cluster) SetState(node *Node, present, cordoned bool) {
	if node.Present == present && node.Cordoned == cordoned {
		return
	}
	node.Present = present
	node.Cordoned = cordoned
	for _, pod := range node.Pods {
		pod.Shape.group.countSpread(node, -1)
	}
	for _, s := range c.scopes {
		s.update(node)
	}
	for _, pod := range node.Pods {
		pod.Shape.group.countSpread(node, 1)
	}
	if present && !cordoned {
		c.open(node)
		c.returned = append(c.returned, node)
		if len(c.returned) > favourites {
			c.returned = slices.Delete(c.returned, 0, 1)
		}
	}
}

// Bind puts a pod on a node, whether it fits or not.
func (c *Cluster) Bind(pod *Pod, node *Node) {
	c.resolve(pod.Shape.group)
	pod.Node = node
	pod.triedAt = 0
	node.Pods = append(node.Pods, pod)
	c.lowestPriority = min(c.lowestPriority, pod.Shape.Priority)
	c.count(pod, node, 1)
}

// Unbind takes a pod off its node, if it has one.
func (c *Cluster) Unbind(pod *Pod) {
	node := pod.Node
	if node == nil {
		return
	}
	last := len(node.Pods) - 1
	node.Pods[slices.Index(node.Pods, pod)] = node.Pods[last]
	node.Pods = node.Pods[:last]
	pod.Node = nil
	c.count(pod, node, -1)
	c.open(node)
}

func (c *Cluster) count(pod *Pod, node *Node, delta int32) {
	c.Work++
	c.binds++
	shape := pod.Shape
	node.charge(shape.demand, int64(delta))
	for _, k := range shape.group.counters {
		k.countMatch(node, delta)
		c.changed(k)
	}
	for _, k := range shape.antiAffinity {
		k.holders.add(k.topology.of(node), delta)
		c.changed(k)
	}
	for _, term := range shape.pulls {
		term.pull.add(term.topology.of(node), delta*term.weight)
	}
	if peers := pod.Peers; peers != nil {
		peers.byNode.add(int32(node.ID), delta)
		peers.byZone.add(node.zone, delta)
	}
}

func (c *Cluster) changed(k *counter) {
	if !c.dryRun {
		k.version++
	}
}
