package rehearsal

import (
	"fmt"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
)

// The bounds on replays. Effort is in placement.Cluster.Work, so that a report doesn't depend on the machine.
const (
	// maxReplays bounds the whole replays of each kind: plausible ones to find stalls, and wild ones to refute them.
	maxReplays   = 128
	replayEffort = 1_500_000
	// Where fewer than minReplays whole ones are affordable, each stall gets focusedReplays of its own.
	minReplays     = 16
	focusedReplays = 8
	focusEffort    = 3_000_000
	// narrowReach is the number of nodes up to which a budget's pods are a pool worth a closer look.
	narrowReach = 24
)

// inquiry is the plays of one roll, and the stalls that they have shown.
type inquiry struct {
	*world
	only   *placement.Node
	stalls []*Stall
	counts map[stallKey]*count
	// whole counts the plays of the whole roll; stalled, those with a firm stall.
	whole, stalled int
	// affordable is how many whole replays of each kind are made.
	affordable int
	base       *record
	replays    []*record
}

// count is how one stall has fared.
type count struct {
	stall *Stall
	// firm counts the whole plays that showed it; hopeful, the plausible ones of those in which doubts turned out well.
	firm, hopeful int
	// inOrder counts those that took the nodes in name order.
	inOrder  int
	earliest *placement.Node
}

func (w *world) inquire(only *placement.Node) *inquiry {
	in := &inquiry{world: w, only: only, counts: map[stallKey]*count{}}
	inOrder := in.discover()
	if in.stalled == in.whole {
		for i := range in.wholeRefutations() {
			s := in.variation(i)
			s.wild, s.pessimistic = true, false
			if in.tally(w.newPlay(s).run()); !s.shuffled {
				inOrder++
			}
		}
	}
	limit := w.cluster.Work + focusEffort
	var byChoice []*Stall
	for _, s := range in.stalls {
		s.Certain = in.unrefuted(s) && (s.inevitable || in.affordable >= minReplays || in.withstandsFocus(s, limit))
		c := in.counts[s.key]
		if !s.Certain && len(s.doubts) == 0 {
			s.addDoubt(in.choiceDoubt(s, c.inOrder == inOrder))
			byChoice = append(byChoice, s)
		}
		if s.budget != nil && in.position[c.earliest.ID] < in.position[s.node.ID] {
			s.say(0, "with other placements it stalls earlier, at %s", in.hop.NodeTitle(c.earliest.Object))
		}
	}
	in.promote()
	for _, s := range byChoice {
		if c := in.counts[s.key]; !s.Certain && c.hopeful > 0 && in.affordable >= minReplays {
			s.say(0, "%d of %d replays show it", c.firm, in.whole)
		}
	}
	return in
}

// discover looks for stalls among the plausible plays, and returns how many of them were in name order.
func (in *inquiry) discover() (inOrder int) {
	look := func(s scenario) *record {
		p := in.newPlay(s)
		p.describe = func(key stallKey, node *placement.Node) bool {
			// A finding names the last node at which the stall may come, so that the roll is sure to get no further.
			c := in.counts[key]
			return c == nil || key.kind == closedBudget && s.likely() && in.position[node.ID] > in.position[c.stall.node.ID]
		}
		if !s.pessimistic && s.focus == nil {
			p.record = newRecord(in.base == nil)
		}
		if in.tally(p.run()); !s.shuffled && s.focus == nil {
			inOrder++
		}
		return p.record
	}
	before := in.cluster.Work
	in.base = look(scenario{only: in.only})
	in.affordable = int(min(replayEffort/(in.cluster.Work-before+1), maxReplays))
	if in.affordable < minReplays/4 {
		in.affordable = 0
	}
	if in.doubted {
		look(scenario{only: in.only, pessimistic: true})
	}
	for i := range in.affordable {
		if r := look(in.variation(i)); r != nil {
			in.replays = append(in.replays, r)
		}
	}
	if in.affordable < minReplays && in.only == nil {
		limit := in.cluster.Work + replayEffort/2
		for _, b := range in.budgets {
			for i := 0; i < focusedReplays/2 && in.cluster.Work < limit && in.confined(b); i++ {
				s := in.variation(i)
				s.focus = b.pods
				look(s)
			}
		}
	}
	return inOrder
}

