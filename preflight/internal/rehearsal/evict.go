package rehearsal

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
)

type obstacleKind uint8

// What can keep a pod on its node.
const (
	nothing obstacleKind = iota
	closedBudget
	twoBudgets
	operatorHold
	unmanaged
	localStorage
	deadNode
	neverEnds
	finalizer
	comesBack
)

type obstacle struct {
	kind obstacleKind
	pod  *pod
	hold *operator.Hold
}

// evictAll tries each pod that the drains wait for once, and tells whether any went.
func (p *play) evictAll() bool {
	type attempt struct {
		*turn
		*pod
	}
	var attempts []attempt
	for _, t := range p.window {
		for _, q := range t.waiting {
			attempts = append(attempts, attempt{t, q})
		}
		t.waiting = t.waiting[:0]
	}
	// Evictions race with the controllers and the scheduler; only a kubelet is surely slower.
	eagerness := 0.0
	if p.seed != 0 {
		shuffle(p.rand, attempts)
		eagerness = max(1.5*p.rand.Float64()-0.5, 0)
	}
	went := false
	for _, a := range attempts {
		t, q := a.turn, a.pod
		p.cluster.Work++
		if p.blamed = t.node; q.node != t.node || q.phase == finished {
			went = true // It was preempted, or has ended.
			continue
		}
		found, fate := p.obstacleTo(q, t)
		if found.kind != nothing {
			t.waiting = append(t.waiting, q)
			continue
		}
		p.evict(t, q, fate)
		if went = true; eagerness > 0 && p.rand.Float64() < eagerness {
			p.createAll()
			p.scheduleAll()
		}
	}
	return went
}

// obstacleTo follows the drain's filters, then the Eviction API's rules, then the kubelet. An operator that lets a
// pod go may move it at once.
func (p *play) obstacleTo(q *pod, t *turn) (obstacle, operator.Fate) {
	kind := p.drainRefuses(q)
	if kind == nothing && q.phase == running {
		if len(q.budgets) > 1 {
			kind = twoBudgets
		} else if len(q.budgets) == 1 && p.refuses(q.budgets[0], q) {
			kind = closedBudget
		}
	}
	if kind == nothing && !q.fresh {
		kind = q.lingers()
	}
	if kind != nothing || q.claimedBy < 0 {
		return obstacle{kind: kind, pod: q}, operator.Replaced
	}
	answer := p.plays[q.claimedBy].Release(q.source, t.node.Object)
	if answer.Hold != nil {
		return obstacle{operatorHold, q, answer.Hold}, answer.Fate
	}
	return obstacle{}, answer.Fate
}

func (p *play) refuses(b *budget, q *pod) bool {
	return !b.held && !p.waived[b] && (!b.admits(q) || b.stale && !p.hope())
}

func (p *play) drainRefuses(q *pod) obstacleKind {
	switch drain := &p.hop.Drain; {
	case !drain.Force && q.owner.kind == bare:
		return unmanaged
	case !drain.DeleteEmptyDir && q.source != nil && slices.ContainsFunc(q.source.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil }):
		return localStorage
	}
	return nothing
}

// lingers says why a pod of the snapshot would stay after it has been deleted.
func (q *pod) lingers() obstacleKind {
	switch {
	case q.source == nil || q.node != q.first.node:
		return nothing
	case q.node.Unreachable:
		return deadNode
	case q.phase == terminating:
		return neverEnds
	case len(q.source.Finalizers) > 0 && q.claimedBy < 0 && len(foreignFinalizers(q.source)) > 0:
		return finalizer
	}
	return nothing
}

func (p *play) evict(t *turn, q *pod, fate operator.Fate) {
	if p.beforeEviction != nil {
		p.beforeEviction(p, q)
	}
	t.evicted++
	switch fate {
	case operator.Replaced:
		p.displace(q, false)
	case operator.Returns, operator.Ends:
		wasReady := q.ready
		p.set(q, state{variant: q.variant, left: t.node, phase: lost})
		if wasReady {
			p.record.lose(p, q, true)
		}
		if fate == operator.Returns {
			t.returning = append(t.returning, q)
		}
	}
}

