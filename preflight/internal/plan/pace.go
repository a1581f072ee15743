package plan

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// A search finds how each group of a hop had best roll.
type search struct {
	snapshot *snapshot.Snapshot
	// slow is the hop with one node at a time in each group, and rehearser its rehearsal.
	slow      *upgrade.Hop
	rehearser *rehearsal.Rehearser
	times     *times
	waivers   *waivers
	// rolls is how many plausible rolls each candidate must get through.
	rolls    int
	accepted harms
	choices  map[string]*choice
}

// A choice is how one group rolls.
type choice struct {
	atOnce int
	limit  string
	// fixed is set where the number is not the user's to choose.
	fixed bool
	// order is nil for the upgrader's own.
	order       []*corev1.Node
	orderReason string
}

// rollsFor spends about the same effort on any cluster, as far as it can.
func rollsFor(s *snapshot.Snapshot) int {
	const podMoves, most = 20_000, 24
	return min(max(podMoves/max(len(views.Pods.List(s)), 1), 1), most)
}

func settable(group *upgrade.NodeGroup) bool { return !group.Managers && group.Setting(1) != "" }

func newSearch(s *snapshot.Snapshot, hop *upgrade.Hop, t *times, w *waivers) *search {
	slow := hop.WithMaxUnavailable("", 0).WithGroups(func(group *upgrade.NodeGroup) {
		if settable(group) {
			group.MaxUnavailable = 1
			group.MaxSurge = 0 // The setting that a plan gives has a surge node for each.
		}
	})
	return &search{
		snapshot: s, slow: slow, rehearser: rehearsal.New(s, slow), times: t, waivers: w,
		rolls: rollsFor(s), accepted: harms{}, choices: map[string]*choice{},
	}
}

// variation returns the i-th plausible roll. The first is the likeliest.
func variation(i int) rehearsal.Variation {
	return rehearsal.Variation{Seed: uint64(i), AnyOrder: i > 0, Audit: true}
}

// play rolls one group alone.
func (s *search) play(ctx context.Context, nodes []*corev1.Node, atOnce, i int) (*rehearsal.Roll, []sighting, error) {
	v := variation(i)
	v.Nodes = nodes
	v.MaxUnavailable = atOnce
	// A person may start the next node as soon as one is back, or drain a whole batch first. Both must work.
	v.Waves = i%2 == 0 && s.slow.GroupOf(nodes[0]).Order == upgrade.UsersOrder
	roll, err := s.rehearser.Roll(ctx, v)
	if err != nil {
		return nil, nil, err
	}
	line := s.times.layOut(s.slow, roll, func(*upgrade.NodeGroup) int { return atOnce }, likely)
	return roll, slices.DeleteFunc(harmsOf(roll, line), s.waivers.accept), nil
}

// try returns the harm that so many at once add, in the first roll in which they add any. A harm that one at a time
// brings only now and then, as usual counts, is added too if it comes in a further third of the rolls.
func (s *search) try(ctx context.Context, group *upgrade.NodeGroup, atOnce int, usual tally) ([]sighting, error) {
	now := tally{}
	for i := range s.rolls {
		_, seen, err := s.play(ctx, group.Nodes, atOnce, i)
		if err != nil {
			return nil, err
		}
		now.count(seen)
		news := slices.DeleteFunc(seen, func(one sighting) bool {
			return usual[one.harm] > 0 && now[one.harm]-usual[one.harm] <= s.rolls/3
		})
		if len(news) > 0 {
			return news, nil
		}
	}
	return nil, nil
}

