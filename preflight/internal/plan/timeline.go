package plan

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// A timeline is a played roll on a time axis.
type timeline struct {
	turns []timedTurn
	end   time.Duration
}

type timedTurn struct {
	*rehearsal.Turn
	group                            *upgrade.NodeGroup
	start, drainStart, drainEnd, end time.Duration
	// needs is how long the drain would take if no timeout ended it.
	needs time.Duration
	// slowest is the move that ends the drain, and waited how long its budget held it.
	slowest *rehearsal.Move
	waited  time.Duration
}

// slots are things of which there are only so many: a group's turns, or a budget's disruptions. Each holds the time
// from which it is free.
type slots []time.Duration

func (s slots) firstFree() *time.Duration { return &s[slices.Index(s, slices.Min(s))] }

// clock lays one roll out, turn by turn.
type clock struct {
	*times
	luck        luck
	disruptions map[*policyv1.PodDisruptionBudget]slots
}

// layOut gives times to a roll in which each group takes so many nodes at once.
func (t *times) layOut(
	hop *upgrade.Hop, roll *rehearsal.Roll, atOnce func(*upgrade.NodeGroup) int, luck luck,
) *timeline {
	c := &clock{times: t, luck: luck, disruptions: map[*policyv1.PodDisruptionBudget]slots{}}
	line := &timeline{}
	lanes := map[*upgrade.NodeGroup]slots{}
	// opened is when the groups that roll now could begin.
	var opened time.Duration
	var previous *upgrade.NodeGroup
	for _, turn := range roll.Turns {
		group := hop.GroupOf(turn.Node)
		switch {
		case lanes[group] != nil:
		case previous != nil && hop.MaxUnavailableGiven && !group.Managers && !previous.Managers:
			lanes[group] = lanes[previous]
		default:
			lanes[group] = make(slots, max(atOnce(group), 1))
			if previous != nil && (!previous.Parallel || !group.Parallel) {
				opened = line.end
			}
		}
		previous = group
		free := lanes[group].firstFree()
		timed := c.time(turn, group, max(*free, opened))
		*free = timed.end
		line.turns = append(line.turns, timed)
		line.end = max(line.end, timed.end)
	}
	return line
}

func (c *clock) time(turn *rehearsal.Turn, group *upgrade.NodeGroup, start time.Duration) timedTurn {
	t := timedTurn{Turn: turn, group: group, start: start, drainStart: start}
	drain := group.DrainOf(turn.Node)
	afterDrain := c.node(group)[c.luck]
	if group.Strategy == upgrade.Surge { // The new node comes first.
		t.drainStart += afterDrain
		afterDrain = 0
	}
	// A replacement that has to wait for a node starts only when the turn is over.
	late := map[*time.Duration]time.Duration{}
	for _, move := range turn.Moves {
		pod := c.of(move.Pod.Source)
		stop := pod.stop[c.luck]
		if drain.GracePeriod > 0 {
			stop = min(stop, drain.GracePeriod)
		}
		evicted := t.drainStart
		if pod.budget != nil && !drain.DeletesPods {
			disruption := c.disruptionsOf(pod.budget).firstFree()
			if *disruption > evicted {
				evicted = *disruption + retry[c.luck]
			}
			*disruption = evicted + c.untilReplaced(move, group, stop)
			if move.Placed && (move.PlacedRound > move.Round || move.To == turn.Node) {
				late[disruption] = pod.start[c.luck]
			}
		}
		waited := evicted - t.drainStart
		if waited+stop >= t.needs {
			t.needs = waited + stop
			t.slowest = move
			t.waited = waited
		}
	}
	t.drainEnd = t.drainStart + t.needs
	if drain.DeletesAfterTimeout && t.needs > drain.Timeout {
		t.drainEnd = t.drainStart + drain.Timeout
		c.releaseBy(t.drainEnd, turn)
	}
	t.end = t.drainEnd + afterDrain
	for disruption, start := range late {
		*disruption = max(*disruption, t.end+start)
	}
	return t
}

// untilReplaced is the time from a pod's eviction until its replacement is Ready.
func (c *clock) untilReplaced(move *rehearsal.Move, group *upgrade.NodeGroup, stop time.Duration) time.Duration {
	pod := c.of(move.Pod.Source)
	total := pod.start[c.luck]
	if pod.stopsFirst {
		total += stop
	}
	if move.Placed && move.To == nil && !group.OnDemand { // An autoscaler has to add its node first.
		total += guessed(nodeTimes[upgrade.Surge])[c.luck]
	}
	return total
}

// releaseBy ends the budgets' queues where a drain deletes all that is left, whose replacements then start together.
func (c *clock) releaseBy(deleted time.Duration, turn *rehearsal.Turn) {
	for _, move := range turn.Moves {
		pod := c.of(move.Pod.Source)
		for i, free := range c.disruptions[pod.budget] {
			c.disruptions[pod.budget][i] = min(free, deleted+pod.start[c.luck])
		}
	}
}

// disruptionsOf takes a closed budget to have been opened.
func (c *clock) disruptionsOf(budget *policyv1.PodDisruptionBudget) slots {
	const plenty = 1000
	if c.disruptions[budget] == nil {
		c.disruptions[budget] = make(slots, min(max(budget.Status.DisruptionsAllowed, 1), plenty))
	}
	return c.disruptions[budget]
}

// ownPace is how many nodes a hop's settings take at once.
func ownPace(hop *upgrade.Hop) func(*upgrade.NodeGroup) int {
	return func(group *upgrade.NodeGroup) int {
		if hop.MaxUnavailableGiven && !group.Managers {
			return hop.MaxUnavailable
		}
		return group.MaxUnavailable
	}
}

// RollTime returns how long some of a hop's nodes are likely to take, by the defaults and as their upgraders are set.
func RollTime(
	ctx context.Context, s *snapshot.Snapshot, hop *upgrade.Hop, nodes []*corev1.Node,
) (time.Duration, error) {
	roll, err := rehearsal.New(s, hop).Roll(ctx, rehearsal.Variation{Nodes: nodes})
	if err != nil {
		return 0, err
	}
	return newTimes(s, hop, Options{}).layOut(hop, roll, ownPace(hop), likely).end, nil
}
