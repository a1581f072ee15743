package rehearsal

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
)

// Variation is another way to run the hop. The zero value is the hop as it is.
type Variation struct {
	// Nodes, where set, are the only nodes that get a turn, such as those of one group.
	Nodes []*corev1.Node
	// First, where set, are nodes that go ahead of the others, in this order. It may hold them all.
	First []*corev1.Node
	// MaxUnavailable, where set, is the number of workers that may be out at once in each lane.
	MaxUnavailable int
	// Seed picks another plausible roll than the likeliest: other placements, another order of evictions.
	Seed uint64
	// AnyOrder takes the nodes in another order, where the upgrader picks it.
	AnyOrder bool
	// Waves brings no node back until all that are out have been drained.
	Waves bool
	// Audit asks for the roll's Effects.
	Audit bool
}

// Roll is one played roll. After a stall it goes on as if that had been fixed.
type Roll struct {
	// Turns are in the order in which they began.
	Turns    []*Turn
	Stalls   []sim.Sighting
	Downtime []sim.Downtime
	Effects  []sim.Effect
}

// Turn is one node's upgrade.
type Turn struct {
	Node *corev1.Node
	// Began and Ended are rounds of the roll; see sim.Event. Turns whose rounds overlap run side by side.
	Began, Ended int
	// Moves are in the order of their evictions.
	Moves []*Move
}

// Move is one pod's eviction, and where its replacement went.
type Move struct {
	Pod sim.PodRef
	// Round is that of the eviction; Waits is how many rounds the drain had to wait for it.
	Round, Waits int
	// HeldBy is the budget that it waited for, if any.
	HeldBy *policyv1.PodDisruptionBudget
	// Placed is set when its replacement got a node, in PlacedRound. To is nil where an autoscaler adds that node.
	Placed      bool
	PlacedRound int
	To          *corev1.Node
}

// Roll plays one plausible roll, with every doubt turning out well, and with no replays or proofs.
func (r *Rehearser) Roll(ctx context.Context, v Variation) (*Roll, error) {
	trace := r.world.Play(ctx, sim.Scenario{
		Nodes:          v.Nodes,
		First:          v.First,
		MaxUnavailable: v.MaxUnavailable,
		Seed:           v.Seed,
		AnyOrder:       v.AnyOrder,
		Waves:          v.Waves,
		Audit:          v.Audit,
		Notes:          sim.NoteEvents,
	})
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return &Roll{
		Turns: turnsOf(trace.Events), Stalls: trace.Sightings, Downtime: trace.Downtime, Effects: trace.Effects,
	}, nil
}

// FindStalls finds and judges the stalls as Rehearse does, and proves no fixes.
func (r *Rehearser) FindStalls(ctx context.Context) ([]*Stall, error) {
	var stalls []*Stall
	for _, in := range r.search(ctx) {
		stalls = append(stalls, in.stalls...)
	}
	return stalls, context.Cause(ctx)
}

func turnsOf(events []sim.Event) []*Turn {
	var turns []*Turn
	byNode := map[*corev1.Node]*Turn{}
	heldBy := map[sim.PodID]*policyv1.PodDisruptionBudget{}
	unplaced := map[sim.PodID]*Move{}
	for _, event := range events {
		turn := byNode[event.Node]
		id := event.Pod.ID
		switch event.Kind {
		case sim.TurnBegan:
			byNode[event.Node] = &Turn{Node: event.Node, Began: event.Round}
			turns = append(turns, byNode[event.Node])
		case sim.TurnEnded:
			turn.Ended = event.Round
		case sim.PodHeld:
			heldBy[id] = event.Budget
		case sim.PodEvicted:
			unplaced[id] = &Move{Pod: event.Pod, Round: event.Round, Waits: event.Round - turn.Began, HeldBy: heldBy[id]}
			turn.Moves = append(turn.Moves, unplaced[id])
			delete(heldBy, id)
		case sim.PodPlaced:
			if move := unplaced[id]; move != nil {
				move.Placed = true
				move.PlacedRound = event.Round
				move.To = event.To
				delete(unplaced, id)
			}
		}
	}
	return turns
}
