package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var (
	severityTone = map[report.Severity]Tone{report.Blocker: Red, report.Warning: Yellow, report.Info: Dim}
	verdictTone  = map[report.Verdict]Tone{report.Go: Green, report.Blocked: Red, report.Unknown: Yellow}
)

func writeText(w io.Writer, r *report.Report, style Style) error {
	p := &Page{Style: style}
	p.Heading(verdictTone[r.Verdict], strings.ToUpper(string(r.Verdict))+":", Headline(r))
	p.Prose(Dim, "", describeCluster(r))
	groups := arrange(r.Findings)
	if text := describeCauses(r, groups); text != "" {
		p.Prose(Plain, "", text)
	}
	p.whatIf(r)
	p.groups(groups, report.Blocker)
	p.missingEvidence(r)
	p.groups(groups, report.Warning)
	if style.Verbose {
		p.groups(groups, report.Info)
	}
	p.Gap()
	p.notes(groups)
	p.footer(r)
	_, err := io.WriteString(w, p.String())
	return err
}

// Findings writes the blockers and warnings as a report does.
func (p *Page) Findings(findings []report.Finding) {
	groups := arrange(findings)
	p.groups(groups, report.Blocker)
	p.groups(groups, report.Warning)
}

func (p *Page) groups(groups []group, severity report.Severity) {
	for _, g := range groups {
		if g[0].Severity == severity {
			p.group(g)
		}
	}
}

func (p *Page) group(g group) {
	full, brief, rest := g.split(p.Verbose)
	for _, e := range full {
		p.Gap()
		e.Finding = p.shorten(e.Finding)
		p.entry(e)
		p.effects(e.Effects)
	}
	if len(brief) > 0 {
		p.Prose(Bold, "  ", fmt.Sprintf("%d more like this (--verbose shows each in full):", len(brief)+len(rest)))
	}
	for _, e := range brief {
		p.Prose(Plain, "  - ", e.Message)
	}
	if len(rest) > 0 {
		p.Prose(Plain, "  - ", describeRest(rest))
	}
}

// mostEffects is how many effects of one cause are listed, unless the report is verbose.
const mostEffects = 12

func (p *Page) effects(effects group) {
	if p.Verbose {
		for _, e := range effects {
			p.Gap()
			p.entry(e)
		}
		return
	}
	if len(effects) > 0 {
		p.Prose(Bold, "  ", "Its effects (--verbose shows each in full):")
	}
	for i, e := range effects {
		if i == mostEffects {
			p.Prose(Plain, "  - ", describeRest(effects[i:]))
			return
		}
		p.Prose(Plain, strings.Repeat("  ", e.Depth)+"  - ", describeBriefly(e.Finding))
	}
}

// shorten keeps a warning from filling the screen, and a long remedy from being given twice in a row.
func (p *Page) shorten(f report.Finding) report.Finding {
	const mostFacts, longRemedy = 8, 100
	if p.Verbose {
		return f
	}
	if hidden := len(f.Evidence) - mostFacts; hidden > 1 && f.Severity != report.Blocker {
		f.Evidence = append(f.Evidence[:mostFacts:mostFacts], "… (--verbose shows the rest)")
	}
	repeated := f.Remedy.Text == p.lastRemedy && len(f.Remedy.Text) > longRemedy && len(f.Remedy.Fixes) == 0
	p.lastRemedy = f.Remedy.Text
	if repeated {
		f.Remedy.Text = "As above."
		f.Remedy.Steps = nil
	}
	return f
}

// Finding writes one finding in full.
func (p *Page) Finding(f report.Finding) { p.entry(entry{Finding: f}) }

func (p *Page) entry(e entry) {
	f := e.Finding
	tone := severityTone[f.Severity]
	if f.Waiver != nil {
		tone = Dim
	}
	p.Heading(tone, label(f), title(f))
	p.Prose(Bold, "  ", f.Message)
	for _, fact := range f.Evidence {
		text := strings.TrimLeft(fact, " ")
		p.Prose(Plain, "    "+fact[:len(fact)-len(text)], text)
	}
	if e.Cause != nil {
		p.Prose(Plain, "  Caused by: ", describeBriefly(*e.Cause))
	}
	if f.Waiver != nil {
		p.Prose(Plain, "  Waived: ", describeWaiver(f.Waiver))
	}
	if f.Remedy.Text != "" {
		p.Prose(Plain, "  Fix: ", lead(f.Remedy))
	}
	for i, step := range f.Remedy.Steps {
		p.Prose(Plain, fmt.Sprintf("    %d. ", i+1), step)
	}
	for _, command := range f.Remedy.Commands {
		p.Command("    ", command)
	}
	for _, fix := range otherFixes(f.Remedy) {
		p.Prose(Plain, "  Or: ", fix.Text)
		p.Command("    ", fix.Command)
	}
}

func (p *Page) missingEvidence(r *report.Report) {
	unknown := withStatus(r, report.StatusUnknown)
	if len(unknown) == 0 && len(r.Coverage.Missing) == 0 {
		return
	}
	p.Gap()
	p.Heading(Yellow, "MISSING EVIDENCE", "")
	if len(unknown) > 0 {
		p.Prose(Bold, "  ", strings.Join(unknown, ", ")+" can't tell")
	}
	for _, line := range check.DescribeGaps(r.Coverage.Missing) {
		p.Prose(Plain, "    ", line)
	}
	for _, c := range r.Checks {
		explained := slices.ContainsFunc(r.Coverage.Missing, func(gap report.Gap) bool {
			return strings.HasSuffix(c.Reason, gap.Detail)
		})
		if c.Status != report.StatusSkipped && c.Reason != "" && !explained {
			p.Prose(Plain, "    ", c.ID+": "+c.Reason)
		}
	}
	for _, advice := range Advice(r.Coverage.Missing) {
		p.Prose(Plain, "  To get it: ", advice)
	}
}

// notes gives a line for each group of notes, which only a verbose report shows in full.
func (p *Page) notes(groups []group) {
	for _, g := range groups {
		if g[0].Severity == report.Info && !p.Verbose {
			p.Prose(Dim, "Note: ", describeNotes(g))
		}
	}
}

func (p *Page) coverage(coverage report.Coverage) {
	for _, note := range coverage.Notes {
		p.Prose(Yellow, "Input: ", note)
	}
	for _, line := range describeUnseen(coverage.NotSeen) {
		p.Prose(Dim, "Not seen: ", line)
	}
	if len(coverage.AssumedEmpty) > 0 {
		p.Prose(Dim, "Assumed empty: ", describeAssumedEmpty(coverage.AssumedEmpty, p.Verbose))
	}
}

func (p *Page) footer(r *report.Report) {
	p.coverage(r.Coverage)
	for _, line := range describeGroups(r.Rehearsal, p.Verbose) {
		p.Prose(Dim, "Nodes: ", line)
	}
	if r.Rehearsal != nil {
		p.Prose(Plain, "Rehearsal: ", describeRehearsal(r))
	}
	var counts []string
	for _, status := range []report.Status{report.StatusFailed, report.StatusUnknown, report.StatusWarned, report.StatusPassed, report.StatusSkipped} {
		if n := len(withStatus(r, status)); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, status))
		}
	}
	p.Prose(Plain, "Checks: ", strings.Join(counts, ", "))
	if !p.Verbose && !allSkipped(r) {
		return
	}
	for _, c := range r.Checks {
		p.Prose(Plain, fmt.Sprintf("  %-8s", c.Status), strings.TrimSuffix(c.ID+": "+c.Reason, ": "))
		for _, note := range c.Notes {
			p.Prose(Dim, "            ", note)
		}
	}
}
