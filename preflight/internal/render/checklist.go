package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/plan"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// A task is one item of a hop's checklist. Every format of a plan shows the same tasks.
type task struct {
	Text string
	// Details are lines beneath it.
	Details  []string
	Commands []string
	// Mend is set where the task is to mend these findings, which are alike. Text may then be empty.
	Mend group
}

// checklist is a hop's tasks in order, and the findings that need a decision but no work.
type checklist struct {
	Tasks   []task
	ToWeigh []group
	Notes   []group
}

func checklistOf(hop *plan.Hop) checklist {
	var list checklist
	for _, g := range arrange(withoutMoves(hop)) {
		switch first := g[0]; {
		case first.Severity == report.Info || first.Waiver != nil:
			list.Notes = append(list.Notes, g)
		case first.Severity == report.Blocker || first.PossibleStall:
			list.Tasks = append(list.Tasks, task{Mend: g})
		default:
			list.ToWeigh = append(list.ToWeigh, g)
		}
	}
	list.Tasks = slices.Concat(
		list.Tasks,
		addOnTasks(hop, false),
		[]task{
			{
				Text:     "Save the state to compare with, and make sure that the verdict is go",
				Commands: []string{hop.Commands.Snapshot, hop.Commands.Check},
			},
			controlPlaneTask(hop),
		},
		groupTasks(hop, true),
		addOnTasks(hop, true),
		groupTasks(hop, false),
		[]task{{Text: "Make sure that nothing is worse than before", Commands: []string{hop.Commands.Verify}}},
	)
	return list
}

// withoutMoves leaves out the findings that an add-on's move deals with.
func withoutMoves(hop *plan.Hop) []report.Finding {
	return slices.DeleteFunc(slices.Clone(hop.Findings), func(f report.Finding) bool {
		return slices.ContainsFunc(hop.AddOns, func(move plan.AddOnMove) bool { return dealsWith(move, f) })
	})
}

func dealsWith(move plan.AddOnMove, f report.Finding) bool {
	return f.Check == plan.AddOnCheck && f.Object != nil && *f.Object == *move.Object
}

// blockersOf returns those that a move ends.
func blockersOf(hop *plan.Hop, move plan.AddOnMove) group {
	var blockers group
	for _, f := range hop.Findings {
		if dealsWith(move, f) && f.Severity == report.Blocker {
			blockers = append(blockers, entry{Finding: f})
		}
	}
	return blockers
}

