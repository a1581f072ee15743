package sim

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
)

// createAll lets the evicted pods go, and makes the replacements that their controllers and the quotas allow.
func (p *play) createAll() bool {
	changed := false
	for _, q := range p.owed {
		if q.phase != leaving {
			continue
		}
		next := q.state
		next.phase = owed
		if !p.isReplaced(q) {
			next.phase = lost
		}
		p.set(q, next)
		p.noteProgress(q)
		changed = true
	}
	changed = p.advanceRollouts() || changed
	if p.Seed != 0 {
		shuffle(p.rand, p.owed)
	}
	p.owed = slices.DeleteFunc(p.owed, func(q *pod) bool {
		p.cluster.Work++
		if q.phase != owed {
			return true
		}
		created := p.create(q)
		changed = changed || created
		return created
	})
	return changed
}

// create makes one replacement, and tells whether it could. explainUncreated says why not.
func (p *play) create(q *pod) bool {
	v := p.replacement(q)
	if v.confined != nil && !p.optimistic() {
		v = v.confined
	}
	if p.isRefused(v) || v.overQuota() != nil || q.owner.waitsFor(q) != nil {
		return false
	}
	if q.creationDoubt().Exists() && !p.optimistic() {
		return false
	}
	p.set(q, state{variant: v, left: q.left, phase: pending, fresh: true, preempted: q.preempted})
	q.Retry()
	p.pending = append(p.pending, q)
	return true
}

// isRefused tells whether the API server refuses to create such a pod in this roll.
func (p *play) isRefused(v *variant) bool {
	return v.refusal != nil && !v.refusal.Pends() && p.comesTrue(DoubtOf(v.refusal))
}

// lacksVolume tells whether the scheduler holds back a Pending pod for one of its claims.
func (p *play) lacksVolume(q *pod) bool {
	if q.refusal != nil && q.refusal.Pends() {
		return true
	}
	holder, _ := p.volumeHolder(q)
	return holder != nil
}

// comesTrue tells whether something bad, which may be in doubt, happens in this roll.
func (p *play) comesTrue(doubt cause.Doubt) bool { return !doubt.Exists() || !p.optimistic() }

// DoubtOf returns why a refusal may not come true.
func DoubtOf(refusal *admission.Refusal) cause.Doubt {
	switch refusal.Doubt {
	case admission.MayBeMutated:
		return cause.Doubt{Kind: cause.WebhookMayMend, About: refusal.Mutator}
	case admission.SidecarsMayDiffer:
		return cause.Doubt{Kind: cause.SidecarsMayDiffer}
	case admission.TemplateUnread:
		return cause.Doubt{Kind: cause.TemplateUnread}
	case admission.TargetAssumed:
		return cause.Doubt{Kind: cause.TargetAssumed}
	case admission.TodayOnly:
		return cause.Doubt{Kind: cause.TargetMayAdmit}
	case admission.PluginUnseen:
		return cause.Doubt{Kind: cause.SelectorMayApply, About: refusal.Object.Name}
	case admission.MayPass:
		return cause.Doubt{Kind: cause.ControllerMayRecover}
	}
	return cause.Doubt{}
}

func (p *play) isReplaced(q *pod) bool {
	o := q.owner
	switch {
	case q.surplus || o.kind == bare:
		return false
	case o.kind == job:
		p.jobFailures[o]++
		if o.job != nil && EvictionsFail(o.job, p.jobFailures[o]) {
			p.audit.failJob(p, q)
			return false
		}
	}
	return true
}

// creationDoubt is set where the controller has not created a pod, and doesn't say why.
func (p *pod) creationDoubt() cause.Doubt {
	if p.condition == unmade && p.left == nil {
		return cause.Doubt{Kind: cause.ControllerIsLate}
	}
	return cause.Doubt{}
}

// explainUncreated also returns the pod that this one waits for, or nil.
func (p *play) explainUncreated(d *Diagnosis, q *pod) (Unready, *pod) {
	v := p.replacement(q)
	if earlier := q.owner.waitsFor(q); earlier != nil {
		return Unready{Why: WaitsForEarlier, Earlier: earlier.ref()}, earlier
	}
	if p.isRefused(v) {
		d.addDoubt(DoubtOf(v.refusal))
		return Unready{Why: CreationRefused, Denial: v.refusal}, nil
	}
	if over := v.overQuota(); over != nil {
		return Unready{Why: OverQuota, Quota: over.excess()}, nil
	}
	d.addDoubt(q.creationDoubt())
	return Unready{Why: NotCreated}, nil
}

// explainLackedVolume explains a pod for which lacksVolume holds.
func (p *play) explainLackedVolume(d *Diagnosis, q *pod) Unready {
	if holder, volume := p.volumeHolder(q); holder != nil {
		return p.explainHeldVolume(d, holder, volume)
	}
	return Unready{Why: LacksVolume, Denial: q.refusal}
}
