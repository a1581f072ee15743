// Package plan works out the way to a target that may be several hops ahead: what to mend before each hop, how many
// nodes may go at once and in which order, and how long it takes. Its types marshal to the JSON plan.
package plan

import (
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// SchemaVersion is the version of the JSON plan that this build writes.
const SchemaVersion = 1

// Plan is the whole way. The same input gives the same plan.
type Plan struct {
	SchemaVersion int `json:"schemaVersion"`
	// Verdict is that of the worst hop.
	Verdict report.Verdict `json:"verdict"`
	Cluster report.Cluster `json:"cluster"`
	Estimate
	Assumptions []string        `json:"assumptions"`
	Inventory   map[string]int  `json:"inventory"`
	Coverage    report.Coverage `json:"coverage"`
	Hops        []*Hop          `json:"hops"`
	// WhatIf is absent unless manifests were applied first.
	WhatIf *report.WhatIf `json:"whatIf,omitempty"`
}

// Estimate is how long something is likely to take, and the range that it is expected to keep to.
type Estimate struct {
	Likely Seconds `json:"estimatedSeconds"`
	Low    Seconds `json:"lowSeconds"`
	High   Seconds `json:"highSeconds"`
}

// Seconds is a length of time, or a time since the start of a hop.
type Seconds int64

func seconds(d time.Duration) Seconds { return Seconds(d.Round(time.Second) / time.Second) }

// Duration converts it.
func (s Seconds) Duration() time.Duration { return time.Duration(s) * time.Second }

func (e Estimate) plus(other Estimate) Estimate {
	return Estimate{Likely: e.Likely + other.Likely, Low: e.Low + other.Low, High: e.High + other.High}
}

// Hop is one upgrade of the control plane, and of the nodes after it.
type Hop struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Verdict takes the findings of earlier hops to be mended.
	Verdict report.Verdict `json:"verdict"`
	// Skippable says on what condition the hop may be left out altogether.
	Skippable string `json:"skippable,omitempty"`
	// Skipped are the versions that this hop passes over, each with its condition.
	Skipped []string `json:"skipped,omitempty"`
	// WorkersMayWait says how the workers can sit this hop out. WorkersWait is set where the plan has them do so.
	WorkersMayWait string `json:"workersMayWait,omitempty"`
	WorkersWait    bool   `json:"workersWait,omitempty"`
	// Findings are those for which this hop is the last safe moment.
	Findings []report.Finding     `json:"findings"`
	Checks   []report.CheckResult `json:"checks"`
	// AddOns are in the order in which to move them.
	AddOns []AddOnMove `json:"addOns"`
	Estimate
	// ControlPlane is the part of the estimate that precedes the first node's turn.
	ControlPlane Estimate `json:"controlPlane"`
	// Groups are in the order of the roll.
	Groups []*Group `json:"groups"`

	// Report holds the findings and checks, for whatever reads a report.
	Report   *report.Report `json:"-"`
	Commands Commands       `json:"commands"`
}

// AddOnMove is an upgrade of one add-on.
type AddOnMove struct {
	Name   string         `json:"name"`
	Object *report.Object `json:"object"`
	From   string         `json:"from"`
	// To is empty where no version is known that suits the hop.
	To string `json:"to"`
	// After is set where the new version needs the new control plane. Otherwise the add-on goes first.
	After bool `json:"afterControlPlane,omitempty"`
	// Required is set where the old version is known to fail, in this hop or a later one.
	Required bool   `json:"required,omitempty"`
	Reason   string `json:"reason"`
	// Notes say what else to know of the move.
	Notes []string `json:"notes,omitempty"`
}

// Group is how one node group rolls in a hop.
type Group struct {
	Name     string `json:"name"`
	Upgrader string `json:"upgrader"`
	// UpgraderAssumed is set where nothing shows what rolls the group.
	UpgraderAssumed bool   `json:"upgraderAssumed,omitempty"`
	Strategy        string `json:"strategy"`
	Managers        bool   `json:"managers,omitempty"`
	// Parallel is set where the group rolls beside the other such groups, and not after them.
	Parallel bool `json:"parallel,omitempty"`
	Nodes    int  `json:"nodes"`
	// SafeMaxUnavailable is the most nodes that may go at once with no stall or outage that one at a time lacks.
	SafeMaxUnavailable int `json:"safeMaxUnavailable"`
	// Limit says what goes wrong with more. It is empty where all the nodes may go at once.
	Limit string `json:"limit,omitempty"`
	// MaxUnavailable is what the estimate is for: the safe number, unless the user gave one or evidence is missing.
	MaxUnavailable int `json:"maxUnavailable"`
	// SafeSeconds is the likely time at the safe number, where MaxUnavailable is more than that.
	SafeSeconds Seconds `json:"safeSeconds,omitempty"`
	// Setting says how to make the upgrader take the Advised number.
	Setting string `json:"setting,omitempty"`
	Estimate
	// Current is what the upgrader is set, or assumed, to take at once now, and CurrentSeconds how long that takes.
	Current        int     `json:"currentMaxUnavailable"`
	CurrentSeconds Seconds `json:"currentSeconds"`
	// Order is given where the user picks it, and this one does less harm than name order. OrderReason says how.
	// Only the group's first roll has one, since it rests on where the pods are.
	Order       []string `json:"order,omitempty"`
	OrderReason string   `json:"orderReason,omitempty"`
	// AtTarget names the nodes that run the hop's target already. They have their turns all the same.
	AtTarget []string `json:"atTarget,omitempty"`
	Turns    []Turn   `json:"turns"`
}

// Advised is the number of nodes at once that the plan's instructions carry. It is never more than is safe.
func (g *Group) Advised() int { return min(g.MaxUnavailable, g.SafeMaxUnavailable) }

// Turn is one node's upgrade in the likeliest roll. Its times count from the start of the hop.
type Turn struct {
	Node       string  `json:"node"`
	Start      Seconds `json:"start"`
	DrainStart Seconds `json:"drainStart"`
	DrainEnd   Seconds `json:"drainEnd"`
	End        Seconds `json:"end"`
	Evicted    int     `json:"evicted"`
	// Outcome is that of the node's step in the hop's report.
	Outcome report.Outcome `json:"outcome"`
}
