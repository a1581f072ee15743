package sim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Harm is what the roll does to a workload.
type Harm int

// The harms, mildest first.
const (
	Degraded     Harm = iota // Some of its pods are Pending while a node is out.
	Gap                      // It has no Ready pod until a replacement has started, or its node has restarted.
	DownWithNode             // It has no Ready pod for as long as a node is out.
	Stranded                 // Some of its pods never run again.
)

// Downtime is the worst that the roll does to one workload.
type Downtime struct {
	Workload report.Object
	Harm     Harm
	Node     *corev1.Node
	// Replicas is how many of its pods were Ready before. OnOneNode is set when those shared a node.
	Replicas  int
	OnOneNode bool
	// Why explains its waiting pod. It is set for the first few workloads only, and from NoteSteps on.
	Why *Unready
}

// Outage is a step during which none of the watched pods is Ready.
type Outage struct {
	Node *corev1.Node
	// Evicted is false when the last of the pods only restarts with its node, so that none has to be created.
	Evicted bool
}

// maxExplained bounds the workloads whose Pending pods are explained node by node.
const maxExplained = 40

// record keeps track of the harm that a roll does. Its methods do nothing on nil.
type record struct {
	explained int
	// harmed indexes the trace's downtime.
	harmed map[*workload]int
	// excused holds the workloads whose pods went only because a stall was taken to be fixed.
	excused map[*workload]bool
	// watched holds the scenario's watched pods, and their like on new nodes.
	watched map[*pod]bool
}

func newRecord(watched []*pod) *record {
	r := &record{harmed: map[*workload]int{}, excused: map[*workload]bool{}, watched: map[*pod]bool{}}
	for _, q := range watched {
		r.watched[q] = true
	}
	return r
}

// watchLike watches a DaemonSet's pod on a new node, if its like on the old one is watched.
func (r *record) watchLike(twin, resident *pod) {
	if r != nil && r.watched[resident] {
		r.watched[twin] = true
	}
}

func (r *record) excuse(q *pod) {
	if r != nil {
		r.excused[q.owner.workload] = true
	}
}

func (r *record) excuses(p *play, q *pod) bool {
	if r.excused[q.owner.workload] {
		return true
	}
	return q.variant != nil && slices.ContainsFunc(q.budgets, func(b *budget) bool { return p.waived[b] })
}

// lose is called when a Ready pod has been deleted, or has stopped with its node.
func (r *record) lose(p *play, q *pod, deleted bool) {
	if r == nil || p.blamed == nil {
		return
	}
	p.audit.lose(p, q)
	if r.watched[q] && p.trace.Outage == nil && !r.anyWatchedIsReady() && !r.excuses(p, q) {
		p.trace.Outage = &Outage{Node: p.blamed.Object, Evicted: deleted}
	}
	if q.owner.workload.ready == 0 {
		r.harm(p, q, Gap, p.blamed)
	}
}

func (r *record) anyWatchedIsReady() bool {
	for q := range r.watched {
		if q.ready {
			return true
		}
	}
	return false
}

func (r *record) harm(p *play, q *pod, harm Harm, node *placement.Node) {
	// Jobs serve nobody, and bare pods and those of operators are other checks' business.
	if q.owner.kind == job || q.owner.kind == bare || q.staysOnNode() || q.claimedBy >= 0 || r.excuses(p, q) {
		return
	}
	target := q.owner.workload
	i, harmed := r.harmed[target]
	if !harmed {
		i = len(p.trace.Downtime)
		r.harmed[target] = i
		p.trace.Downtime = append(p.trace.Downtime, Downtime{
			Workload:  target.ref,
			Replicas:  int(target.readyAtFirst),
			OnOneNode: target.startedOnOneNode(),
		})
	}
	d := &p.trace.Downtime[i]
	if harmed && d.Harm >= harm {
		return
	}
	d.Harm = harm
	d.Node = node.Object
	d.Why = nil
	if harm != Gap && p.Notes >= NoteSteps && r.explained < maxExplained {
		r.explained++
		why, _ := p.explainUnready(&Diagnosis{}, q)
		d.Why = &why
	}
}

func (l *workload) startedOnOneNode() bool {
	var node *placement.Node
	for _, o := range l.owners {
		for _, q := range o.pods {
			if !q.first.ready {
				continue
			}
			if node != nil && q.first.node != node {
				return false
			}
			node = q.first.node
		}
	}
	return true
}

// step is called when a node is empty, before it comes back.
func (r *record) step(p *play, t *turn) {
	if r == nil {
		return
	}
	step := Step{Evicted: t.evicted}
	for _, waiting := range [][]*pod{p.pending, p.owed} {
		for _, q := range waiting {
			if q.left != t.node {
				continue
			}
			step.Pending++
			_, harmed := r.harmed[q.owner.workload]
			if q.owner.workload.ready > 0 {
				r.harm(p, q, Degraded, t.node)
			} else if harmed {
				r.harm(p, q, DownWithNode, t.node)
			}
		}
	}
	if p.Notes < NoteSteps {
		return
	}
	if p.trace.Steps == nil {
		p.trace.Steps = map[*corev1.Node]Step{}
	}
	p.trace.Steps[t.node.Object] = step
}

// finish is called after the last turn.
func (r *record) finish(p *play) {
	if r == nil {
		return
	}
	for _, q := range slices.Concat(p.pending, p.owed) {
		// A pod that was Pending before may have taken this one's place, which is no loss.
		if q.left != nil && q.first.ready && q.owner.workload.ready < q.owner.workload.readyAtFirst {
			r.harm(p, q, Stranded, q.left)
		}
	}
}
