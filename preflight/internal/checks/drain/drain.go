// Package drain holds the checks that read the rehearsal: budgets, stalls, evictions and downtime.
package drain

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Checks returns the checks of this package.
func Checks() []*check.Check { return []*check.Check{headroom, overlap, roll, podEviction, downtime} }

var overlap = &check.Check{
	ID:      "pdb-overlap",
	Summary: "No pod that the upgrade evicts is under two budgets",
	Cause: "The Eviction API refuses a running pod that more than one PodDisruptionBudget selects, even if each of " +
		"them allows a disruption. It answers 500, and kubectl drain gives up without a retry. Loose or empty " +
		"selectors are the usual reason.",
	Evidence: "Each budget's selector, against the pods that the upgrade evicts and their replacements.",
	Remedy:   "Delete all but one of the budgets, or narrow their selectors.",
	Needs:    rehearsal.Needs(),
	Uses:     uses(),
	Claims:   []cause.Kind{sim.Overlap{}.Kind()},
	Run:      stalls.Report,
}

var roll = &check.Check{
	ID:      stalls.CatchAll,
	Summary: "Every node drains when the whole roll is played",
	Cause: "A budget that is open today returns only when the evicted pod's replacement is Ready. If that pod can't " +
		"be created, fits on no node or never starts, the next eviction is refused for ever.",
	Evidence: "The roll is played on the snapshot, node by node, with the Eviction API's rules, the controllers' " +
		"templates, quotas and the scheduler's filters. It is replayed with other placements and orders: a stall " +
		"that every replay shows is a blocker, and any other is a warning that says what it depends on.",
	Remedy: "Small fixes are tried in the rehearsal, and only those that end the stall are offered: a replica more, " +
		"a looser budget, an uncordoned or added node, another order.",
	Needs:  rehearsal.Needs(),
	Uses:   uses(),
	Claims: []cause.Kind{sim.BudgetClosedByRoll, operator.WaitsForPods},
	Run: func(pass *check.Pass) {
		stalls.Report(pass)
		for _, gap := range stalls.Get(pass).Gaps {
			pass.RequireIn(gap.Namespace, gap.View)
		}
	},
}

// uses returns what the rehearsal reads beyond its needs, and more.
func uses(more ...*snapshot.View) []*snapshot.View {
	wanted := slices.DeleteFunc(rehearsal.Views(), func(view *snapshot.View) bool {
		return slices.Contains(rehearsal.Needs(), view)
	})
	return snapshot.Distinct(append(wanted, more...))
}

// withoutBudgets is what a check needs that can do without the budgets.
var withoutBudgets = []*snapshot.View{views.Nodes.View, views.Pods.View}
