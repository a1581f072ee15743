package sim

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// StallKey tells stalls apart, and is the same for the same stall in another roll.
type StallKey struct {
	Kind cause.Kind
	// Object is the zero value for a stall that is about no object.
	Object report.Object
	// Subject tells apart the stalls of one kind and object.
	Subject string
}

// Sighting is a stall in one roll.
type Sighting struct {
	Key  StallKey
	Node *corev1.Node
	// Pod is the first pod that it held.
	Pod PodID
	// Lasting is false when the stall may end by itself, whatever the roll did.
	Lasting bool
	// Diagnosis is set only where the scenario asked for one.
	Diagnosis *Diagnosis
}

// Diagnosis is the state in which a drain is stuck.
type Diagnosis struct {
	Cause cause.Cause
	// Pod is the pod that could not go. PodUnready is set when it was itself not Ready.
	Pod        PodRef
	PodUnready bool
	Doubts     []cause.Doubt
	Unseen     []Unseen
	// Inevitable is set when no placement and no order has any bearing on the stall.
	Inevitable bool
	// NeedsRoom is set when more room might end it.
	NeedsRoom bool
	// Focus holds the pods of its chain of causes.
	Focus []PodID
}

// Unseen is an object on which a stall depends, and that is evidently there but was not read. For pods, Name is the
// budget that counts them.
type Unseen struct {
	View            *snapshot.View
	Namespace, Name string
}

func (d *Diagnosis) addDoubt(doubt cause.Doubt) {
	if doubt.Exists() && !slices.Contains(d.Doubts, doubt) {
		d.Doubts = append(d.Doubts, doubt)
	}
}

// stall is called when nothing moves any more. It notes what the drains wait for, and goes on as if that were fixed.
func (p *play) stall() {
	var stuck []*attempt
	for _, t := range p.window {
		for _, q := range t.waiting {
			a := &attempt{turn: t, pod: q}
			if p.try(a, evictionRules) {
				// An operator has changed its mind on being asked again.
				p.evictWaiting(a)
				return
			}
			stuck = append(stuck, a)
		}
	}
	if slices.ContainsFunc(stuck, p.endJobsFor) {
		return
	}
	// An operator may only be waiting for the other pods to leave, so it is asked again after they have.
	heldByOperator := func(a *attempt) bool { return a.obstacle == operatorRule{} }
	if others := slices.DeleteFunc(slices.Clone(stuck), heldByOperator); len(others) > 0 {
		stuck = others
	}
	for _, a := range stuck {
		p.sight(a)
		for _, hold := range a.answer.More {
			further := *a
			further.answer.Hold = hold
			p.sight(&further)
		}
	}
	for _, a := range stuck {
		p.overcome(a)
	}
}

// overcome takes an obstacle to be fixed.
func (p *play) overcome(a *attempt) {
	if a.obstacle == (budgetRule{}) {
		p.waived[a.pod.budgets[0]] = true
		return
	}
	operatorNotAsked := a.pod.claimedBy >= 0 && a.obstacle != operatorRule{}
	if operatorNotAsked || a.answer.Fate == operator.Moved {
		a.answer.Fate = operator.Ends
	}
	p.blamed = a.turn.node
	// A pod with a finalizer stops all the same, so its workload does suffer.
	if a.obstacle != (finalizerRule{}) {
		p.record.excuse(a.pod)
	}
	p.evictWaiting(a)
}

func (p *play) evictWaiting(a *attempt) {
	p.evict(a)
	a.turn.waiting = slices.DeleteFunc(a.turn.waiting, func(other *pod) bool { return other == a.pod })
}

// sight notes a stall in the trace.
func (p *play) sight(a *attempt) {
	key, doubt := a.obstacle.identify(p, a)
	doubt = cmp.Or(doubt, a.drainDoubt())
	if i, seen := p.sighted[key]; seen {
		earlier := &p.trace.Sightings[i]
		earlier.Lasting = earlier.Lasting || !doubt.Exists()
		p.stopIfAsked(*earlier)
		return
	}
	sighting := Sighting{Key: key, Node: a.turn.node.Object, Pod: PodID(a.pod.ID), Lasting: !doubt.Exists()}
	if p.Diagnose != nil && p.Diagnose(sighting) {
		d := &Diagnosis{
			Pod:        a.pod.ref(),
			PodUnready: !a.pod.ready,
			Inevitable: !a.pod.fresh,
			Focus:      []PodID{PodID(a.pod.ID)},
		}
		d.addDoubt(doubt)
		d.Cause = a.obstacle.explain(p, a, d)
		sighting.Diagnosis = d
	}
	p.sighted[key] = len(p.trace.Sightings)
	p.trace.Sightings = append(p.trace.Sightings, sighting)
	p.stopIfAsked(sighting)
}

func (p *play) stopIfAsked(seen Sighting) {
	p.trace.Stopped = p.trace.Stopped || p.StopAt != nil && p.StopAt(seen)
}