// choosePace finds the most nodes that may go at once. It counts up while that is cheap, since a number is safe only
// if the smaller ones are: a real roll has fewer out from time to time. Further up it doubles, and then halves the gap.
func (s *search) choosePace(ctx context.Context, group *upgrade.NodeGroup) (*choice, error) {
	c := &choice{atOnce: group.MaxUnavailable, fixed: !settable(group)}
	switch {
	case len(group.Nodes) == 1:
		return c, nil
	case group.Managers:
		c.limit = "managers go one at a time, for the sake of etcd's quorum"
		return c, nil
	case c.fixed:
		c.limit = group.Upgrader.Title() + " has no setting for it"
		return c, nil
	}
	usual := tally{}
	for i := range s.rolls {
		_, seen, err := s.play(ctx, group.Nodes, 1, i)
		if err != nil {
			return nil, err
		}
		s.accepted.add(seen)
		usual.count(seen)
	}
	countsTo := s.rolls / 2
	unsafe := len(group.Nodes) + 1
	for unsafe-c.atOnce > max(c.atOnce/4, 1) || c.limit == "" && c.atOnce < len(group.Nodes) {
		next := (c.atOnce + unsafe) / 2
		switch {
		case c.atOnce < countsTo:
			next = c.atOnce + 1
		case c.limit == "":
			next = min(2*c.atOnce, len(group.Nodes))
		}
		news, err := s.try(ctx, group, next, usual)
		switch {
		case err != nil:
			return nil, err
		case len(news) > 0:
			unsafe = next
			c.limit = describeLimit(next, news)
		default:
			c.atOnce = next
		}
	}
	return c, nil
}

// chosen returns the hop as the choices have it.
func (s *search) chosen() *upgrade.Hop {
	return s.slow.WithGroups(func(group *upgrade.NodeGroup) {
		c := s.choices[group.Name]
		if !c.fixed {
			group.MaxUnavailable = c.atOnce
		}
		if c.order != nil {
			group.Nodes = c.order
		}
	})
}

func (c *choice) bold() bool { return c.atOnce > 1 && !c.fixed || c.order != nil }

// confirm holds the choices against the whole roll, in which the groups meet each other's pods, and against the full
// search for stalls that `check` makes. It takes back what fails, and returns the rehearsal of what is left.
func (s *search) confirm(ctx context.Context) (*upgrade.Hop, *rehearsal.Rehearser, error) {
	knowsSlowRoll := false
	for {
		if !slices.ContainsFunc(s.slow.Groups, func(group *upgrade.NodeGroup) bool { return s.choices[group.Name].bold() }) {
			return s.slow, s.rehearser, nil
		}
		hop := s.chosen()
		rehearser := rehearsal.New(s.snapshot, hop)
		seen, err := s.examine(ctx, hop, rehearser)
		if err != nil {
			return nil, nil, err
		}
		if len(s.accepted.news(seen)) > 0 && !knowsSlowRoll {
			anyway, err := s.examine(ctx, s.slow, s.rehearser)
			if err != nil {
				return nil, nil, err
			}
			s.accepted.add(anyway)
			knowsSlowRoll = true
		}
		news := s.accepted.news(seen)
		if len(news) == 0 {
			return hop, rehearser, nil
		}
		s.retreat(news)
	}
}

// examine returns all the harm that a whole hop may do.
func (s *search) examine(ctx context.Context, hop *upgrade.Hop, rehearser *rehearsal.Rehearser) ([]sighting, error) {
	stalls, err := rehearser.FindStalls(ctx)
	if err != nil {
		return nil, err
	}
	var seen []sighting
	for _, stall := range stalls {
		possible := stallHarm(stall.Key)
		if stall.Certain {
			seen = append(seen, sighting{harm{certainStall, possible.object, possible.subject}, stall.Node})
		}
		seen = append(seen, sighting{possible, stall.Node})
	}
	for i := range s.rolls {
		roll, err := rehearser.Roll(ctx, variation(i))
		if err != nil {
			return nil, err
		}
		seen = append(seen, harmsOf(roll, s.times.layOut(hop, roll, ownPace(hop), likely))...)
	}
	return slices.DeleteFunc(seen, s.waivers.accept), nil
}

// retreat takes one step back in the group that is to blame: the one in whose turn the harm came, or else the boldest.
// An order goes before a pace does, since it saves less.
func (s *search) retreat(news []sighting) {
	var blamed *choice
	for _, group := range s.slow.Groups {
		c := s.choices[group.Name]
		if c.bold() && (blamed == nil || c.atOnce > blamed.atOnce) {
			blamed = c
		}
	}
	node := news[0].node
	if node != nil && s.slow.Upgrades(node) && s.choices[s.slow.GroupOf(node).Name].bold() {
		blamed = s.choices[s.slow.GroupOf(node).Name]
	}
	if blamed.order != nil {
		blamed.order = nil
		blamed.orderReason = ""
		return
	}
	blamed.limit = describeLimit(blamed.atOnce, news)
	blamed.atOnce = min(blamed.atOnce-1, (2*blamed.atOnce+2)/3)
}
