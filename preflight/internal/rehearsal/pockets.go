package rehearsal

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
)

// pocketEffort is for the plausible replays of all the pockets of a part, and as much for refutations.
const pocketEffort = 3_000_000

// searchPockets gives the budgets whose pods are confined to a few nodes the replays that a part as small would get.
// It returns the stalls that are judged by that.
func (in *inquiry) searchPockets(ctx context.Context) map[sim.StallKey]bool {
	const fewest = smallReplays / 2
	// Each step shares its effort among fewer pockets: all, those that come near a stall, and those that have one.
	pockets := in.openPockets(ctx)
	replays := min(shareOf(pocketEffort/8, pockets), smallReplays)
	for _, pocket := range pockets {
		pocket.discover(ctx, replays, replays)
	}
	pockets = slices.DeleteFunc(pockets, func(pocket *inquiry) bool { return !pocket.tight })
	replays = max(shareOf(pocketEffort, pockets), fewest)
	for _, pocket := range pockets {
		pocket.discover(ctx, 0, replays)
	}
	pockets = slices.DeleteFunc(pockets, func(pocket *inquiry) bool { return len(pocket.stalls) == 0 })
	replays = max(shareOf(pocketEffort, pockets), fewest)
	judged := map[sim.StallKey]bool{}
	for _, pocket := range pockets {
		pocket.adoptRolls(in)
		pocket.refute(ctx, replays)
		pocket.conclude(ctx, true)
		for _, s := range pocket.stalls {
			// Pods from outside may be what makes a stall certain, so the part's own verdict comes first.
			if known := in.byKey[s.Key]; known == nil || !known.Certain {
				in.keep(*s)
				judged[s.Key] = true
			}
		}
	}
	return judged
}

// openPockets plays the likeliest roll of each pocket, and returns those that are cheaper to replay than the part.
func (in *inquiry) openPockets(ctx context.Context) []*inquiry {
	var pockets []*inquiry
	for _, part := range in.world.Pockets(in.part) {
		pocket := in.newInquiry(part, sim.Scenario{})
		pocket.begin(ctx, sim.NoteStalls)
		worthIt := len(part.Nodes) < len(in.part.Nodes) || !in.isSmall()
		if worthIt && pocket.affords(pocketEffort) >= smallReplays {
			pockets = append(pockets, pocket)
		}
	}
	return pockets
}

// shareOf returns how many replays of each of the inquiries some effort pays for.
func shareOf(effort int64, inquiries []*inquiry) int {
	total := int64(1)
	for _, in := range inquiries {
		total += in.cost
	}
	return int(min(effort/total, maxReplays))
}

// adoptRolls lets the rolls of the part around a pocket count as the pocket's own, so that they can refute its stalls.
func (in *inquiry) adoptRolls(around *inquiry) {
	for _, roll := range around.rolls {
		own := played{scenario: roll.scenario, stalls: map[sim.StallKey]*corev1.Node{}, rare: roll.rare}
		for _, s := range in.stalls {
			if node := roll.stalls[s.Key]; node != nil {
				own.stalls[s.Key] = node
			}
		}
		in.rolls = append(in.rolls, own)
	}
}
