package sim

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
)

// evictAll tries each pod that the drains wait for once, and tells whether any went.
func (p *play) evictAll() bool {
	attempts := p.attempts[:0]
	for _, t := range p.window {
		for _, q := range t.waiting {
			attempts = append(attempts, attempt{turn: t, pod: q})
		}
		t.waiting = t.waiting[:0]
	}
	p.attempts = attempts
	// Evictions race with the controllers and the scheduler; only a kubelet is surely slower.
	eagerness := 0.0
	if p.Seed != 0 {
		shuffle(p.rand, attempts)
		eagerness = max(1.5*p.rand.Float64()-0.5, 0)
	}
	first, late := p.stagger(attempts)
	went := p.evictEach(first, eagerness)
	if len(late) > 0 {
		p.createAll()
		p.scheduleAll()
		went = p.evictEach(late, eagerness) || went
	}
	return went
}

// stagger returns the evictions that are answered at once, and those that come late. Each eviction has to update its
// budget, so of those that arrive together one wins, and the API server tries the others again after half a second.
// By then a ReplicaSet has replaced the winner, and the scheduler has seen the new pod. Other controllers are slower.
func (p *play) stagger(attempts []attempt) (first, late []attempt) {
	if p.trace.Rare {
		return attempts, nil
	}
	type race struct {
		turn   *turn
		budget *budget
	}
	won := map[race]bool{}
	first = attempts[:0]
	for _, a := range attempts {
		q := a.pod
		if a.turn.drain.Concurrent && !a.turn.drain.DeletesPods && q.ready && len(q.budgets) == 1 {
			key := race{a.turn, q.budgets[0]}
			if won[key] && q.owner.kind == replicaSet && !p.meetsRarity() {
				late = append(late, a)
				continue
			}
			won[key] = true
		}
		first = append(first, a)
	}
	return first, late
}

// evictEach tells whether any pod went. Eagerness is the chance that an eviction is answered by a new pod at once.
func (p *play) evictEach(attempts []attempt, eagerness float64) bool {
	went := false
	sinceLook := 0
	for i := range attempts {
		a := &attempts[i]
		p.cluster.Work++
		p.blamed = a.turn.node
		if a.pod.node != a.turn.node || a.pod.phase == finished {
			went = true // It was preempted, or has ended.
			continue
		}
		// An operator may answer otherwise in another order, and so may a budget with a pod that is down.
		p.trace.Tight = p.trace.Tight || a.pod.claimedBy >= 0 || !a.pod.ready && a.pod.isGuarded()
		if !p.try(a, evictionRules) {
			a.turn.waiting = append(a.turn.waiting, a.pod)
			p.note(PodHeld, a.turn.node, a.pod)
			continue
		}
		p.evict(a)
		went = true
		// Looking at a long queue after every eviction would cost its square, so there it is done less often.
		sinceLook++
		if eagerness > 0 && 16*sinceLook >= len(p.pending)+len(p.owed) && p.rand.Float64() < eagerness {
			sinceLook = 0
			p.createAll()
			p.scheduleAll()
		}
	}
	return went
}

func (p *play) evict(a *attempt) {
	t, q := a.turn, a.pod
	if p.beforeEviction != nil {
		p.beforeEviction(p, q)
	}
	t.evicted++
	p.note(PodEvicted, t.node, q)
	switch a.answer.Fate {
	case operator.Replaced:
		p.displace(q, false)
	case operator.Returns:
		p.end(q, t.node)
		t.returning = append(t.returning, q)
	case operator.Ends:
		p.end(q, t.node)
	}
}

// end deletes a pod that no controller replaces.
func (p *play) end(q *pod, node *placement.Node) {
	wasReady := q.ready
	p.audit.discard(p, q)
	p.set(q, state{variant: q.variant, left: node, phase: lost})
	if wasReady {
		p.record.lose(p, q, true)
	}
}

// displace deletes a pod, and leaves it to its controller.
func (p *play) displace(q *pod, preempted bool) {
	wasReady := q.ready
	p.audit.discard(p, q)
	p.set(q, state{variant: q.variant, left: p.blamed, phase: leaving, fresh: q.fresh, preempted: preempted})
	p.owed = append(p.owed, q)
	if wasReady {
		p.record.lose(p, q, true)
	}
}
