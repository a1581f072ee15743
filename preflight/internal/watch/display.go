package watch

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/progress"
	"github.com/shakedown-k8s/shakedown/preflight/internal/render"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

const (
	// reminder is how often plain output repeats a wait, so that a log shows that the watch is alive.
	reminder = 5 * time.Minute
	barWidth = 30
	// maxBlockers keeps the reason for a stall on one screen.
	maxBlockers = 5
)

func (w Watch) display() func(*picture) error {
	if w.Rows != nil && w.Rows() > 0 {
		return w.screen()
	}
	return w.lines()
}

// lines prints each thing when it changes.
func (w Watch) lines() func(*picture) error {
	said := map[string]bool{}
	reminded := time.Now()
	wasAway := false
	return func(p *picture) error {
		page := &render.Page{Style: w.Style}
		saying := map[string]bool{}
		remind := p.now.Sub(reminded) >= reminder
		isNew := func(key string) bool {
			saying[key] = true
			return !said[key]
		}
		say := func(text string) { page.Prose(render.Plain, p.now.UTC().Format(time.TimeOnly)+" ", text) }
		if p.outage != nil && (!wasAway || remind) {
			say(describeOutage(p))
		} else if p.outage == nil && wasAway {
			say("the API server answers again")
		}
		for _, node := range p.Nodes {
			switch {
			case node.Stage == progress.Done && isNew(node.Name) && len(said) > 0:
				say(node.Name + ": done")
			case node.InProgress():
				// What a drain waits for changes with each pod, and is news only once it has stopped.
				entered := isNew(node.Name + " " + string(node.Stage))
				stopped := p.still[node.Name] >= patience && isNew(node.Name+" "+node.WaitsFor)
				if entered || stopped && node.Stage == progress.Draining || remind {
					say(describeNode(p, node))
				}
			}
		}
		if isNew(describeProgress(p)) {
			say(describeProgress(p) + describeRemaining(p))
		}
		for _, text := range []string{describeCluster(p), describeSettling(p)} {
			if text != "" && isNew(text) {
				say(text)
			}
		}
		for _, f := range p.findings {
			if isNew(f.Message) {
				page.Finding(f)
			}
		}
		said = saying
		wasAway = p.outage != nil
		if remind {
			reminded = p.now
		}
		_, err := io.WriteString(w.Out, page.String())
		return err
	}
}

// screen draws over its last frame. The terminal is told not to wrap meanwhile, so that a line is one row.
func (w Watch) screen() func(*picture) error {
	drawn := 0
	return func(p *picture) error {
		rows := strings.SplitAfter(w.frame(p), "\n")
		rows = rows[:min(len(rows)-1, max(w.Rows()-1, 1))]
		up := strings.Repeat("\x1b[A", drawn)
		drawn = len(rows)
		_, err := io.WriteString(w.Out, up+"\r\x1b[J\x1b[?7l"+strings.Join(rows, "")+"\x1b[?7h")
		return err
	}
}

func (w Watch) frame(p *picture) string {
	page, done := &render.Page{Style: w.Style}, p.Names(progress.At(progress.Done))
	filled := barWidth * len(done) / max(len(p.Nodes), 1)
	page.Heading(render.Green, strings.Repeat("█", filled)+strings.Repeat("░", barWidth-filled),
		describeProgress(p)+describeRemaining(p))
	if p.outage != nil {
		page.Prose(render.Red, "", describeOutage(p))
	}
	if len(done) > 0 {
		page.Prose(render.Dim, "Done:    ", words.List(done))
	}
	for _, node := range p.Nodes {
		if node.InProgress() {
			page.Prose(render.Bold, "Now:     ", describeNode(p, node))
		}
	}
	toCome := p.Names(progress.At(progress.ToCome))
	if len(toCome) > 0 {
		page.Prose(render.Dim, "To come: ", words.List(toCome))
	}
	waiting := describeCluster(p) + describeSettling(p)
	if waiting != "" {
		page.Prose(render.Plain, "", waiting)
	}
	page.Prose(render.Dim, "", "Last progress "+words.Age(p.idle)+" ago")
	for _, f := range p.findings {
		page.Gap()
		page.Finding(f)
	}
	return page.String()
}

func describeProgress(p *picture) string {
	return fmt.Sprintf("%d of %d at %s, %d in progress, %d to come",
		len(p.Names(progress.At(progress.Done))), len(p.Nodes), p.Target,
		len(p.Names(progress.Node.InProgress)), len(p.Names(progress.At(progress.ToCome))))
}

