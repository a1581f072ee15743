package sim

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
)

// NoNodeForPod is a pod that fits nowhere else, under an upgrader that begins no drain until every pod has a place.
type NoNodeForPod struct{ NoRoom *NoRoom }

// Kind implements cause.Cause.
func (NoNodeForPod) Kind() cause.Kind { return "no-node-for-pod" }

type noNodeRule struct{}

func (noNodeRule) kinds() []cause.Kind { return []cause.Kind{NoNodeForPod{}.Kind()} }

func (noNodeRule) holds(_ *play, a *attempt) bool { return a.turn.homeless[a.pod] != nil }

func (noNodeRule) identify(_ *play, a *attempt) (StallKey, cause.Doubt) {
	key := a.workloadKey(NoNodeForPod{}.Kind())
	if a.pod.owner.kind == job {
		return key, cause.Doubt{Kind: cause.JobMayEnd}
	}
	return key, cause.Doubt{}
}

func (noNodeRule) explain(p *play, a *attempt, d *Diagnosis) cause.Cause {
	why := a.turn.homeless[a.pod]
	if len(why.Supplies) == 0 {
		d.addDoubt(p.scalingDoubt())
	}
	d.Inevitable = false
	return NoNodeForPod{NoRoom: why}
}

// provideFor tries the node's pods elsewhere, as an upgrader does that makes nodes on demand, and adds the nodes that
// they need. If some have no place it adds none, and returns them with the reasons.
func (p *play) provideFor(t *turn) map[*pod]*NoRoom {
	if p.only != nil || !t.group.OnDemand {
		return nil
	}
	moving := slices.DeleteFunc(p.podsOn(t.node), func(q *pod) bool { return !p.needsPlace(t, q) })
	cordoned := t.node.Cordoned
	p.setNode(t.node, true, true)
	p.charge(p.memberOf[t.node], t.node.Object, -1)
	for _, q := range moving {
		p.cluster.Unbind(&q.Pod)
	}
	mark := len(p.supplied)
	chooser := p.chooser
	chooser.Protected = nil
	chooser.Refuses = func(node *placement.Node) bool { return node == t.node }
	homeless := map[*pod]*NoRoom{}
	for _, q := range moving {
		q.Retry()
		node, _ := p.cluster.Schedule(&q.Pod, &chooser)
		placed := node != nil
		if !placed {
			node, placed = p.supplyNode(q, t.node, true)
		}
		if node != nil {
			p.cluster.Bind(&q.Pod, node)
		} else if !placed {
			homeless[q] = p.whyHomeless(q)
		}
	}
	for _, q := range moving {
		p.cluster.Unbind(&q.Pod)
		p.cluster.Bind(&q.Pod, t.node)
	}
	p.trace.Tight = p.trace.Tight || len(p.supplied) > mark && p.isNearLimit(p.memberOf[t.node], t.node)
	if len(homeless) > 0 {
		p.withdrawSupplied(mark)
	}
	p.charge(p.memberOf[t.node], t.node.Object, 1)
	p.setNode(t.node, true, cordoned)
	return homeless
}

// needsPlace tells whether the upgrader looks for a place for the pod, and we can tell what it finds. It doesn't mind
// that a local volume stays behind.
func (p *play) needsPlace(t *turn, q *pod) bool {
	if exception := t.drain.ExceptionFor(q.source); exception != nil && exception.Reason != "" {
		return false
	}
	if q.TiedByVolume() && p.cluster.Pinned(q.Shape) {
		return false
	}
	return !q.staysOnNode() && q.phase != terminating && !q.doubt.Exists() && !p.hasOwnNode(q)
}

func (p *play) whyHomeless(q *pod) *NoRoom {
	if p.Diagnose == nil {
		return &NoRoom{}
	}
	return &NoRoom{Rejections: p.cluster.Explain(&q.Pod, nil), Supplies: p.whyUnsupplied(q)}
}
