package sim

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
)

// ties gathers nodes and pods into sets that belong together. It is a disjoint-set forest, with the nodes first.
type ties struct {
	world  *World
	nodes  int
	parent []int32
	// holders has the first pod that was tied to each shared thing.
	holders map[any]*pod
	// tied marks the nodes that have been tied to a pod.
	tied []bool
}

func (w *World) newTies() *ties {
	nodes := len(w.cluster.Nodes)
	t := &ties{world: w, nodes: nodes, holders: map[any]*pod{}, tied: make([]bool, nodes)}
	t.parent = make([]int32, nodes+len(w.pods))
	for i := range t.parent {
		t.parent[i] = int32(i)
	}
	return t
}

func (t *ties) root(i int32) int32 {
	for t.parent[i] != i {
		t.parent[i] = t.parent[t.parent[i]]
		i = t.parent[i]
	}
	return i
}

func (t *ties) rootOfPod(q *pod) int32 { return t.root(int32(t.nodes) + q.ID) }

func (t *ties) isTied(node *placement.Node) bool { return t.tied[node.ID] }

// toNode ties a pod to a node, which may be nil.
func (t *ties) toNode(q *pod, node *placement.Node) {
	if node != nil {
		t.tied[node.ID] = true
		t.parent[t.rootOfPod(q)] = t.root(int32(node.ID))
	}
}

// share ties a pod to the others that have this thing in common, and tells whether it is the first.
func (t *ties) share(q *pod, thing any) (first bool) {
	holder := t.holders[thing]
	if holder == nil {
		t.holders[thing] = q
		return true
	}
	t.parent[t.rootOfPod(q)] = t.rootOfPod(holder)
	return false
}

// toReach ties a pod to the nodes that it may use. Most pods share one list of them, which is walked once.
func (t *ties) toReach(q *pod, reach []*placement.Node) {
	if len(reach) > 0 && t.share(q, &reach[0]) {
		for _, node := range reach {
			t.toNode(q, node)
		}
	}
}

// toNodes ties a pod to its own node, and to those that its replacement may use.
func (t *ties) toNodes(q *pod) {
	t.toNode(q, q.home())
	t.toReach(q, t.world.cluster.Reach(t.world.replacement(q).Shape))
}

// gather appends a part for each set that has one of these nodes, and returns those parts by the set's root.
func (t *ties) gather(nodes []*corev1.Node, parts *[]*Part) map[int32]*Part {
	byRoot := map[int32]*Part{}
	for _, node := range nodes {
		root := t.root(int32(t.world.nodeOf(node).ID))
		if byRoot[root] == nil {
			byRoot[root] = &Part{}
			*parts = append(*parts, byRoot[root])
		}
		byRoot[root].Nodes = append(byRoot[root].Nodes, node)
	}
	return byRoot
}