func describeRemaining(p *picture) string {
	if p.remaining <= 0 || len(p.findings) > 0 {
		return ""
	}
	return "; about " + words.Duration(p.remaining) + " left"
}

func describeSettling(p *picture) string {
	if p.settling == 0 {
		return ""
	}
	return "every node is done; waiting for the cluster to be as well as before"
}

func describeNode(p *picture, node progress.Node) string {
	return fmt.Sprintf("%s: %s for %s; waits for %s",
		node.Name, node.Stage, words.Age(p.now.Sub(node.Since)), node.WaitsFor)
}

func describeOutage(p *picture) string {
	return "can't see the cluster, and will keep trying: " + p.outage.Error()
}

// describeCluster says what the upgrade waits for beside the nodes in progress.
func describeCluster(p *picture) string {
	causes := []string{p.WaitsFor}
	for _, node := range p.Nodes {
		if !node.InProgress() && !slices.Contains(causes, node.WaitsFor) {
			causes = append(causes, node.WaitsFor)
		}
	}
	causes = slices.DeleteFunc(causes, func(cause string) bool { return cause == "" })
	if len(causes) == 0 {
		return ""
	}
	return "the upgrade waits for " + words.List(causes)
}

func (w Watch) printCompletion(p *picture, comparison *report.Report) error {
	page := &render.Page{Style: w.Style}
	reached := "every node is at " + p.Target
	if len(p.Nodes) < comparison.Inventory["Node"] {
		reached = "every node of this upgrade is at " + p.Target
	}
	if comparison.Verdict == report.Blocked {
		page.Heading(render.Red, "WORSE:", reached+", but "+render.Headline(comparison))
	} else {
		page.Heading(render.Green, "DONE:", reached)
	}
	cordoned := p.Names(func(n progress.Node) bool { return n.Cordoned })
	if len(cordoned) > 0 {
		page.Prose(render.Yellow, "", "Still cordoned: "+words.List(cordoned))
	}
	switch {
	case comparison.Verdict == report.Blocked:
	case p.hop.TargetAssumed && w.Before == p.snapshot:
		page.Prose(render.Dim, "", "To wait for an upgrade that has not begun, name its version with --to.")
	case w.Before != p.snapshot:
		page.Prose(render.Plain, "Compared with before: ", render.Headline(comparison))
	}
	for _, line := range check.DescribeGaps(comparison.Coverage.Missing) {
		page.Prose(render.Yellow, "Not compared: ", line)
	}
	page.Findings(comparison.Findings)
	_, err := io.WriteString(w.Out, page.String())
	return err
}

// printStall stands alone, since it is what a pipeline's log ends with.
func (w Watch) printStall(ctx context.Context, p *picture) error {
	page := &render.Page{Style: w.Style}
	page.Gap()
	page.Heading(render.Red, "STALLED:", "no progress for "+words.Age(p.idle)+"; "+describeProgress(p))
	var facts []string
	if p.outage != nil {
		facts = append(facts, "the cluster can't be seen, so what follows is out of date: "+p.outage.Error())
	}
	for _, node := range p.Nodes {
		if node.InProgress() {
			facts = append(facts, describeNode(p, node))
		}
	}
	toCome := p.Names(progress.At(progress.ToCome))
	if len(facts) == 0 && len(toCome) > 0 {
		facts = append(facts, "nothing has begun on "+words.List(toCome))
	}
	for _, fact := range append(facts, describeCluster(p)) {
		if fact != "" {
			page.Prose(render.Plain, "  ", fact)
		}
	}
	findings, err := w.explainStall(ctx, p)
	render.NameContext(w.Context, findings)
	for _, f := range findings {
		page.Gap()
		page.Finding(f)
	}
	if err == nil {
		_, err = io.WriteString(w.Out, page.String())
	}
	return err
}

// explainStall falls back on the checks, which know what holds a pool, a promotion or a new machine.
func (w Watch) explainStall(ctx context.Context, p *picture) ([]report.Finding, error) {
	var held []report.Finding
	for _, node := range stoppedDrains(p, 0) {
		held = append(held, diagnose(ctx, p, node, true)...)
	}
	if len(held) > 0 {
		return held, nil
	}
	judged, err := w.Engine.Judge(ctx, p.snapshot)
	if err != nil {
		return nil, err
	}
	blockers := slices.DeleteFunc(judged.Findings, func(f report.Finding) bool {
		return f.Severity != report.Blocker || f.Waiver != nil || f.Check == "upgrade-in-progress" ||
			f.Check == "node-cordoned"
	})
	return blockers[:min(len(blockers), maxBlockers)], nil
}
