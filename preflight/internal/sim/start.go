package sim

import "github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"

// startAll turns the pods that have a node Ready, if they will be. explainUnhealthy says why not.
func (p *play) startAll() bool {
	started := len(p.bound) > 0
	for _, q := range p.bound {
		if q.phase != bound && q.phase != running || p.refusedBy(p.startRefusal(q)) {
			continue
		}
		next := q.state
		outlook := q.outlookOf()
		if outlook == recovers || outlook == mayRecover && p.optimistic() {
			next.phase = running
			next.ready = true
		} else if outlook != neverRecovers || q.owner.witness.first.phase == running {
			next.phase = running
		}
		p.set(q, next)
	}
	p.bound = p.bound[:0]
	return started
}

// startRefusal says why a pod can't start on its node now that the node runs the target, or returns nil.
func (p *play) startRefusal(q *pod) *cause.Refusal {
	if len(p.plugins.Start) == 0 || !p.upgraded[q.node] {
		return nil
	}
	whole := q.source
	if whole == nil || q.variant != q.first.variant {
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
	switch {
	case q.fresh && q.outlookOf() == neverRecovers:
		witness := q.owner.witness.source
		return Unready{Why: TemplateFails, Witness: witness, Trouble: waitingFor(witness), For: p.unreadyFor(witness)}
	case q.fresh:
		d.addDoubt(cause.Doubt{Kind: cause.NewPodMayStart})
		return Unready{Why: MayNotTurnReady}
	case q.condition == stranded:
		return Unready{Why: NodeIsDown, Node: q.node.Object}
	case q.condition == failing:
		return Unready{Why: Failing, Trouble: waitingFor(q.source)}
	case q.condition == starting:
		d.addDoubt(cause.Doubt{Kind: cause.PodMayBeStarting, About: q.source.Namespace + "/" + q.source.Name})
		return Unready{Why: BrieflyUnready, For: p.unreadyFor(q.source)}
	}
	return Unready{Why: LongUnready, For: p.unreadyFor(q.source)}
}
