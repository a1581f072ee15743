package sim

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
)

// startAll turns the pods that have a node Ready, if they will be. explainUnhealthy says why not.
func (p *play) startAll() bool {
	before := len(p.bound)
	p.bound = slices.DeleteFunc(p.bound, p.startOne)
	return len(p.bound) < before
}

// startOne returns false for a pod that waits for a volume, and so is to be tried again.
func (p *play) startOne(q *pod) bool {
	if q.phase != bound && q.phase != running || p.expire(q) || p.refusedBy(p.startRefusal(q)) {
		return true
	}
	if !q.fresh && q.condition != starting && q.node == q.first.node {
		return true // It was here only because it might have been due to go.
	}
	if holder, _ := p.volumeHolder(q); holder != nil {
		return false
	}
	next := q.state
	outlook := q.outlookOf()
	if outlook == recovers || outlook == mayRecover && p.mayStart(q) {
		next.phase = running
		next.ready = true
		p.noteProgress(q)
	} else if !q.backsOff() && (outlook != neverRecovers || q.revision.witness.first.phase == running) {
		next.phase = running
	}
	p.set(q, next)
	return true
}

// mayStart tells whether a pod whose outlook is in doubt turns Ready in this roll.
func (p *play) mayStart(q *pod) bool {
	return p.optimistic() || q.replacesStraggler() && !p.meetsRarity()
}

// backsOff tells whether the pod, or the one of the same template that it replaces, is Pending in the snapshot
// because a container can't be started.
func (p *pod) backsOff() bool {
	return p.first.phase == bound && p.first.revision == p.revision && Trouble(p.source) != ""
}

// startRefusal says why a pod can't start on its node now that the node runs the target, or returns nil.
func (p *play) startRefusal(q *pod) *cause.Refusal {
	if len(p.plugins.Start) == 0 || !p.upgraded[q.node] {
		return nil
	}
	whole := q.source
	if whole == nil || q.first.variant == nil || q.variant.Shape != q.first.Shape {
		whole = q.asPod()
	}
	for _, refuses := range p.plugins.Start {
		if refusal := refuses(whole, q.node.Object); refusal != nil {
			return refusal
		}
	}
	return nil
}

// restart starts a pod again that has stopped with its node.
func (p *play) restart(q *pod) {
	if !p.refusedBy(p.startRefusal(q)) {
		p.setReady(q, true)
	}
}

func (p *play) setReady(q *pod, ready bool) {
	next := q.state
	next.ready = ready
	p.set(q, next)
}

func (p *play) explainUnhealthy(d *Diagnosis, q *pod) Unready {
	if refusal := p.startRefusal(q); p.refusedBy(refusal) {
		d.addDoubt(cause.InWords(refusal.Doubt))
		return Unready{Why: StartRefused, Refusal: refusal, Node: q.node.Object}
	}
	if holder, volume := p.volumeHolder(q); holder != nil && q.phase == bound {
		return p.explainHeldVolume(d, holder, volume)
	}
	if !q.fresh && q.expiry == late {
		d.addDoubt(cause.Doubt{Kind: cause.TolerationMayEnd, About: q.source.Namespace + "/" + q.source.Name})
	}
	switch {
	case q.fresh && q.outlookOf() == neverRecovers:
		witness := q.revision.witness.source
		return Unready{Why: TemplateFails, Witness: witness, Trouble: Trouble(witness), For: p.unreadyFor(witness)}
	case q.fresh && q.revision.witness != nil:
		witness := q.revision.witness.source
		d.addDoubt(cause.Doubt{Kind: cause.NewestMayBeAlone, About: witness.Namespace + "/" + witness.Name})
		return Unready{Why: MayNotTurnReady, Witness: witness, Trouble: Symptom(witness)}
	case q.fresh:
		d.addDoubt(cause.Doubt{Kind: cause.NewPodMayStart})
		return Unready{Why: MayNotTurnReady}
	case q.condition == stranded:
		return Unready{Why: NodeIsDown, Node: q.node.Object}
	case q.condition == failing:
		return Unready{Why: Failing, Trouble: Trouble(q.source)}
	case q.condition == starting:
		d.addDoubt(cause.Doubt{Kind: cause.PodMayBeStarting, About: q.source.Namespace + "/" + q.source.Name})
		return Unready{Why: BrieflyUnready, For: p.unreadyFor(q.source)}
	}
	return Unready{Why: LongUnready, For: p.unreadyFor(q.source)}
}
