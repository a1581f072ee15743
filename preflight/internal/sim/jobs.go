package sim

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
)

// endJobsFor lets the running Jobs finish, if that could clear the obstacle, and tells whether it did.
func (p *play) endJobsFor(a *attempt) bool {
	if p.jobsEnded || len(p.Part.jobs) == 0 || !a.waitsForJobs() || !p.optimistic() {
		return false
	}
	p.jobsEnded = true
	p.finishedOn = map[*placement.Node][]*pod{}
	for _, q := range p.Part.jobs {
		switch {
		case q.phase != running:
		case q.owner.job != nil && q.owner.job.Spec.TTLSecondsAfterFinished != nil, p.isDraining(q.node):
			p.set(q, state{variant: q.variant, phase: lost})
		default:
			// Its pod stays, and so goes on breaking a budget that needs a scale.
			p.set(q, state{variant: q.variant, node: q.node, phase: finished})
			p.finishedOn[q.node] = append(p.finishedOn[q.node], q)
		}
	}
	return true
}

func (p *play) isDraining(node *placement.Node) bool {
	return node != nil && node.Cordoned && slices.ContainsFunc(p.window, func(t *turn) bool { return t.node == node })
}

// waitsForJobs tells whether a Job's pod is part of the obstacle, or may hold the room that a replacement lacks.
func (a *attempt) waitsForJobs() bool {
	switch a.obstacle.(type) {
	case budgetRule:
		return slices.ContainsFunc(a.pod.budgets[0].pods, func(q *pod) bool {
			return q.owner.kind == job && q.phase == running || q.phase == pending || q.phase == owed
		})
	case overlapRule, emptyDirRule:
		return a.pod.owner.kind == job
	case operatorRule:
		refusal := a.answer.Hold.Refusal
		return refusal != nil && !refusal.ByTarget
	}
	return false
}

// finishedPods returns the pods that have ended on a node, and are still in the API.
func (p *play) finishedPods(node *placement.Node) []*pod {
	pods := slices.Concat(p.finished[node], p.finishedOn[node])
	return slices.DeleteFunc(pods, func(q *pod) bool { return q.phase != finished })
}
