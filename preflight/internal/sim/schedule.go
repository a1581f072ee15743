package sim

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// scheduleAll places the Pending pods that fit, the most important first. Among equals the scheduler's order
// depends on their back-offs, so a pod that has waited longer may lose.
func (p *play) scheduleAll() bool {
	p.wake()
	// A long queue mostly waits for room that has not appeared, and is then passed over at little cost.
	queue := p.queue[:0]
	for _, q := range p.pending {
		if !p.stillFitsNowhere(q) {
			queue = append(queue, q)
		}
	}
	p.queue = queue
	p.cluster.Work += int64(len(p.pending) / 16)
	if p.Seed != 0 {
		shuffle(p.rand, queue)
	}
	byPriority := func(a, b *pod) int { return cmp.Compare(b.Priority, a.Priority) }
	if !slices.IsSortedFunc(queue, byPriority) {
		slices.SortStableFunc(queue, byPriority)
	}
	placed := false
	for _, q := range queue {
		placed = !p.stillFitsNowhere(q) && p.schedule(q) || placed
	}
	if placed {
		p.pending = slices.DeleteFunc(p.pending, func(q *pod) bool { return q.phase != pending })
	} else {
		p.backlog.since = p.cluster.Mark()
	}
	p.park()
	return placed
}

// stillFitsNowhere passes over a pod that has been tried in this roll, if nothing since can have helped it.
func (p *play) stillFitsNowhere(q *pod) bool {
	return q.triedIn == p.serial && p.cluster.LacksRoomStill(&q.Pod)
}

// fewChoices is the number of nodes that fit a pod up to which other placements may well leave it none.
const fewChoices = 3

// placementDoubt is set where our filters can't tell whether the pod will be placed.
func (p *pod) placementDoubt() cause.Doubt {
	if p.condition == unexplained && !p.fresh {
		return cause.Doubt{Kind: cause.PendingUnexplained}
	}
	return p.doubt
}

// schedule gives one pod a node, and tells whether it could. explainUnplaced says why not.
func (p *play) schedule(q *pod) bool {
	if q.phase != pending {
		return true // A rollout has deleted it.
	}
	if p.lacksVolume(q) || !p.hasOwnNode(q) && q.placementDoubt().Exists() && !p.optimistic() {
		return false
	}
	p.chooser.Choices = 0
	node, placed := p.findNode(q)
	p.trace.Tight = p.trace.Tight || p.chooser.Choices <= fewChoices && q.isGuarded()
	if !placed {
		q.triedIn = p.serial
		return false
	}
	next := q.state
	next.phase = bound
	next.node = node
	p.set(q, next)
	p.bound = append(p.bound, q)
	p.note(PodPlaced, p.blamed, q)
	p.record.place(p, q)
	return true
}

// findNode preempts where that makes room. A pod that is placed without a node runs on one that an autoscaler adds.
func (p *play) findNode(q *pod) (node *placement.Node, placed bool) {
	if p.hasOwnNode(q) {
		return nil, true
	}
	if q.nodeName != "" {
		node = p.cluster.Node(q.nodeName)
		return node, node != nil && p.cluster.HasRoom(q.Shape, node)
	}
	node, victims := p.cluster.Schedule(&q.Pod, &p.chooser)
	if node == nil {
		node, placed = p.autoscale(q)
		if placed {
			return node, true
		}
		node = p.awaitNode(q)
		return node, node != nil
	}
	for _, victim := range victims {
		p.noteOusted(q, p.pods[victim.ID])
		p.displace(p.pods[victim.ID], true)
	}
	return node, true
}

// NoRoom says why a Pending pod fits nowhere.
type NoRoom struct {
	// NamedNode is set where the template names a node, which is gone or full. Nothing else is set then.
	NamedNode  string
	Rejections []placement.Rejection
	// Preempted is set when the pod before it was preempted; Altered, when it asks for something else than that pod.
	Preempted, Altered bool
	// Arrivals are other workloads' pods that the roll has moved to the few nodes that this pod can use.
	Arrivals []Arrival
	// Supplies says why no autoscaler adds a node, where there is one.
	Supplies []SupplyRefusal
}

// Arrival is a pod that the roll has moved.
type Arrival struct {
	Pod  *corev1.Pod
	Node *corev1.Node
}

func (p *play) explainUnplaced(d *Diagnosis, q *pod) Unready {
	doubt := q.placementDoubt()
	if doubt.Exists() && p.Pessimistic {
		d.addDoubt(doubt)
		if q.Unseen != nil {
			d.Unseen = append(d.Unseen, unseenVolume(q))
		}
		return Unready{Why: MayFindNoNode}
	}
	if p.mayScaleFor(q) {
		d.addDoubt(p.scalingDoubt())
	}
	if node := p.cluster.FitOnceStarted(&q.Pod, p.joining); node != nil && p.Pessimistic {
		d.addDoubt(cause.Doubt{Kind: cause.NodeMayJoin, About: node.Object.Name})
		return Unready{Why: AwaitsNode, Node: node.Object}
	}
	d.NeedsRoom = true
	return Unready{Why: FitsNowhere, NoRoom: p.whyUnplaced(q)}
}

func unseenVolume(q *pod) Unseen {
	if q.Unseen.Volume != "" {
		return Unseen{View: views.Volumes.View, Name: q.Unseen.Volume}
	}
	return Unseen{View: views.Claims.View, Namespace: q.namespace, Name: q.Unseen.Claim}
}

// whyUnplaced says what each node has against a Pending pod, and what the roll did to bring that about.
func (p *play) whyUnplaced(q *pod) *NoRoom {
	if q.nodeName != "" {
		return &NoRoom{NamedNode: q.nodeName}
	}
	why := &NoRoom{Preempted: q.preempted, Altered: q.altered}
	// Each explanation looks at every node, and nobody reads thousands of them.
	const mostExplained = 200
	p.explained++
	if p.explained > mostExplained {
		return why
	}
	why.Rejections = p.cluster.Explain(&q.Pod, nil)
	why.Supplies = p.whyUnsupplied(q)
	const fewNodes = 8
	reach := p.cluster.Reach(q.Shape)
	if len(reach) > fewNodes {
		return why
	}
	for _, node := range reach {
		for _, other := range p.podsOn(node) {
			moved := other.fresh && other.left != nil && other.source != nil
			if moved && !node.Cordoned && other.owner.workload != q.owner.workload {
				why.Arrivals = append(why.Arrivals, Arrival{Pod: other.source, Node: node.Object})
			}
		}
	}
	return why
}
