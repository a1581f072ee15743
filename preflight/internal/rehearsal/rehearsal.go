// Package rehearsal plays many rolls of one upgrade in the simulator. It replays with other choices to tell a certain
// stall from a possible one, and with small changes to prove a fix. It returns plain data, which the checks phrase.
package rehearsal

import (
	"context"
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Rehearser holds one hop's simulated cluster, so that several questions share the cost of reading it. It is not safe
// for concurrent use. Its methods fail only when their context ends.
type Rehearser struct {
	snapshot *snapshot.Snapshot
	hop      *upgrade.Hop
	world    *sim.World
	// position is each node's place in the hop's order.
	position map[*corev1.Node]int
}

// New prepares the rehearsal of a hop.
func New(s *snapshot.Snapshot, hop *upgrade.Hop) *Rehearser {
	r := &Rehearser{snapshot: s, hop: hop, world: sim.New(s, hop, plugins(s, hop)), position: map[*corev1.Node]int{}}
	for i, node := range hop.Nodes {
		r.position[node] = i
	}
	return r
}

// Result is a rehearsed upgrade.
type Result struct {
	// Stalls are by part of the cluster, in the order in which they were found.
	Stalls []*Stall
	// Downtime is the harm that every plausible roll does.
	Downtime []sim.Downtime
	// MayStrand are the workloads that only some plausible rolls leave with pods that never run again.
	MayStrand []sim.Downtime
	// Minorities are the StatefulSets that lose their majority in every plausible roll.
	Minorities []sim.Minority
	// Uprooted are the workloads that the likeliest roll moves away from their data in a hostPath.
	Uprooted []report.Object
	// Awaited are the joining nodes on which the likeliest roll counts.
	Awaited []sim.Awaited
	// Steps has each node's turn in the likeliest roll, in the hop's order.
	Steps []Step
	// Gaps is the evidence that was not read although a budget's return depends on it.
	Gaps []Gap
	// Released are the budgets that allow nothing now, and whose operators will let go of every pod.
	Released []*policyv1.PodDisruptionBudget
	// Unplaced are pods that fit nowhere before the roll, and that no stall explains.
	Unplaced []sim.Unplaced
}

// Step is one node's turn, with what the node held before the roll.
type Step struct {
	sim.Step
	Node        *corev1.Node
	CPU, Memory report.Usage
}

// Gap is a view that the outcome depends on, in one namespace.
type Gap struct {
	View      *snapshot.View
	Namespace string
}

// Stall is one thing that a drain waits for without end.
type Stall struct {
	Key sim.StallKey
	sim.Diagnosis
	// Node is the furthest that the roll gets, of the nodes at which the stall was seen.
	Node *corev1.Node
	// Earlier is set where other placements bring the stall about at a node before that one.
	Earlier *corev1.Node
	// Elsewhere is set where another order that the upgrader may pick brings the stall about at that node instead.
	Elsewhere *corev1.Node
	// Certain is set when no replay got past it. Otherwise the diagnosis has doubts.
	Certain bool
	// Unlikely is set when only rolls with a rare event met it, and none of many without one; see sim.Scenario.Ordinary.
	Unlikely bool
	// Seen is in how many of the Replays it came. Both are set only where the choices of a roll decide it.
	Seen, Replays int
	// AmongOthers is set on a certain stall that some replays avoid, only to meet one of its Rivals.
	AmongOthers bool
	Rivals      int
	// RivalOf is set on those.
	RivalOf *sim.StallKey
	// UnderWay holds the same stall at nodes that are cordoned now, if they were drained at once.
	UnderWay []*Stall
	// Fixes are those that were proved, best first.
	Fixes []Fix

	// Harmful is set where a looser budget would end the stall, but leave the user worse off.
	Harmful *Harm
	// ScalingRisk is set where more replicas were not tried, since they could do harm.
	ScalingRisk sim.ScalingRisk

	// inquiry is the one that has judged it, and witness the scenario in which it was diagnosed.
	inquiry *inquiry
	witness sim.Scenario
	// showsInFocus is set when the turns that bear on its pods are enough to bring it about.
	showsInFocus bool
	// exposed holds the StatefulSets that may lose their majority without any fix. It is nil until a proof asks.
	exposed map[report.Object]bool
}

// GivesWay returns what the platform does to end the wait for an operator, or "".
func (s *Stall) GivesWay() string {
	if held, ok := s.Cause.(sim.OperatorHold); ok {
		return held.Hold.GivesWay
	}
	return ""
}

// Unexamined tells whether every roll has met the stall, and the effort ran out before it could be judged.
func (s *Stall) Unexamined() bool {
	return !s.Certain && slices.Contains(s.Doubts, cause.Doubt{Kind: cause.NotExamined})
}

// Budget returns the closed budget behind a stall, or nil.
func (s *Stall) Budget() *policyv1.PodDisruptionBudget {
	closed, _ := s.Cause.(sim.ClosedBudget)
	return closed.Budget
}

func (s *Stall) addDoubt(doubts ...cause.Doubt) {
	for _, doubt := range doubts {
		if !slices.Contains(s.Doubts, doubt) {
			s.Doubts = append(s.Doubts, doubt)
		}
	}
}

// Rehearse finds the roll's stalls, judges how certain each is, and proves fixes for them.
func (r *Rehearser) Rehearse(ctx context.Context) (*Result, error) {
	result := &Result{}
	steps := map[*corev1.Node]sim.Step{}
	for _, in := range r.search(ctx) {
		result.Stalls = append(result.Stalls, in.stalls...)
		result.Downtime = append(result.Downtime, in.downtime.list()...)
		result.MayStrand = append(result.MayStrand, in.downtime.strandedByChance()...)
		result.Minorities = append(result.Minorities, in.downtime.listMinorities()...)
		result.Uprooted = append(result.Uprooted, in.likeliest.Uprooted...)
		result.Awaited = append(result.Awaited, in.likeliest.Awaited...)
		maps.Copy(steps, in.likeliest.Steps)
	}
	result.Stalls = r.mergeTwins(result.Stalls)
	r.prescribe(ctx, result.Stalls)
	r.addDrainsUnderWay(ctx, result)
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	for _, node := range r.hop.Nodes {
		step := Step{Step: steps[node], Node: node}
		step.CPU, step.Memory = r.world.Usage(node)
		result.Steps = append(result.Steps, step)
	}
	r.addBudgetNotes(result)
	var explained []sim.PodID
	for _, s := range result.Stalls {
		explained = append(explained, s.Focus...)
	}
	result.Unplaced = r.world.Unplaced(explained)
	return result, nil
}

// mergeTwins keeps one of the stalls that several parts have in common: a certain one, and of those the earliest.
func (r *Rehearser) mergeTwins(stalls []*Stall) []*Stall {
	best := map[sim.StallKey]*Stall{}
	for _, s := range stalls {
		other := best[s.Key]
		if other == nil || s.Certain && (!other.Certain || r.position[s.Node] < r.position[other.Node]) {
			best[s.Key] = s
		}
	}
	return slices.DeleteFunc(stalls, func(s *Stall) bool { return best[s.Key] != s })
}

// Evictions yields the pods that the upgrade evicts, and that no operator looks after.
func (r *Rehearser) Evictions() iter.Seq[sim.Eviction] { return r.world.Evictions() }

// Replacements yields what is known of the pod that takes the place of each one that the upgrade takes away.
func (r *Rehearser) Replacements() iter.Seq[sim.Replacement] { return r.world.Replacements() }

// addBudgetNotes fills in the result's Gaps and Released.
func (r *Rehearser) addBudgetNotes(result *Result) {
	stuck := map[sim.PodID]bool{}
	var holds []*operator.Hold
	for _, s := range result.Stalls {
		stuck[s.Pod.ID] = true
		if held, ok := s.Cause.(sim.OperatorHold); ok && held.Hold.Closes != nil {
			holds = append(holds, held.Hold)
		}
	}
	for b := range r.world.Budgets() {
		switch {
		case !b.Drained:
		case !b.Held:
			for _, view := range append([]*snapshot.View{views.Quotas.View}, b.Controllers...) {
				if !view.CompleteIn(r.snapshot, b.Object.Namespace) {
					result.Gaps = append(result.Gaps, Gap{view, b.Object.Namespace})
				}
			}
		case slices.ContainsFunc(holds, func(hold *operator.Hold) bool { return hold.Closes(b.Object) }):
		case b.Closed && !slices.ContainsFunc(b.Pods, func(id sim.PodID) bool { return stuck[id] }):
			result.Released = append(result.Released, b.Object)
		}
	}
}