// displace deletes a pod, and leaves it to its controller.
func (p *play) displace(q *pod, preempted bool) {
	wasReady := q.ready
	p.set(q, state{variant: q.variant, left: p.blamed, phase: leaving, fresh: q.fresh, preempted: preempted})
	p.owed = append(p.owed, q)
	if wasReady {
		p.record.lose(p, q, true)
	}
}

// stall is called when nothing moves any more. It notes what the drains wait for, and goes on as if that were fixed.
func (p *play) stall() {
	type stuck struct {
		obstacle
		turn *turn
		fate operator.Fate
	}
	var all []stuck
	for _, t := range p.window {
		for _, q := range t.waiting {
			found, fate := p.obstacleTo(q, t)
			if found.kind == nothing {
				// An operator has changed its mind on being asked again.
				p.evict(t, q, fate)
				t.waiting = slices.DeleteFunc(t.waiting, func(other *pod) bool { return other == q })
				return
			}
			all = append(all, stuck{found, t, fate})
		}
	}
	if slices.ContainsFunc(all, func(s stuck) bool { return p.endJobs(s.obstacle) }) {
		return
	}
	// An operator may only be waiting for the other pods to leave, so it is asked again after they have.
	if slices.ContainsFunc(all, func(s stuck) bool { return s.kind != operatorHold }) {
		all = slices.DeleteFunc(all, func(s stuck) bool { return s.kind == operatorHold })
	}
	for _, s := range all {
		p.sight(s.turn, s.obstacle)
	}
	for _, s := range all {
		if s.kind == closedBudget {
			p.waived[s.pod.budgets[0]] = true
			continue
		}
		if s.pod.claimedBy >= 0 && s.kind != operatorHold || s.fate == operator.Moved {
			s.fate = operator.Ends
		}
		if p.blamed = s.turn.node; s.kind != finalizer {
			p.record.excuse(s.pod)
		}
		p.evict(s.turn, s.pod, s.fate)
		s.turn.waiting = slices.DeleteFunc(s.turn.waiting, func(other *pod) bool { return other == s.pod })
	}
}

// endJobs lets the running Jobs finish, if that could clear the obstacle, and tells whether it did.
func (p *play) endJobs(o obstacle) bool {
	if p.jobsEnded || len(p.jobs) == 0 || !o.waitsForJobs() || !p.hope() {
		return false
	}
	p.jobsEnded, p.finishedOn = true, map[*placement.Node][]*pod{}
	for _, q := range p.jobs {
		switch {
		case q.phase != running:
		case q.owner.job != nil && q.owner.job.Spec.TTLSecondsAfterFinished != nil:
			p.set(q, state{variant: q.variant, phase: lost})
		case q.node != nil && q.node.Cordoned && slices.ContainsFunc(p.window, func(t *turn) bool { return t.node == q.node }):
			p.set(q, state{variant: q.variant, phase: lost})
		default:
			// Its pod stays, and so goes on breaking a budget that needs a scale.
			p.set(q, state{variant: q.variant, node: q.node, phase: finished})
			p.finishedOn[q.node] = append(p.finishedOn[q.node], q)
		}
	}
	return true
}

// waitsForJobs tells whether a Job's pod is part of the obstacle, or may hold the room that a replacement lacks.
func (o obstacle) waitsForJobs() bool {
	switch o.kind {
	case closedBudget:
		return slices.ContainsFunc(o.pod.budgets[0].pods, func(q *pod) bool {
			return q.owner.kind == job && q.phase == running || q.phase == pending || q.phase == owed
		})
	case twoBudgets, localStorage:
		return o.pod.owner.kind == job
	}
	return o.kind == operatorHold && o.hold.Refusal != nil && !o.hold.Refusal.ByTarget
}
