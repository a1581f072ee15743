package placement

import (
	"iter"
	"math/rand/v2"
)

// blockSize is the number of neighbouring nodes for which one bound on the free room is kept.
const blockSize = 32

// room is an amount of CPU and memory.
type room struct{ cpu, memory int64 }

// noRoom is less than any pod needs.
var noRoom = room{-1, -1}

func (r room) holds(d *demand) bool { return d.cpu <= r.cpu && d.memory <= r.memory }

// widen makes r at least what the node has free.
func (r *room) widen(node *Node) {
	r.cpu = max(r.cpu, node.cpu.free(), 0)
	r.memory = max(r.memory, node.memory.free(), 0)
}

// open notes that room has appeared on a node.
func (c *Cluster) open(node *Node) {
	if !node.Cordoned {
		for len(c.blocks) <= node.ID/blockSize {
			c.blocks = append(c.blocks, noRoom)
		}
		c.blocks[node.ID/blockSize].widen(node)
	}
	if !c.dryRun && (!node.Cordoned || c.cordonedWanted) {
		c.opened = append(c.opened, node)
	}
}

// withRoom yields the nodes in service that have room for a pod, from a random one on. In a cluster that is nearly
// full it passes over whole blocks of nodes at once.
func (c *Cluster) withRoom(d *demand, random *rand.Rand) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		if len(c.blocks) == 0 {
			return
		}
		start := random.IntN(len(c.blocks) * blockSize)
		c.Work += int64(len(c.blocks) / 16)
		for i := range c.blocks {
			block := (start/blockSize + i) % len(c.blocks)
			if !c.blocks[block].holds(d) {
				continue
			}
			c.Work += blockSize / 8
			nodes := c.Nodes[block*blockSize : min((block+1)*blockSize, len(c.Nodes))]
			most := noRoom
			for j := range nodes {
				node := nodes[(start+j)%len(nodes)]
				if !node.Present || node.Cordoned {
					continue
				}
				most.widen(node)
				own := noRoom
				own.widen(node)
				if own.holds(d) && !yield(node) {
					return
				}
			}
			c.blocks[block] = most // Binding a pod leaves the bound as it is, so this is where it comes down.
		}
	}
}

// fail notes that a pod fits nowhere now, so that only the nodes that change from now on are tried again.
func (c *Cluster) fail(pod *Pod, logged int) {
	pod.triedAt = int32(logged + 1)
	pod.stamp = pod.Shape.stamp()
	c.cordonedWanted = c.cordonedWanted || c.reachOf(pod.Shape).toleratesCordon
}

// FailedAtFirst tells that a pod fitted nowhere when the cluster last forgot.
func (c *Cluster) FailedAtFirst(pod *Pod) { c.fail(pod, 0) }

// LacksRoomStill tells, at little cost, that a pod which fitted nowhere is too large for every node that has opened
// since. It is false where that is not sure.
func (c *Cluster) LacksRoomStill(pod *Pod) bool {
	shape := pod.Shape
	if pod.triedAt == 0 || pod.Only != nil || pod.stamp != shape.stamp() {
		return false
	}
	from := int(pod.triedAt - 1)
	if from == len(c.opened) {
		return true
	}
	if c.mayPreempt(shape) || shape.reach.toleratesCordon || c.roomSince(from).holds(shape.demand) {
		return false
	}
	pod.triedAt = int32(len(c.opened) + 1)
	return true
}

// WaitsOnlyForRoom tells whether nothing but room on a node in service can help a pod that fits nowhere.
func (c *Cluster) WaitsOnlyForRoom(pod *Pod) bool {
	s := pod.Shape
	terms := len(s.affinity) + len(s.antiAffinity) + len(s.spreads)
	return terms == 0 && pod.Only == nil && !c.mayPreempt(s) && !c.reachOf(s).toleratesCordon
}

func (c *Cluster) mayPreempt(shape *Shape) bool {
	return shape.preempts && shape.Priority > c.lowestPriority
}

// CPU returns the millicores that a pod requests.
func (s *Shape) CPU() int64 { return s.cpu }

// Mark is a point in time, until the cluster next forgets.
type Mark int

// Mark returns the present.
func (c *Cluster) Mark() Mark { return Mark(len(c.opened)) }

// CPUSince returns the most millicores that are free on a node in service which has opened since then, or -1.
func (c *Cluster) CPUSince(then Mark) int64 { return c.roomSince(int(then)).cpu }

// roomQuery is a stretch of the log of opened nodes, at one count of binds.
type roomQuery struct {
	from, to int
	binds    int64
}

// roomSince returns the most that any node has free, of those that have opened since a place in the log. It remembers
// its last answer, since the pods of a queue ask the same.
func (c *Cluster) roomSince(from int) room {
	query := roomQuery{from, len(c.opened), c.binds}
	if query == c.lastQuery && from < len(c.opened) {
		return c.lastRoom
	}
	c.lastQuery = query
	c.lastRoom = noRoom
	for _, node := range c.opened[from:] {
		if node.Present && !node.Cordoned {
			c.lastRoom.widen(node)
		}
	}
	return c.lastRoom
}