func addOnTasks(hop *plan.Hop, after bool) []task {
	var tasks []task
	for _, move := range hop.AddOns {
		t := task{
			Text:    fmt.Sprintf("Move %s from %s to %s", move.Name, move.From, move.To),
			Details: move.Notes,
			Mend:    blockersOf(hop, move),
		}
		if move.To == "" {
			t.Text = fmt.Sprintf("Decide what becomes of %s %s", move.Name, move.From)
		}
		if t.Mend == nil {
			t.Details = append([]string{move.Object.String() + ": " + move.Reason}, move.Notes...)
		}
		if move.After == after {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

func controlPlaneTask(hop *plan.Hop) task {
	t := task{Text: "Begin the upgrade to " + hop.To}
	if hop.ControlPlane.High > 0 {
		t.Text = "Upgrade the control plane to " + hop.To + ": " + describeEstimate(hop.ControlPlane)
	}
	if hop.WorkersWait {
		t.Details = append(t.Details, "The workers sit this hop out: "+hop.WorkersMayWait+".")
	}
	if hop.Commands.Watch != "" {
		t.Details = append(t.Details, "From here on, this follows the roll and says what it waits for:")
		t.Commands = []string{hop.Commands.Watch}
	}
	return t
}

func groupTasks(hop *plan.Hop, managers bool) []task {
	var tasks []task
	for _, g := range hop.Groups {
		if g.Managers == managers {
			tasks = append(tasks, groupTask(hop, g))
		}
	}
	return tasks
}

// groupTask never tells the reader to take more nodes at once than is safe, whatever pace the plan was timed for.
func groupTask(hop *plan.Hop, g *plan.Group) task {
	tooFast := g.MaxUnavailable > g.SafeMaxUnavailable
	t := task{Text: fmt.Sprintf("Roll %s, %s", g.Name, words.Count(g.Nodes, "node"))}
	if g.Nodes > 1 {
		t.Text += fmt.Sprintf(", %d at a time", g.Advised())
	}
	if tooFast {
		t.Text += ": about " + words.Duration(g.SafeSeconds.Duration())
	} else {
		t.Text += ": " + describeEstimate(g.Estimate)
	}
	how := g.Upgrader
	if g.UpgraderAssumed {
		how += " (assumed)"
	}
	how += ", " + g.Strategy
	if g.Parallel {
		how += ", beside the other pools"
	}
	if g.Setting != "" && g.Nodes > 1 {
		how += ": " + g.Setting
	}
	t.Details = []string{how}
	switch {
	case tooFast:
		t.Details = append(t.Details, fmt.Sprintf(
			"%d at once, as it is set, is not shown to be safe; the findings and the total time are for "+
				"that pace (about %s here)",
			g.MaxUnavailable, words.Duration(g.Likely.Duration())))
	case g.MaxUnavailable < g.SafeMaxUnavailable:
		t.Details = append(t.Details, fmt.Sprintf("up to %d at a time is safe", g.SafeMaxUnavailable))
	case g.Current > g.MaxUnavailable:
		t.Details = append(t.Details, fmt.Sprintf("it is set to %d at a time, which is too many", g.Current))
	case g.Current < g.MaxUnavailable:
		t.Details = append(t.Details,
			fmt.Sprintf("left at %d at a time, it takes about %s", g.Current, words.Duration(g.CurrentSeconds.Duration())))
	}
	if g.Limit != "" && !g.Managers && g.Nodes > 1 {
		t.Details = append(t.Details, "why no more: "+g.Limit)
	}
	if len(g.AtTarget) > 0 {
		t.Details = append(t.Details, fmt.Sprintf(
			"at %s already, but rehearsed and timed with the rest (--nodes leaves nodes out): %s",
			hop.To, words.List(g.AtTarget)))
	}
	if len(g.Order) > 0 {
		t.Details = append(t.Details, "order: "+describeOrder(g.Order), "why: "+g.OrderReason)
	}
	return t
}

func describeOrder(nodes []string) string {
	if len(nodes) <= mostNamed {
		return strings.Join(nodes, ", ")
	}
	return fmt.Sprintf("%s, and %d more in the JSON plan", strings.Join(nodes[:mostNamed], ", "), len(nodes)-mostNamed)
}

func describeEstimate(e plan.Estimate) string {
	return fmt.Sprintf("about %s (%s to %s)",
		words.Duration(e.Likely.Duration()), words.Duration(e.Low.Duration()), words.Duration(e.High.Duration()))
}

// allHops is one report with the findings and checks of every hop.
func allHops(p *plan.Plan) *report.Report {
	all := &report.Report{Verdict: p.Verdict, Cluster: p.Cluster, Inventory: p.Inventory, Coverage: p.Coverage}
	all.WhatIf = p.WhatIf
	for _, hop := range p.Hops {
		all.Findings = append(all.Findings, hop.Findings...)
		for _, c := range hop.Checks {
			i := slices.IndexFunc(all.Checks, func(other report.CheckResult) bool { return other.ID == c.ID })
			if i < 0 {
				all.Checks = append(all.Checks, c)
			} else if c.Status == report.StatusUnknown || all.Checks[i].Status == report.StatusSkipped {
				all.Checks[i] = c
			}
		}
	}
	return all
}

func describeWay(p *plan.Plan) string {
	return fmt.Sprintf("%s to %s, %s", words.Count(len(p.Hops), "hop"), p.Cluster.Target, describeEstimate(p.Estimate))
}

func planHeadline(p *plan.Plan) string { return withCounts(describeWay(p), allHops(p)) }

func withCounts(text string, r *report.Report) string {
	if allSkipped(r) {
		text += "; " + nothingJudged
	}
	return strings.TrimSuffix(text+"; "+countFindings(r), "; ")
}

func hopTitle(p *plan.Plan, hop *plan.Hop) string {
	return fmt.Sprintf("Hop %d of %d: %s to %s",
		slices.Index(p.Hops, hop)+1, len(p.Hops), cmp.Or(hop.From, "an unknown version"), hop.To)
}

func hopSummary(hop *plan.Hop) string { return withCounts(describeEstimate(hop.Estimate), hop.Report) }

// shortcuts says what may be, or has been, left out.
func shortcuts(hop *plan.Hop) []string {
	var lines []string
	for _, skipped := range hop.Skipped {
		lines = append(lines, "This hop passes over "+skipped+".")
	}
	if hop.Skippable != "" {
		lines = append(lines, "This hop may be left out: "+hop.Skippable+". --fewest-rolls plans that.")
	}
	if hop.WorkersMayWait != "" && !hop.WorkersWait {
		lines = append(lines, "The workers may sit this hop out: "+hop.WorkersMayWait+". --fewest-rolls plans that.")
	}
	return lines
}

// NamePlanContext makes a plan's commands for other programs act on a kubeconfig context.
func NamePlanContext(context string, p *plan.Plan) {
	for _, hop := range p.Hops {
		NameContext(context, hop.Findings)
		for _, g := range hop.Groups {
			g.Setting = CommandIn(context, inProse(context, g.Setting))
		}
	}
}
