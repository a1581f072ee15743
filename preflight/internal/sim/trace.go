package sim

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Trace is what happened in one roll. After a stall the roll goes on as if that had been fixed.
type Trace struct {
	// Sightings holds each stall once, in the order in which they came.
	Sightings []Sighting
	// Assumed is set when the roll met a doubt, so that the opposite assumption may give another result.
	Assumed bool
	// Rare is set when something happened that an Ordinary scenario leaves out.
	Rare bool
	// Futile is set when the scenario's change came to nothing, and so the roll was not played.
	Futile bool
	// Stopped is set when the roll ended at a stall, as the scenario asked.
	Stopped bool
	// Tight is set when the roll came near a stall, so that other choices may well bring one about.
	Tight bool

	// Downtime has the worst harm to each workload, in the order of their first harm.
	Downtime []Downtime
	// Minorities has the first time that each StatefulSet was without most of its pods.
	Minorities []Minority
	// Uprooted holds the workloads with data in a hostPath, of which a pod was placed on another node.
	Uprooted []report.Object
	// Awaited has, for each workload, the first joining node on which one of its pods had to be placed.
	Awaited []Awaited
	// Outage is the first time that none of the watched pods was Ready, or nil.
	Outage  *Outage
	Effects []Effect
	Steps   map[*corev1.Node]Step
	Events  []Event
}

// Saw tells whether the roll met this stall.
func (t *Trace) Saw(key StallKey) bool {
	return slices.ContainsFunc(t.Sightings, func(s Sighting) bool { return s.Key == key })
}

// Step sums up one node's turn.
type Step struct {
	Evicted int
	// Pending counts the replacements that have no node when the drain ends.
	Pending int
}

// EventKind says what an Event is.
type EventKind uint8

// The events.
const (
	TurnBegan   EventKind = iota
	PodHeld               // The drain tried to evict Pod, and must try again. Budget is set if one refused.
	PodEvicted            // Pod was evicted, or moved by its operator.
	PodPlaced             // Pod's replacement was given the node To, which is nil if an autoscaler adds it.
	NodeDrained           // The node is empty, and restarts or is removed.
	TurnEnded             // The node, or its successor, is in service.
)

// Event is one thing that happened.
type Event struct {
	Kind EventKind
	// Round counts the passes of the drains. The evictions of one round run side by side, and their replacements are
	// Ready before the next round, if they can be.
	Round int
	// Node is the node in whose turn it happened. It is nil before the first turn.
	Node   *corev1.Node
	Pod    PodRef
	Budget *policyv1.PodDisruptionBudget
	To     *corev1.Node
}

// PodRef names a pod as it was at some point of a roll.
type PodRef struct {
	ID PodID
	// Source is the pod of the snapshot that this is, or replaces. It is nil for a pod that the snapshot lacks.
	Source *corev1.Pod
	// Name is empty for a new pod whose controller has yet to choose it.
	Name string
	// Workload is what a user would name and scale, or the pod itself if it has no controller.
	Workload *report.Object
	// Replacement is set when the pod is no longer Source itself.
	Replacement bool
}

func (p *pod) ref() PodRef {
	ref := PodRef{
		ID:          PodID(p.ID),
		Source:      p.source,
		Workload:    &p.owner.workload.ref,
		Replacement: p.source != nil && (p.fresh || p.phase == owed),
	}
	if p.source != nil {
		ref.Name = p.source.Name
	} else if p.owner.kind == statefulSet {
		ref.Name = fmt.Sprintf("%s-%d", ref.Workload.Name, p.ordinal)
	}
	return ref
}

// note adds an event about a node, or about a pod if q is not nil.
func (p *play) note(kind EventKind, node *placement.Node, q *pod) {
	if p.Notes < NoteEvents {
		return
	}
	event := Event{Kind: kind, Round: p.round}
	if node != nil {
		event.Node = node.Object
	}
	if q != nil {
		event.Pod = q.ref()
	}
	if kind == PodHeld && len(q.budgets) > 0 {
		event.Budget = q.budgets[0].object
	}
	if kind == PodPlaced && q.node != nil {
		event.To = q.node.Object
	}
	p.trace.Events = append(p.trace.Events, event)
}
