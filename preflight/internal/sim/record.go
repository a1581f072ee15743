package sim

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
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
	// Homeless is set when it ends with no Ready pod, because its nodes are gone and no other takes its pods.
	Homeless bool
}

// Minority is a step at which a StatefulSet of three or more pods, which had most of them Ready, no longer has.
type Minority struct {
	Workload report.Object
	Node     *corev1.Node
	// Ready is how many of its Replicas are left.
	Ready, Replicas int32
	// OnOneNode is set when the pods that are down have shared that node from the start.
	OnOneNode bool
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
	// inMinority, uprooted and awaiting hold the workloads that the trace lists as such.
	inMinority, uprooted, awaiting map[*workload]bool
}

func newRecord(watched []*pod) *record {
	r := &record{
		harmed:     map[*workload]int{},
		excused:    map[*workload]bool{},
		watched:    map[*pod]bool{},
		inMinority: map[*workload]bool{},
		uprooted:   map[*workload]bool{},
		awaiting:   map[*workload]bool{},
	}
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
	r.countMajority(p, q)
}

func (r *record) countMajority(p *play, q *pod) {
	target := q.owner.workload
	lost := isMinority(target.ready, target.replicas) && !isMinority(target.readyAtFirst, target.replicas)
	if q.owner.kind != statefulSet || !lost || r.inMinority[target] || q.claimedBy >= 0 || r.excuses(p, q) {
		return
	}
	r.inMinority[target] = true
	fromElsewhere := func(other *pod) bool { return other.first.ready && !other.ready && other.first.node != p.blamed }
	p.trace.Minorities = append(p.trace.Minorities, Minority{
		Workload:  target.ref,
		Node:      p.blamed.Object,
		Ready:     target.ready,
		Replicas:  target.replicas,
		OnOneNode: !slices.ContainsFunc(q.owner.pods, fromElsewhere),
	})
}

// place is called when a pod has been given a node.
func (r *record) place(p *play, q *pod) {
	if r == nil || q.source == nil || !q.first.ready || q.node == q.first.node {
		return
	}
	target := q.owner.workload
	if !keepsDataOnHost(target.ref.Kind, q.source) {
		return
	}
	p.audit.leaveFolder(p, q)
	if !r.uprooted[target] {
		r.uprooted[target] = true
		p.trace.Uprooted = append(p.trace.Uprooted, target.ref)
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
			if i, harmed := r.harmed[q.owner.workload]; harmed && !r.excuses(p, q) && p.isHomeless(q) {
				p.trace.Downtime[i].Homeless = true
			}
		}
	}
	// What began as a gap lasts for ever if the pod has a node and can't start there.
	for _, q := range p.touchedPods {
		target := q.owner.workload
		if q.ready || !q.first.ready || target.ready >= target.readyAtFirst || q.phase != bound && q.phase != running {
			continue
		}
		_, harmed := r.harmed[target]
		if harmed && (p.refusedBy(p.startRefusal(q)) || q.fresh && q.outlookOf() == neverRecovers) {
			r.harm(p, q, Stranded, cmp.Or(q.left, q.first.node))
		}
	}
}

var pauseImage = imageOf(`pause(-amd64|-arm64)?`)

// isPlaceholder tells whether a pod only keeps room free for others, and so is meant to be left Pending.
func (p *pod) isPlaceholder() bool { return p.Priority < 0 && runs(p.Spec.Containers, pauseImage) }

// isHomeless tells whether a pod that is Pending after the roll is sure to stay so, with all of its workload.
func (p *play) isHomeless(q *pod) bool {
	target := q.owner.workload
	if q.phase != pending || target.ready > 0 || !p.hop.Removes(q.first.node.Object) || q.isPlaceholder() {
		return false
	}
	// An operator may point its pods at other nodes.
	inDoubt := q.owner.template == nil || target.managed || q.placementDoubt().Exists() || q.assumes.Exists()
	if inDoubt || p.lacksVolume(q) {
		return false // A claim that is refused has a finding of its own.
	}
	pinned := q.nodeName != "" || p.cluster.Pinned(q.Shape)
	if pinned && q.TiedByVolume() {
		return false // So has a local volume.
	}
	// A successor is sure to have another name, but its size, taints and other labels are only assumed.
	return pinned || p.hop.FateOf(q.first.node.Object) == upgrade.Retired
}
