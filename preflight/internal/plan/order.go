package plan

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// repeats counts, over some rolls, what an order does to the same pods again and again.
type repeats struct {
	rolls int
	// outages are the times that a workload went down after its first; moves, the evictions of a replacement.
	outages, moves int
	// evictions counts first moves too.
	evictions int
	// harmful is set when a roll did harm that is not accepted.
	harmful bool
}

// cost weighs an outage as much as many moves that nobody notices.
func (r repeats) cost() int { return 10*r.outages + r.moves }

// negligible is true of most large groups, where only the first few nodes' pods land on one that is still to come.
func (r repeats) negligible() bool { return 20*r.cost() <= r.evictions }

// chooseOrder looks for an order in which fewer pods land on a node whose turn is still to come. The first node's pods
// all do, and after that the scheduler favours the nodes that have just been emptied.
func (s *search) chooseOrder(ctx context.Context, group *upgrade.NodeGroup, c *choice) error {
	if group.Order != upgrade.UsersOrder || c.fixed || group.Strategy == upgrade.Restart || len(group.Nodes) <= c.atOnce {
		return nil
	}
	rolls := min(s.rolls, 4)
	own, likeliest, err := s.repeatsOf(ctx, group.Nodes, c.atOnce, 0, rolls)
	if err != nil || own.negligible() {
		return err
	}
	best := group.Nodes
	fewest := own
	consider := func(order []*corev1.Node) error {
		tried, _, err := s.repeatsOf(ctx, order, c.atOnce, 0, rolls)
		if err == nil && !tried.harmful && tried.cost() < fewest.cost() {
			best = order
			fewest = tried
		}
		return err
	}
	for _, order := range likelyOrders(group.Nodes, likeliest, c.atOnce) {
		if err := consider(order); err != nil {
			return err
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 2 * (s.rolls - 1) {
		order := slices.Clone(best)
		i := random.IntN(len(order))
		j := random.IntN(len(order))
		order[i], order[j] = order[j], order[i]
		if err := consider(order); err != nil {
			return err
		}
	}
	if s.rolls > rolls { // The best of many may only have been lucky, so it is judged on rolls that didn't choose it.
		if own, _, err = s.repeatsOf(ctx, group.Nodes, c.atOnce, rolls, s.rolls); err != nil {
			return err
		}
		if fewest, _, err = s.repeatsOf(ctx, best, c.atOnce, rolls, s.rolls); err != nil {
			return err
		}
	}
	if !fewest.harmful && 10*fewest.cost() <= 9*own.cost() && own.cost()-fewest.cost() >= own.rolls {
		c.order = best
		c.orderReason = describeGain(own, fewest)
	}
	return nil
}

func describeGain(own, better repeats) string {
	each := func(n int) int { return (2*n + own.rolls) / (2 * own.rolls) }
	moves := fmt.Sprintf("second moves of a pod fall from %d to %d", each(own.moves), each(better.moves))
	if each(better.outages) >= each(own.outages) {
		return "compared with name order, " + moves
	}
	return fmt.Sprintf("compared with name order, second outages of a workload fall from %d to %d, and %s",
		each(own.outages), each(better.outages), moves)
}

// repeatsOf plays the plausible rolls from first up to end, and also returns the first.
func (s *search) repeatsOf(
	ctx context.Context, order []*corev1.Node, atOnce, first, end int,
) (repeats, *rehearsal.Roll, error) {
	sum := repeats{rolls: end - first}
	var firstRoll *rehearsal.Roll
	for i := first; i < end; i++ {
		roll, seen, err := s.play(ctx, order, atOnce, i)
		if err != nil {
			return sum, nil, err
		}
		firstRoll = cmp.Or(firstRoll, roll)
		sum.harmful = sum.harmful || len(s.accepted.news(seen)) > 0
		lone := loneWorkloads(roll)
		for _, turn := range roll.Turns {
			sum.evictions += len(turn.Moves)
			for _, move := range turn.Moves {
				if move.Pod.Replacement {
					sum.moves++
				}
				if move.Pod.Replacement && lone[*move.Pod.Workload] {
					sum.outages++
				}
			}
		}
	}
	return sum, firstRoll, nil
}

// loneWorkloads are those that go down whenever their one pod is moved.
func loneWorkloads(roll *rehearsal.Roll) map[report.Object]bool {
	lone := map[report.Object]bool{}
	for _, d := range roll.Downtime {
		if d.Harm >= sim.Gap && d.Replicas == 1 {
			lone[d.Workload] = true
		}
	}
	return lone
}

// likelyOrders begin with the nodes that have least to lose. The others follow as they are, or by what they hold.
func likelyOrders(nodes []*corev1.Node, roll *rehearsal.Roll, atOnce int) [][]*corev1.Node {
	lone := loneWorkloads(roll)
	weight := map[*corev1.Node]int{}
	for _, turn := range roll.Turns {
		for _, move := range turn.Moves {
			switch {
			case move.Pod.Replacement:
			case lone[*move.Pod.Workload]:
				weight[turn.Node] += repeats{outages: 1, moves: 1}.cost()
			default:
				weight[turn.Node] += repeats{moves: 1}.cost()
			}
		}
	}
	rising := slices.SortedStableFunc(slices.Values(nodes), func(a, b *corev1.Node) int { return weight[a] - weight[b] })
	lightest := rising[:atOnce]
	falling := slices.Clone(rising[atOnce:])
	slices.Reverse(falling)
	others := slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool {
		return slices.Contains(lightest, node)
	})
	return [][]*corev1.Node{rising, slices.Concat(lightest, falling), slices.Concat(lightest, others)}
}
