package sim

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
)

// Part is some nodes whose roll can be played without the others, with the pods that move among them.
type Part struct {
	// Nodes are those that get a turn, in the hop's order.
	Nodes []*corev1.Node
	// Budgets are those over its pods.
	Budgets []*policyv1.PodDisruptionBudget

	// members is nil where the part answers for every pod that its rolls meet.
	members map[PodID]bool
	// movers are its pods, apart from those that stay on their nodes.
	movers []*pod
	// unsettled and jobs are its share of the world's.
	unsettled, jobs []*pod
}

// Answers tells whether a roll of this part shows all that can happen to a pod.
func (part *Part) Answers(id PodID) bool { return part.members == nil || part.members[id] }

// Pods counts the pods that may move.
func (part *Part) Pods() int { return len(part.movers) }

// HasJobs tells whether a Job has a pod that has not ended.
func (part *Part) HasJobs() bool { return len(part.jobs) > 0 }

// HasUnsettledPods tells whether a pod is waiting to be created or placed, or to start.
func (part *Part) HasUnsettledPods() bool { return len(part.unsettled) > 0 }

// Parts splits the cluster into parts that can't affect each other: no pod can move from one to another, and no
// workload, budget, quota, operator or required term of affinity or spread spans two. They are in the order of their
// first nodes, and each has a node that gets a turn.
func (w *World) Parts() []*Part {
	if w.parts == nil {
		w.findParts()
	}
	return w.parts
}

// Whole returns the whole cluster as one part.
func (w *World) Whole() *Part {
	return &Part{Nodes: w.hop.Nodes, movers: w.pods, unsettled: w.unsettled, jobs: w.jobs}
}

// PartOf returns the part that has all of these pods, or nil.
func (w *World) PartOf(ids ...PodID) *Part {
	w.Parts()
	var part *Part
	for i, id := range ids {
		if int(id) >= len(w.partOf) || i > 0 && w.partOf[id] != part {
			return nil
		}
		part = w.partOf[id]
	}
	return part
}

// PartAround returns the part that has this node, or the whole cluster if the node gets no turn.
func (w *World) PartAround(node *corev1.Node) *Part {
	for _, part := range w.Parts() {
		if slices.Contains(part.Nodes, node) {
			return part
		}
	}
	return w.Whole()
}

func (w *World) findParts() {
	t := w.newTies()
	terms := map[*placement.Term]*pod{}
	for _, q := range w.pods {
		t.toNode(q, q.home())
		if !q.moves() {
			continue
		}
		for _, v := range w.variantsOf(q) {
			if q.meetsScheduler() {
				t.toReach(q, w.cluster.Reach(v.Shape))
			}
			for _, c := range v.charges {
				t.share(q, c.limit)
			}
			for _, volume := range v.Volumes() {
				if e := w.exclusive[volume]; e != nil {
					t.share(q, e)
				}
			}
			for term := range v.RequiredTerms() {
				terms[term] = q
				t.share(q, term)
			}
		}
		t.share(q, q.owner.workload)
		t.toSupply(q, w.memberOf[q.first.node])
		if q.claimedBy >= 0 {
			t.share(q, q.claimedBy)
		}
	}
	for _, q := range w.pods {
		for _, v := range w.variantsOf(q) {
			for _, b := range v.budgets {
				t.share(q, b)
			}
			for term := range w.cluster.TermsOver(v.Shape) {
				if terms[term] != nil && q.moves() {
					t.share(q, term)
				}
			}
		}
	}
	byRoot := t.gather(w.hop.Nodes, &w.parts)
	w.partOf = make([]*Part, len(w.pods))
	for _, q := range w.pods {
		w.partOf[q.ID] = byRoot[t.rootOfPod(q)]
		if part := w.partOf[q.ID]; part != nil && q.moves() {
			part.movers = append(part.movers, q)
		}
	}
	w.fillParts()
}

// fillParts hands the budgets and the pods that are in flux to their parts.
func (w *World) fillParts() {
	if len(w.parts) == 0 {
		return
	}
	for _, q := range w.unsettled {
		// A pod that can use no node that gets a turn may still hold up an upgrader that validates the cluster.
		part := cmp.Or(w.partOf[q.ID], w.parts[0])
		part.unsettled = append(part.unsettled, q)
	}
	for _, q := range w.jobs {
		if part := w.partOf[q.ID]; part != nil {
			part.jobs = append(part.jobs, q)
		}
	}
	for _, b := range w.budgets {
		if len(b.pods) > 0 && w.partOf[b.pods[0].ID] != nil {
			part := w.partOf[b.pods[0].ID]
			part.Budgets = append(part.Budgets, b.object)
		}
	}
}

// moves tells whether a roll may put the pod, or its replacement, on another node.
func (p *pod) moves() bool {
	return !p.staysOnNode() && p.first.phase != finished &&
		(p.first.phase != unused || p.owner.workload.rollout != nil)
}

// meetsScheduler tells whether a pod that moves may be given a node: it has none yet, or something replaces it.
func (p *pod) meetsScheduler() bool {
	return p.owner.kind != bare || p.claimedBy >= 0 || p.first.node == nil
}

// home returns the node that a pod is on in the snapshot, or the only one that it waits for, or nil.
func (p *pod) home() *placement.Node { return cmp.Or(p.first.node, p.Only) }

// variantsOf returns what a pod is and, if that differs, what its replacement will be.
func (w *World) variantsOf(q *pod) []*variant {
	first := w.variantAtFirst(q)
	if !q.moves() || w.replacement(q) == first {
		return []*variant{first}
	}
	return []*variant{first, w.replacement(q)}
}
