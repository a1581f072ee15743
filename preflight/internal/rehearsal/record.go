package rehearsal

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
	Degraded Harm = iota // Some of its pods are Pending while a node is out.
	Gap                  // It has no Ready pod until a replacement has started, or its node has restarted.
	Outage               // It has no Ready pod for as long as a node is out.
	Stranded             // Some of its pods never run again.
)

// Downtime is the worst that the roll does to one workload.
type Downtime struct {
	Workload report.Object
	Harm     Harm
	Node     *corev1.Node
	// Replicas is how many of its pods were Ready before.
	Replicas int
	// Why says what the nodes have against its Pending pod. It is set for the first few workloads only.
	Why []string
}

// maxExplained bounds the workloads whose Pending pods are explained node by node.
const maxExplained = 40

// record is what a play notes beside its stalls. Its methods do nothing on nil.
type record struct {
	// detailed records keep the steps and the explanations.
	detailed  bool
	explained int
	steps     map[*placement.Node]report.Step
	harmed    []*workload
	harms     map[*workload]*Downtime
	// excused holds the workloads whose pods went only because a stall was taken to be fixed.
	excused map[*workload]bool

	// watched are the pods that a caller has asked about, and outage the first time that none was Ready.
	watched []*pod
	outage  *Interruption
}

func newRecord(detailed bool) *record {
	return &record{detailed: detailed, steps: map[*placement.Node]report.Step{}, harms: map[*workload]*Downtime{}, excused: map[*workload]bool{}}
}

func (r *record) excuse(q *pod) {
	if r != nil {
		r.excused[q.owner.workload] = true
	}
}

func (r *record) excuses(p *play, q *pod) bool {
	return len(r.excused) > 0 && r.excused[q.owner.workload] ||
		len(p.waived) > 0 && q.variant != nil && slices.ContainsFunc(q.budgets, func(b *budget) bool { return p.waived[b] })
}

// lose is called when a Ready pod has been deleted, or has stopped with its node.
func (r *record) lose(p *play, q *pod, deleted bool) {
	if r == nil || p.blamed == nil || !q.watched && q.owner.workload.ready > 0 || r.excuses(p, q) {
		return
	}
	if q.watched && r.outage == nil && !slices.ContainsFunc(r.watched, (*pod).anyReady) {
		r.outage = &Interruption{Node: p.blamed.Object, Evicted: deleted}
	}
	if q.owner.workload.ready == 0 {
		r.harm(p, q, Gap, p.blamed)
	}
}

// anyReady tells whether the pod is Ready, or for a DaemonSet's pod, its like on a new node.
func (q *pod) anyReady() bool {
	return q.ready || q.staysOnNode() && slices.ContainsFunc(q.owner.pods, func(other *pod) bool { return other.watched && other.ready })
}

func (r *record) harm(p *play, q *pod, harm Harm, node *placement.Node) {
	target := q.owner.workload
	// Jobs serve nobody, and bare pods and those of operators are other checks' business.
	if kind := q.owner.kind; kind == job || kind == bare || q.staysOnNode() || q.claimedBy >= 0 || r.excuses(p, q) {
		return
	}
	d := r.harms[target]
	if d == nil {
		d = &Downtime{Workload: target.ref}
		r.harms[target], r.harmed = d, append(r.harmed, target)
	} else if d.Harm >= harm {
		return
	}
	d.Harm, d.Node, d.Why = harm, node.Object, nil
	if harm != Gap && r.detailed && r.explained < maxExplained {
		r.explained++
		d.Why = p.linkOf(&Stall{}, q).details
	}
}

// step is called when a node is empty, before it comes back.
func (r *record) step(p *play, t *turn) {
	if r == nil {
		return
	}
	step := report.Step{Evicted: t.evicted}
	for _, waiting := range [][]*pod{p.pending, p.owed} {
		for _, q := range waiting {
			if q.left != t.node {
				continue
			}
			if step.Pending++; q.owner.workload.ready > 0 {
				r.harm(p, q, Degraded, t.node)
			} else if r.harms[q.owner.workload] != nil {
				r.harm(p, q, Outage, t.node)
			}
		}
	}
	if r.detailed {
		r.steps[t.node] = step
	}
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

// downtime returns the harm that every plausible play does. Where there was no replay to compare, a gap counts
// only if the pods shared a node from the start, and not through a placement of ours.
func (in *inquiry) downtime() []Downtime {
	var all []Downtime
	for _, target := range in.base.harmed {
		d := *in.base.harms[target]
		d.Replicas = int(target.readyAtFirst)
		common := len(in.replays) >= minReplays/2 || d.Harm != Gap || target.onOneNode()
		for _, replay := range in.replays {
			other := replay.harms[target]
			if common = common && other != nil; common && other.Harm < d.Harm {
				d.Harm, d.Node = other.Harm, other.Node
			}
		}
		if common {
			all = append(all, d)
		}
	}
	return all
}

func (l *workload) onOneNode() bool {
	var node *placement.Node
	for _, o := range l.owners {
		for _, q := range o.pods {
			if q.ready && node != nil && q.node != node {
				return false
			} else if q.ready {
				node = q.node
			}
		}
	}
	return true
}

// Interruption is a step during which none of some pods is Ready.
type Interruption struct {
	Node *corev1.Node
	// Certain is set when every replay had such a step.
	Certain bool
	// Evicted is false when the last of the pods only restarts with its node, so that none has to be created.
	Evicted bool
}

// Outage returns the first step at which none of these pods, or of their replacements, is Ready, or nil. An
// eviction that a budget refuses is a stall, and no outage.
func (r *Result) Outage(sources []*corev1.Pod) *Interruption {
	in := r.inquiry
	var watched []*pod
	for _, source := range sources {
		if q := in.podOf(source); q != nil {
			q.watched, watched = true, append(watched, q)
		}
	}
	defer func() {
		for _, q := range watched {
			for _, sibling := range q.owner.pods {
				sibling.watched = false
			}
		}
	}()
	if len(watched) == 0 {
		return nil
	}
	var first *Interruption
	always, limit := true, in.cluster.Work+replayEffort/4
	for i := 0; i < 2*minReplays && (i < 2 || in.cluster.Work < limit); i++ {
		s := in.variation(i)
		if s.pessimistic, s.wild = false, i >= minReplays; i == 0 {
			s = scenario{}
		}
		if s.wild && first == nil || first != nil && !always {
			break
		}
		if in.affordable < minReplays {
			s.focus = watched[:min(len(watched), narrowReach)]
		}
		p := in.newPlay(s)
		p.record = newRecord(false)
		p.record.watched = watched
		if outage := p.run().record.outage; outage == nil {
			always = false
		} else if first == nil {
			first = outage
		}
	}
	if first != nil {
		first.Certain = always
	}
	return first
}
