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
	// Mend is set where the task is to mend these findings, which are alike.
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
			{Text: "Save the state to compare with, and make sure that the verdict is go", Commands: []string{hop.Commands.Snapshot, hop.Commands.Check}},
			controlPlaneTask(hop),
		},
		groupTasks(hop, true),
		addOnTasks(hop, true),
		groupTasks(hop, false),
		[]task{{Text: "Make sure that nothing is worse than before", Commands: []string{hop.Commands.Verify}}},
	)
	return list
}

// withoutMoves leaves out the warnings that an add-on's move says again.
func withoutMoves(hop *plan.Hop) []report.Finding {
	return slices.DeleteFunc(slices.Clone(hop.Findings), func(f report.Finding) bool {
		moved := func(move plan.AddOnMove) bool { return *move.Object == *f.Object }
		return f.Check == plan.AddOnCheck && f.Severity != report.Blocker && f.Object != nil && slices.ContainsFunc(hop.AddOns, moved)
	})
}

func addOnTasks(hop *plan.Hop, after bool) []task {
	var tasks []task
	for _, move := range hop.AddOns {
		text := fmt.Sprintf("Move %s from %s to %s", move.Name, move.From, move.To)
		if move.To == "" {
			text = fmt.Sprintf("Decide what becomes of %s %s", move.Name, move.From)
		}
		if move.After == after {
			tasks = append(tasks, task{Text: text, Details: append([]string{move.Object.String() + ": " + move.Reason}, move.Notes...)})
		}
	}
	return tasks
}

func controlPlaneTask(hop *plan.Hop) task {
	t := task{Text: "Upgrade the control plane to " + hop.To}
	if hop.ControlPlane.High > 0 {
		t.Text += ": " + describeEstimate(hop.ControlPlane)
	}
	if hop.Commands.Watch != "" {
		t.Details = []string{"From here on, this follows the roll and says what it waits for:"}
		t.Commands = []string{hop.Commands.Watch}
	}
	if hop.WorkersWait {
		t.Details = append(t.Details, "The workers sit this hop out: "+hop.WorkersMayWait+".")
	}
	return t
}

func groupTasks(hop *plan.Hop, managers bool) []task {
	var tasks []task
	for _, g := range hop.Groups {
		if g.Managers == managers {
			tasks = append(tasks, groupTask(g))
		}
	}
	return tasks
}

func groupTask(g *plan.Group) task {
	t := task{Text: fmt.Sprintf("Roll %s, %s", g.Name, words.Count(g.Nodes, "node"))}
	if g.Nodes > 1 {
		t.Text += fmt.Sprintf(", %d at a time", g.MaxUnavailable)
	}
	t.Text += ": " + describeEstimate(g.Estimate)
	how := g.Upgrader
	if g.UpgraderAssumed {
		how += " (assumed)"
	}
	how += ", " + g.Strategy
	if g.Setting != "" && g.Nodes > 1 {
		how += ": " + g.Setting
	}
	t.Details = []string{how}
	switch {
	case g.MaxUnavailable != g.SafeMaxUnavailable:
		t.Details = append(t.Details, fmt.Sprintf("the most that is safe is %d at a time", g.SafeMaxUnavailable))
	case g.Current != g.MaxUnavailable:
		t.Details = append(t.Details, fmt.Sprintf("left at %d at a time, it takes about %s", g.Current, words.Duration(g.CurrentSeconds.Duration())))
	}
	if g.Limit != "" && !g.Managers {
		t.Details = append(t.Details, "why no more: "+g.Limit)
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
	for _, hop := range p.Hops {
		all.Findings = append(all.Findings, hop.Findings...)
		for _, c := range hop.Checks {
			i := slices.IndexFunc(all.Checks, func(other report.CheckResult) bool { return other.ID == c.ID })
			if i < 0 {
				all.Checks = append(all.Checks, c)
			} else if c.Status == report.StatusUnknown {
				all.Checks[i] = c
			}
		}
	}
	return all
}

func planHeadline(p *plan.Plan) string {
	text := fmt.Sprintf("%s to %s, %s", words.Count(len(p.Hops), "hop"), p.Cluster.Target, describeEstimate(p.Estimate))
	if counts := countFindings(allHops(p)); counts != "" {
		text += "; " + counts
	}
	return text
}

func hopTitle(p *plan.Plan, hop *plan.Hop) string {
	return fmt.Sprintf("Hop %d of %d: %s to %s", slices.Index(p.Hops, hop)+1, len(p.Hops), cmp.Or(hop.From, "an unknown version"), hop.To)
}

func hopSummary(hop *plan.Hop) string {
	text := describeEstimate(hop.Estimate)
	if counts := countFindings(hop.Report); counts != "" {
		text += "; " + counts
	}
	return text
}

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