// confined tells whether a budget's pods can use so few nodes that a single placement may decide their fate.
func (w *world) confined(b *budget) bool {
	return !b.held && len(b.pods) > 1 && b.pods[0].first.variant != nil && !b.pods[0].staysOnNode() &&
		len(w.cluster.Reach(b.pods[0].first.Shape)) <= narrowReach
}

// variation returns the i-th plausible scenario.
func (in *inquiry) variation(i int) scenario {
	return scenario{
		seed: uint64(i + 1), only: in.only, pessimistic: in.doubted && i%4 == 3,
		shuffled: !in.hop.NameOrder && in.only == nil && i%3 != 0,
	}
}

func (in *inquiry) wholeRefutations() int {
	if in.affordable < minReplays {
		return 0
	}
	return in.affordable
}

func (in *inquiry) tally(p *play) {
	for _, seen := range p.sightings {
		c := in.counts[seen.key]
		if seen.stall != nil && c == nil {
			c = &count{stall: seen.stall, earliest: seen.node}
			in.stalls, in.counts[seen.key] = append(in.stalls, seen.stall), c
		} else if seen.stall != nil {
			*c.stall = *seen.stall
		}
		if c == nil || !seen.firm || p.focus != nil {
			continue
		}
		if p.likely() && in.position[seen.node.ID] < in.position[c.earliest.ID] {
			c.earliest = seen.node
		}
		if c.firm++; !p.shuffled {
			c.inOrder++
		}
		if !p.wild && !p.pessimistic {
			c.hopeful++
		}
	}
	if p.focus == nil {
		if in.whole++; slices.ContainsFunc(p.sightings, func(s sighting) bool { return s.firm }) {
			in.stalled++
		}
	}
}

// unrefuted tells whether every whole play has shown the stall.
func (in *inquiry) unrefuted(s *Stall) bool { return in.counts[s.key].firm == in.whole }

// withstandsFocus replays only the turns that bear on a stall.
func (in *inquiry) withstandsFocus(s *Stall, limit int64) bool {
	const many = 100
	replays := focusedReplays
	if len(in.stalls) > many {
		replays /= 2
	}
	for i := range replays {
		if in.cluster.Work > limit {
			s.addDoubt("placements that were not replayed, as the cluster has too many stalls")
			return false
		}
		variation := in.variation(i)
		variation.wild, variation.pessimistic, variation.focus = i%2 == 1, false, s.focus
		if !in.newPlay(variation).run().saw(s.key) {
			return false
		}
	}
	return true
}

func (p *play) saw(key stallKey) bool {
	return slices.ContainsFunc(p.sightings, func(s sighting) bool { return s.key == key })
}

// choiceDoubt says what a stall depends on when its own chain of causes has no doubt in it.
func (in *inquiry) choiceDoubt(s *Stall, alwaysInOrder bool) string {
	switch {
	case s.witness.pessimistic && in.counts[s.key].hopeful == 0 && len(in.jobs) > 0 && len(in.unsettled) == 0:
		return jobDoubt
	case s.witness.pessimistic && in.counts[s.key].hopeful == 0 && len(in.jobs) > 0:
		return jobDoubt + ", or on other pods that may or may not start"
	case s.witness.pessimistic && in.counts[s.key].hopeful == 0:
		return "other pods that may or may not start"
	case !in.hop.NameOrder && (alwaysInOrder || s.witness.shuffled):
		return "the order in which " + in.hop.Title + " takes the nodes"
	}
	return "where the scheduler puts pods, and on the order of evictions"
}

// promote makes the likeliest stall a blocker when every play stalls, though not always on the same thing.
func (in *inquiry) promote() {
	if in.stalled < in.whole || in.affordable < minReplays || slices.ContainsFunc(in.stalls, func(s *Stall) bool { return s.Certain }) {
		return
	}
	likeliest := slices.MaxFunc(in.stalls, func(a, b *Stall) int { return in.counts[a.key].hopeful - in.counts[b.key].hopeful })
	likeliest.Certain = true
	likeliest.evidence = append(likeliest.evidence, fmt.Sprintf("all %d replays stall: %d on this, the rest on something else", in.whole, in.counts[likeliest.key].firm))
}
