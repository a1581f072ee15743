package placement

import (
	"cmp"
	"slices"
)

// preemptionTrials bounds the nodes on which removing pods is tried out, as kube-scheduler bounds its candidates.
const preemptionTrials = 100

// preempt finds the node where removing pods of lower priority makes room at the least cost.
func (c *Cluster) preempt(shape *Shape, nodes []*Node, chooser *Chooser) (best *Node, victims []*Pod) {
	if chooser.Protected == nil || shape.Priority <= c.lowestPriority || len(nodes) == 0 || !shape.preempts {
		return nil, nil
	}
	c.dryRun = true
	defer func() { c.dryRun = false }()
	var lowest []int64
	first := chooser.Rand.IntN(len(nodes))
	for i, trials := 0, 0; i < len(nodes) && trials < preemptionTrials; i++ {
		node := nodes[(first+i)%len(nodes)]
		lower := c.worthRemoving(shape, node)
		if lower == nil {
			continue
		}
		trials++
		if these := c.victimsOn(shape, node, lower, chooser); these != nil {
			if cost := costOf(these, chooser); best == nil || slices.Compare(cost, lowest) < 0 {
				best, victims, lowest = node, these, cost
			}
		}
	}
	return best, victims
}

// worthRemoving returns the node's pods of lower priority, or nil if their going plainly wouldn't help.
func (c *Cluster) worthRemoving(shape *Shape, node *Node) []*Pod {
	if !node.Present || node.Cordoned && !shape.reach.toleratesCordon {
		return nil
	}
	c.Work += int64(len(node.Pods))
	short := c.roomRefuses(shape, node).filter != Fits
	cpu, memory, helps := node.cpu.free(), node.memory.free(), false
	for _, pod := range node.Pods {
		if other := pod.Shape; other.Priority < shape.Priority {
			cpu, memory = cpu+other.cpu, memory+other.memory
			helps = helps || short || shape.contendsWith(other)
		}
	}
	if !helps || cpu < shape.cpu || memory < shape.memory {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(node.Pods), func(pod *Pod) bool { return pod.Shape.Priority >= shape.Priority })
}

// contendsWith tells whether another pod can keep this one off a node that has room.
func (s *Shape) contendsWith(other *Shape) bool {
	counted := func(k *counter) bool { return slices.Contains(other.group.counters, k) }
	return s.clash(other.demand) >= 0 || len(s.volumes) > 0 && len(other.volumes) > 0 ||
		slices.ContainsFunc(s.antiAffinity, counted) ||
		slices.ContainsFunc(s.spreads, func(constraint spread) bool { return counted(constraint.counter) }) ||
		slices.ContainsFunc(other.antiAffinity, func(k *counter) bool { return slices.Contains(s.group.counters, k) })
}

// victimsOn removes all the lower pods, then spares as many as it can, the protected and important ones first.
func (c *Cluster) victimsOn(shape *Shape, node *Node, lower []*Pod, chooser *Chooser) []*Pod {
	slices.SortFunc(lower, func(a, b *Pod) int { return cmp.Compare(a.ID, b.ID) })
	chooser.Rand.Shuffle(len(lower), func(i, j int) { lower[i], lower[j] = lower[j], lower[i] })
	slices.SortStableFunc(lower, func(a, b *Pod) int {
		return cmp.Or(cmp.Compare(protection(b, chooser), protection(a, chooser)),
			cmp.Compare(b.Shape.Priority, a.Shape.Priority))
	})
	for _, pod := range lower {
		c.Unbind(pod)
	}
	var victims []*Pod
	possible := c.refuses(shape, node).filter == Fits
	for _, pod := range lower {
		c.Bind(pod, node)
		if possible && c.refuses(shape, node).filter != Fits {
			c.Unbind(pod)
			victims = append(victims, pod)
		}
	}
	for _, pod := range victims {
		c.Bind(pod, node)
	}
	return victims
}

func protection(pod *Pod, chooser *Chooser) int64 {
	if chooser.Protected(pod) {
		return 1
	}
	return 0
}

// costOf ranks a set of victims: by broken budgets, the highest priority, their number, and the sum of priorities.
func costOf(victims []*Pod, chooser *Chooser) []int64 {
	if chooser.AnyNode {
		return nil
	}
	broken, highest, sum := int64(0), int64(victims[0].Shape.Priority), int64(0)
	for _, pod := range victims {
		broken += protection(pod, chooser)
		highest, sum = max(highest, int64(pod.Shape.Priority)), sum+int64(pod.Shape.Priority)
	}
	return []int64{broken, highest, int64(len(victims)), sum}
}
