package sim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// narrowReach is the number of nodes up to which a pod is taken to be confined to them.
const narrowReach = 24

// Pockets returns the corners of a part to which some budgets' pods are confined. A pocket also has the nodes of the
// other confined pods that may move there. Pods that may go anywhere come and go too, so a pocket answers only for
// the pods of its budgets, and its rolls leave out those that would arrive from outside.
func (w *World) Pockets(part *Part) []*Part {
	var budgets []*budget
	for _, object := range part.Budgets {
		b := w.budgetOf(object)
		if !b.held && !slices.ContainsFunc(b.pods, func(q *pod) bool { return !w.isConfined(q) }) {
			budgets = append(budgets, b)
		}
	}
	if len(budgets) == 0 {
		return nil
	}
	t := w.newTies()
	for _, q := range part.movers {
		// A queue of Jobs may be long, and each roll of the pocket would pay for it.
		queued := q.owner.kind == job && q.first.node == nil
		if !queued && q.meetsScheduler() && w.isConfined(q) {
			t.toNodes(q)
		}
	}
	for _, b := range budgets {
		for _, q := range b.pods {
			t.share(q, b)
			t.toNodes(q)
		}
	}
	nodes := slices.DeleteFunc(slices.Clone(part.Nodes), func(node *corev1.Node) bool { return !t.isTied(w.nodeOf(node)) })
	var pockets []*Part
	byRoot := t.gather(nodes, &pockets)
	pocketOf := func(q *pod) *Part {
		if node := q.home(); node != nil {
			return byRoot[t.root(int32(node.ID))]
		}
		return byRoot[t.rootOfPod(q)]
	}
	for _, b := range budgets {
		if pocket := pocketOf(b.pods[0]); pocket != nil {
			pocket.answerFor(b)
		}
	}
	for _, q := range part.unsettled {
		if pocket := pocketOf(q); pocket != nil {
			pocket.unsettled = append(pocket.unsettled, q)
		}
	}
	for _, q := range part.jobs {
		if pocket := pocketOf(q); pocket != nil {
			pocket.jobs = append(pocket.jobs, q)
		}
	}
	return slices.DeleteFunc(pockets, func(pocket *Part) bool { return len(pocket.Budgets) == 0 })
}

func (w *World) isConfined(q *pod) bool {
	if q.staysOnNode() {
		return false
	}
	// The reach ends with the new nodes that earlier rolls have made, which don't count.
	reach := w.cluster.Reach(w.replacement(q).Shape)
	return len(reach) <= narrowReach || w.isCopy(reach[narrowReach])
}

func (part *Part) answerFor(b *budget) {
	if part.members == nil {
		part.members = map[PodID]bool{}
	}
	part.Budgets = append(part.Budgets, b.object)
	for _, q := range b.pods {
		part.members[PodID(q.ID)] = true
	}
}

// Neighbourhoods gives each set of pods a number. Sets whose pods may meet on a node have the same one.
func (w *World) Neighbourhoods(sets [][]PodID) []int {
	t := w.newTies()
	for i, set := range sets {
		for _, q := range w.podsByID(set) {
			t.share(q, i)
			t.toNodes(q)
		}
	}
	numbers := make([]int, len(sets))
	for i, set := range sets {
		numbers[i] = -1 - i
		if len(set) > 0 {
			numbers[i] = int(t.rootOfPod(w.pods[set[0]]))
		}
	}
	return numbers
}
