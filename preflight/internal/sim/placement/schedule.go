package placement

import (
	"math/rand/v2"
	"slices"
)

const (
	// Up to exhaustive nodes are all scored, as kube-scheduler does. Beyond that it samples, and so do we: the
	// favourites, and others until sampled of them fit.
	exhaustive = 100
	favourites = 3
	sampled    = 5
)

// Chooser stands for what can't be predicted of the scheduler's choice.
type Chooser struct {
	Rand *rand.Rand
	// Slack is how many points below the best a node may score and still be chosen.
	Slack int
	// AnyNode ignores the scores: any node that fits may be chosen.
	AnyNode bool
	// Refuses rules out more nodes. It may be nil.
	Refuses func(*Node) bool
	// Protected tells whether preempting a pod would break a budget. Preemption is tried only where it is set.
	Protected func(*Pod) bool

	// Choices is set by Schedule to the number of nodes that it found to fit.
	Choices int
}

// Schedule returns a node for a pod, or nil, and the pods that must be preempted there first. It binds nothing.
func (c *Cluster) Schedule(pod *Pod, chooser *Chooser) (*Node, []*Pod) {
	shape := pod.Shape
	c.resolve(shape.group)
	nodes := c.worthTrying(pod)
	candidates := c.feasible(shape, nodes, chooser)
	chooser.Choices = len(candidates)
	if len(candidates) > 0 {
		return c.choose(pod, candidates, chooser), nil
	}
	if node, victims := c.preempt(shape, nodes, chooser); node != nil {
		return node, victims
	}
	if chooser.Refuses == nil {
		c.fail(pod, len(c.opened))
	}
	return nil, nil
}

// worthTrying returns the nodes in the pod's reach, less those that have refused it and not changed since.
func (c *Cluster) worthTrying(pod *Pod) []*Node {
	c.Work++
	r := c.reachOf(pod.Shape)
	if pod.Only != nil {
		return []*Node{pod.Only}
	}
	if pod.triedAt == 0 || pod.stamp != pod.Shape.stamp() {
		return r.nodes
	}
	opened := c.opened[pod.triedAt-1:]
	if len(opened) > min(len(r.nodes), exhaustive) {
		return r.nodes
	}
	var nodes []*Node
	for i, node := range opened {
		if (i == 0 || node != opened[i-1]) && (!node.Cordoned || r.toleratesCordon) && r.contains(node) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// stamp changes whenever something on one node may have changed what another node says to the pod.
func (s *Shape) stamp() int64 {
	var sum int64
	for _, counters := range [][]*counter{s.affinity, s.antiAffinity, s.group.counters} {
		for _, k := range counters {
			sum += k.version
		}
	}
	for _, constraint := range s.spreads {
		sum += constraint.version + constraint.scope.version
	}
	return sum
}

func (c *Cluster) feasible(shape *Shape, nodes []*Node, chooser *Chooser) []candidate {
	found := c.scratch[:0]
	try := func(node *Node) {
		c.Work++
		if node.Present && c.refuses(shape, node).filter == Fits && (chooser.Refuses == nil || !chooser.Refuses(node)) {
			found = append(found, candidate{node: node})
		}
	}
	if len(nodes) <= exhaustive {
		for _, node := range nodes {
			try(node)
		}
		c.scratch = found
		return found
	}
	for _, node := range c.returned {
		if !chooser.AnyNode && shape.reach.contains(node) {
			try(node)
		}
	}
	// Where the pod may use much of the cluster, and a few probes find little, the index of room finds the rest.
	probes := len(nodes)
	if 4*len(nodes) >= len(c.Nodes) && !shape.reach.toleratesCordon {
		probes = 2 * sampled
	}
	// A stride that is prime visits every node once, and doesn't dwell in a run of full ones.
	const prime = 1_000_003
	at := chooser.Rand.IntN(len(nodes))
	for i := 0; i < probes && len(found) < sampled; i++ {
		try(nodes[at])
		at = (at + prime) % len(nodes)
	}
	if len(found) < sampled && probes < len(nodes) {
		for node := range c.withRoom(shape.demand, chooser.Rand) {
			known := slices.ContainsFunc(found, func(other candidate) bool { return other.node == node })
			if !known && shape.reach.contains(node) {
				try(node)
			}
			if len(found) == sampled {
				break
			}
		}
	}
	c.scratch = found
	return found
}

func (c *Cluster) choose(pod *Pod, candidates []candidate, chooser *Chooser) *Node {
	if chooser.AnyNode || len(candidates) == 1 {
		return candidates[chooser.Rand.IntN(len(candidates))].node
	}
	c.Work += int64(len(candidates))
	score(pod, candidates)
	var best *Node
	top := -1.0
	for i := range candidates {
		// Less than a point of noise breaks ties and no more.
		if points := candidates[i].points + chooser.Rand.Float64()*(float64(chooser.Slack)+0.5); points > top {
			best, top = candidates[i].node, points
		}
	}
	return best
}
