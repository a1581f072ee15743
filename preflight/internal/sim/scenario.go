package sim

import corev1 "k8s.io/api/core/v1"

// PodID names a pod of a World, and in turn each of its replacements.
type PodID int32

// Scenario is one way in which the roll may go, and what to note of it. The zero value is the likeliest roll, with
// every doubt turning out well.
type Scenario struct {
	// Seed varies the order of evictions and the choice among nearly equal nodes. Zero varies nothing.
	Seed uint64
	// Pessimistic lets every doubt turn out badly: a starting pod never starts, an autoscaler adds nothing.
	Pessimistic bool
	// AnyPlacement puts pods on any node that fits, whatever the scheduler's scores say.
	AnyPlacement bool
	// AnyOrder takes the nodes in any order that the upgrader may choose.
	AnyOrder bool
	// Ordinary leaves out what seldom happens: that a concurrent drain gets two evictions from one budget at the same
	// moment, and that the replacement for a lone unready pod stays unready too.
	Ordinary bool

	// Part, where set, is the part of the cluster whose pods are in play. Nodes should be its nodes.
	Part *Part
	// Nodes, where set, are the only nodes that get a turn.
	Nodes []*corev1.Node
	// First, where set, are nodes that go ahead of the others, in this order.
	First []*corev1.Node
	// MaxUnavailable, where set, replaces the number of workers that may be out at once in each lane.
	MaxUnavailable int
	// Waves brings no node back until all that are out have been drained, as a script that works in batches does.
	Waves bool
	// Focus, where set, limits the roll to the turns that bear on these pods.
	Focus []PodID
	// DrainOnly, where set, is a node that is drained now, with no roll around it.
	DrainOnly *corev1.Node
	// Change, where set, is made before the roll begins.
	Change *Change

	// Diagnose tells whether a stall is worth a diagnosis; StopAt, whether the roll ends there. Either may be nil.
	Diagnose, StopAt func(Sighting) bool
	// Notes says how much the trace holds beside the stalls.
	Notes Notes
	// Watch asks for the first time that none of these pods is Ready. It needs NoteHarm.
	Watch []PodID
	// Audit asks for the effects on every workload. It needs NoteHarm.
	Audit bool
}

// Notes is a level of detail. Each includes those before it.
type Notes uint8

// The levels of detail.
const (
	NoteStalls Notes = iota
	NoteHarm         // What the roll does to each workload.
	NoteSteps        // Each node's step, and why the first few Pending pods fit nowhere.
	NoteEvents       // Every event.
)
