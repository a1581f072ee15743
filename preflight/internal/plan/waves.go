package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// waveStalls finds the drains that end only because another node comes back meanwhile. The rehearsal starts the next
// node as soon as one is done, but a script often drains a whole wave before it upgrades any of it, and then hangs.
func waveStalls(line *timeline) []sighting {
	turnOf := map[*corev1.Node]*timedTurn{}
	for i := range line.turns {
		turnOf[line.turns[i].Node] = &line.turns[i]
	}
	// placedOnReturn has the rounds in which a replacement got a node that was out when its pod was evicted.
	placedOnReturn := map[report.Object][]int{}
	for _, turn := range line.turns {
		for _, move := range turn.Moves {
			host := turnOf[move.To]
			if host != nil && move.PlacedRound > move.Round && host.Began <= move.PlacedRound && host.Ended >= move.Round {
				placedOnReturn[*move.Pod.Workload] = append(placedOnReturn[*move.Pod.Workload], move.PlacedRound)
			}
		}
	}
	var all []sighting
	for _, turn := range line.turns {
		if turn.group.Order != upgrade.UsersOrder {
			continue
		}
		for _, move := range turn.Moves {
			if move.HeldBy != nil && waitedFor(turn.Turn, move, placedOnReturn[*move.Pod.Workload]) {
				all = append(all, sighting{harm{kind: waveStall, object: *views.Budgets.Ref(move.HeldBy)}, turn.Node})
			}
		}
	}
	return all
}

func waitedFor(turn *rehearsal.Turn, held *rehearsal.Move, rounds []int) bool {
	return slices.ContainsFunc(rounds, func(round int) bool { return turn.Began < round && round <= held.Round })
}
