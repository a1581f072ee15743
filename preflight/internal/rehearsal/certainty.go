package rehearsal

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
)

// The bounds on judging the stalls of a part that is not small.
const (
	// A stall is certain there only after some whole replays, and focusedReplays of the turns that bear on it.
	fewestWholeReplays = 3
	focusedReplays     = 8
	focusEffort        = 3_000_000
	// Where more stalls than this lack room, they compete for it, and are judged only together.
	mostLackingRoom = 200
)

// judge tells the certain stalls from the possible ones. Replays is how many the part affords.
func (in *inquiry) judge(ctx context.Context, replays int) {
	small := replays >= smallReplays
	if small {
		in.refute(ctx, replays)
		for _, s := range in.stalls {
			s.Certain = in.unrefuted(s)
		}
	}
	var judged map[sim.StallKey]bool
	if in.affords(partEffort) < maxReplays && in.scope.DrainOnly == nil {
		judged = in.searchPockets(ctx)
	}
	if !small {
		in.examine(ctx, slices.DeleteFunc(slices.Clone(in.stalls), func(s *Stall) bool { return judged[s.Key] }))
	}
	in.conclude(ctx, small)
}

// refute looks for a roll that gets past the stalls, for as long as every roll meets one.
func (in *inquiry) refute(ctx context.Context, replays int) {
	for i := 0; i < replays && in.everyRollStalls(nil); i++ {
		in.replay(ctx, in.refutation(i))
	}
}

// everyRollStalls leaves aside the stalls that a filter names. It may be nil.
func (in *inquiry) everyRollStalls(aside func(sim.StallKey) bool) bool {
	return !slices.ContainsFunc(in.rolls, func(roll played) bool {
		for key := range roll.stalls {
			if aside == nil || !aside(key) {
				return false
			}
		}
		return true
	})
}

// examine judges stalls in a part that can't afford many whole replays.
func (in *inquiry) examine(ctx context.Context, stalls []*Stall) {
	open := func(s *Stall) bool { return !s.Inevitable && in.unrefuted(s) }
	lacksRoom := func(s *Stall) bool { return s.NeedsRoom && open(s) }
	others := slices.DeleteFunc(slices.Clone(stalls), lacksRoom)
	if len(stalls)-len(others) > mostLackingRoom {
		for _, s := range stalls {
			if lacksRoom(s) {
				s.addDoubt(cause.Doubt{Kind: cause.NotExamined})
			}
		}
		stalls = others
	}
	whole := min(max(in.affords(partEffort), fewestWholeReplays), smallReplays)
	for i := 0; i < whole && slices.ContainsFunc(stalls, open); i++ {
		scenario := in.variation(maxReplays + i)
		scenario.Pessimistic = false
		scenario.AnyPlacement = i%2 == 0
		in.replay(ctx, scenario)
	}
	limit := in.world.Work() + max(focusEffort, 2*in.cost)
	for _, s := range stalls {
		switch {
		case !open(s):
			s.Certain = in.unrefuted(s)
			s.showsInFocus = s.Certain
		case in.world.Work() > limit:
			s.addDoubt(cause.Doubt{Kind: cause.NotExamined})
		default:
			s.Certain = in.withstandsFocus(ctx, s)
			s.showsInFocus = s.Certain
		}
	}
}

// withstandsFocus replays only the turns that bear on a stall.
func (in *inquiry) withstandsFocus(ctx context.Context, s *Stall) bool {
	for i := range focusedReplays {
		scenario := in.refutation(i)
		scenario.AnyPlacement = i%2 == 1
		scenario.Focus = s.Focus
		if !in.world.Play(ctx, scenario).Saw(s.Key) {
			return false
		}
	}
	return true
}

// conclude says what each of the inquiry's own stalls depends on, and whether one of them is sure to come.
func (in *inquiry) conclude(ctx context.Context, small bool) {
	own := slices.DeleteFunc(slices.Clone(in.stalls), func(s *Stall) bool { return s.inquiry != in })
	for _, s := range own {
		if small {
			s.Certain = in.unrefuted(s)
		}
		s.Earlier = in.earlierNode(s)
		s.Elsewhere = in.nodeInAnotherOrder(s)
		if !s.Certain && len(s.Doubts) == 0 {
			s.addDoubt(in.choiceDoubts(s)...)
			if seen, _ := in.seenIn(s, optimistic); seen > 0 && small {
				s.Seen, s.Replays = in.seenIn(s, nil)
			}
		}
	}
	in.promote(ctx, small)
	for _, s := range own {
		s.Unlikely = in.isUnlikely(s)
	}
}

// fewestOrdinaryRolls must get past a stall before it is called unlikely. So many show a stall that comes one time in
// ten in all but 1 of 150 searches.
const fewestOrdinaryRolls = 48

// isUnlikely tells whether a stall takes a rare event, and depends on nothing else that is in doubt.
func (in *inquiry) isUnlikely(s *Stall) bool {
	otherDoubt := func(d cause.Doubt) bool { return d.Kind != cause.Placements && d.Kind != cause.NewPodMayStart }
	if s.Certain || slices.ContainsFunc(s.Doubts, otherDoubt) {
		return false
	}
	ordinary := 0
	for _, roll := range in.rolls {
		if !roll.rare && roll.stalls[s.Key] != nil {
			return false
		}
		if roll.scenario.Ordinary {
			ordinary++
		}
	}
	return ordinary >= fewestOrdinaryRolls
}

// optimistic tells whether a scenario is plausible, with doubts that turn out well.
func optimistic(s sim.Scenario) bool { return !s.AnyPlacement && !s.Pessimistic }

// earlierNode returns the first node at which a likely roll has met a budget's stall, if that is not the stall's own.
func (in *inquiry) earlierNode(s *Stall) *corev1.Node {
	var earliest *corev1.Node
	for _, roll := range in.rolls {
		node := roll.stalls[s.Key]
		if node != nil && s.Budget() != nil && likely(roll.scenario) &&
			in.position[node] < in.position[cmp.Or(earliest, s.Node)] {
			earliest = node
		}
	}
	return earliest
}

// nodeInAnotherOrder returns a node other than the stall's own at which another order has met it, or nil.
func (in *inquiry) nodeInAnotherOrder(s *Stall) *corev1.Node {
	if s.Inevitable {
		return nil // It holds each of those nodes, and not just one of them.
	}
	for _, roll := range in.rolls {
		node := roll.stalls[s.Key]
		if node != nil && node != s.Node && roll.scenario.AnyOrder {
			return node
		}
	}
	return nil
}

// choiceDoubts says what a stall depends on when its own chain of causes has no doubt in it.
func (in *inquiry) choiceDoubts(s *Stall) []cause.Doubt {
	if seen, _ := in.seenIn(s, optimistic); s.witness.Pessimistic && seen == 0 {
		var doubts []cause.Doubt
		if in.part.HasJobs() {
			doubts = append(doubts, cause.Doubt{Kind: cause.JobMayEnd})
		}
		if doubts == nil || in.part.HasUnsettledPods() {
			doubts = append(doubts, cause.Doubt{Kind: cause.OtherPodsStart})
		}
		return doubts
	}
	seen, of := in.seenIn(s, func(scenario sim.Scenario) bool { return !scenario.AnyOrder })
	if in.anyOrder && (seen == of || s.witness.AnyOrder) {
		return []cause.Doubt{{Kind: cause.NodeOrder}}
	}
	return []cause.Doubt{{Kind: cause.Placements}}
}
