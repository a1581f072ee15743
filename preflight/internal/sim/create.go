package sim

import (
	"slices"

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
		changed = true
	}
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
	if p.refusedBy(p.refusalOf(v)) || v.overQuota() != nil || q.owner.waitsFor(q) != nil {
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

// refusalOf says why the API server won't create such a pod at all, or returns nil.
func (w *World) refusalOf(v *variant) *cause.Refusal {
	if v.judged {
		return v.refused
	}
	v.judged = true
	for _, refuses := range w.plugins.Creation {
		if refusal := refuses(v.asPod()); refusal != nil {
			v.refused = refusal
			break
		}
	}
	return v.refused
}

func (p *play) isReplaced(q *pod) bool {
	o := q.owner
	switch {
	case q.surplus || o.kind == bare:
		return false
	case o.kind == job:
		p.jobFailures[o]++
		return o.retries(p.jobFailures[o])
	}
	return true
}

// creationDoubt is set where the controller has failed to create a pod for a reason that we may not model.
func (p *pod) creationDoubt() cause.Doubt {
	switch {
	case p.owner.complaint != "" && (p.condition == unmade || len(p.next.charges) == 0):
		return cause.Doubt{Kind: cause.ControllerMayRecover}
	case p.condition == unmade && p.left == nil && p.owner.kind != statefulSet:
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
	if refusal := p.refusalOf(v); p.refusedBy(refusal) {
		d.addDoubt(cause.InWords(refusal.Doubt))
		return Unready{Why: CreationRefused, Refusal: refusal}, nil
	}
	if over := v.overQuota(); over != nil {
		return Unready{Why: OverQuota, Quota: over.excess()}, nil
	}
	d.addDoubt(q.creationDoubt())
	return Unready{Why: NotCreated, Trouble: q.owner.complaint}, nil
}
