package karpenter

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// budget limits how many of a pool's nodes may be disrupted at once, always or for a duration after each scheduled
// time.
type budget struct {
	Nodes    string   `json:"nodes,omitempty"`
	Reasons  []string `json:"reasons,omitempty"`
	Schedule string   `json:"schedule,omitempty"`
	Duration string   `json:"duration,omitempty"`
}

var defaultBudget = budget{Nodes: "10%"}

const (
	// patience is how long a node may be NotReady, and longDrain how long it may be deleting, before it is taken to
	// stay so.
	patience  = 10 * time.Minute
	longDrain = 24 * time.Hour
	// longStart is how long a node may take to be initialized.
	longStart = time.Hour
	// horizon is how far ahead schedules are followed, and maxWindows through how many windows.
	horizon    = 366 * 24 * time.Hour
	maxWindows = 10_000
)

// allows rounds a percentage up.
func (b budget) allows(size int) int {
	limit := intstr.Parse(cmp.Or(b.Nodes, defaultBudget.Nodes))
	allowed, _ := intstr.GetScaledValueFromIntOrPercent(&limit, size, true) // Karpenter too takes an error for 0.
	return allowed
}

func (b budget) String() string {
	text := fmt.Sprintf("nodes %q", cmp.Or(b.Nodes, defaultBudget.Nodes))
	if b.Reasons != nil {
		text += " for " + words.List(b.Reasons)
	}
	if b.Schedule != "" {
		text += fmt.Sprintf(", for %s from %q (UTC)", b.Duration, b.Schedule)
	}
	return words.Clip(text)
}

// window is a budget that bears on drift, with its schedule read.
type window struct {
	budget
	// schedule is nil for a budget that always holds.
	schedule cron.Schedule
	length   time.Duration
}

func windowsOf(pool *nodePool) []window {
	budgets := pool.Spec.Disruption.Budgets
	if budgets == nil {
		budgets = []budget{defaultBudget}
	}
	var windows []window
	for _, b := range budgets {
		w := window{budget: b}
		if b.Schedule != "" {
			var err error
			w.length, _ = time.ParseDuration(b.Duration) // The CRD admits only durations.
			if w.schedule, err = cron.ParseStandard("TZ=UTC " + b.Schedule); err != nil {
				// One schedule that can't be read stops all disruption, for whatever reason.
				return []window{{budget: budget{Nodes: "0", Schedule: b.Schedule + " (not valid)", Duration: b.Duration}}}
			}
		}
		if b.Reasons == nil || slices.Contains(b.Reasons, "Drifted") {
			windows = append(windows, w)
		}
	}
	return windows
}

// holdsAt tells whether the budget is active, and until when at least. That time is zero if it always is.
func (w window) holdsAt(t time.Time) (bool, time.Time) {
	if w.schedule == nil {
		return true, time.Time{}
	}
	began := w.schedule.Next(t.UTC().Add(-w.length))
	return !began.IsZero() && !began.After(t), began.Add(w.length)
}

// firstOpening returns the first time from now on at which the budgets allow more nodes than are spent, and how many
// more. That number is 0 if they never do.
func firstOpening(windows []window, size, spent int, now time.Time) (time.Time, int) {
	at := now
	for range maxWindows {
		allowed := math.MaxInt32
		next := at
		for _, w := range windows {
			holds, until := w.holdsAt(at)
			if !holds {
				continue
			}
			allowed = min(allowed, w.allows(size))
			if w.allows(size) <= spent && until.IsZero() {
				return at, 0
			}
			if w.allows(size) <= spent && until.After(next) {
				next = until
			}
		}
		if allowed > spent {
			return at, allowed - spent
		}
		if next.Sub(now) > horizon {
			break
		}
		at = next
	}
	return at, 0
}

// disruptable returns the nodes that the budgets count: not those that never finished starting, nor those whose
// instance is going.
func disruptable(members []*corev1.Node, claimOf func(*corev1.Node) *nodeClaim) []*corev1.Node {
	return slices.DeleteFunc(slices.Clone(members), func(node *corev1.Node) bool {
		claim := claimOf(node)
		return claim != nil && (!claim.initialized() || claim.Status.Conditions.Is("InstanceTerminating", "True"))
	})
}

// spenders describes the nodes that count against the budgets, and counts those that have done so for long.
func spenders(members []*corev1.Node, now time.Time) (lines []string, lasting int) {
	for _, node := range members {
		since := now.Sub(views.NodeCondition(node, corev1.NodeReady).LastTransitionTime.Time)
		switch {
		case node.DeletionTimestamp != nil:
			since = now.Sub(node.DeletionTimestamp.Time)
			lines = append(lines, node.Name+" counts against it: it has been deleting for "+words.Age(since))
			if since >= longDrain {
				lasting++
			}
		case !views.NodeReady(node):
			lines = append(lines, node.Name+" counts against it: it is not Ready")
			// Karpenter removes a node whose instance is gone. One that is only silent stays, and it makes no exception.
			if since >= patience || views.NodeCondition(node, corev1.NodeReady).Status == corev1.ConditionFalse {
				lasting++
			}
		}
	}
	return lines, lasting
}

// applyBudgets sets how many nodes go at once, or halts the group if none may.
func applyBudgets(group *upgrade.NodeGroup, pool *nodePool, members []*corev1.Node, now time.Time) {
	windows := windowsOf(pool)
	size := len(members)
	var evidence []string
	for _, w := range windows {
		evidence = append(evidence,
			fmt.Sprintf("the budget %s allows %d of %s", w, w.allows(size), words.Count(size, "node")))
	}
	spending, lasting := spenders(members, now)
	evidence = append(evidence, spending[:min(len(spending), 5)]...)
	opens, allowed := firstOpening(windows, size, len(spending), now)
	group.MaxUnavailable = min(allowed, size)
	if allowed > 0 {
		group.Note("the NodePool's disruption budgets allow %d at once", group.MaxUnavailable)
		if opens.After(now) {
			group.Warnings = append(group.Warnings, upgrade.Objection{
				Reason: "budget-schedule", Object: nodePools.Ref(pool), Evidence: evidence,
				Message: fmt.Sprintf("a scheduled disruption budget of NodePool %s allows no node now, so Karpenter will replace "+
					"none before %s", pool.Name, opens.UTC().Format("Mon 2 Jan 15:04 MST")),
				Remedy: report.Remedy{
					Text: "Plan the upgrade for that window, or lift the scheduled budget until the nodes are replaced.",
				},
			})
		}
		return
	}
	halt := &upgrade.Objection{
		Reason: "budget-allows-none", Object: nodePools.Ref(pool), Evidence: evidence,
		Message: "the disruption budgets of NodePool " + pool.Name + " never allow a drifted node to go",
		Remedy: report.Remedy{Text: "Let the budgets allow at least one node for the reason Drifted. To keep " +
			"consolidation off, give the budget of 0 the reasons Empty and Underutilized."},
	}
	if _, unspent := firstOpening(windows, size, 0, now); unspent > 0 {
		halt.Reason = "budget-spent"
		halt.Message = fmt.Sprintf("the disruption budget of NodePool %s is spent by %s not Ready or deleting", pool.Name,
			words.Count(len(spending), "node")+words.Pick(len(spending), " that is", " that are"))
		halt.Remedy.Text = fmt.Sprintf("Repair those nodes or delete their NodeClaims, or raise the budget to %d.",
			len(spending)+1)
		if _, later := firstOpening(windows, size, lasting, now); later > 0 {
			halt.Doubt = "whether those nodes come back or go"
		}
	}
	group.Halt(halt, group.Nodes...)
}
