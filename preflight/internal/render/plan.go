package render

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/shakedown-k8s/shakedown/internal/junit"
	"github.com/shakedown-k8s/shakedown/preflight/internal/plan"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func writePlanText(w io.Writer, p *plan.Plan, style Style) error {
	all := allHops(p)
	page := &Page{Style: style}
	page.Heading(verdictTone[p.Verdict], strings.ToUpper(string(p.Verdict))+":", planHeadline(p))
	page.Prose(Dim, "", describeCluster(all))
	page.whatIf(all)
	page.missingEvidence(all)
	for _, hop := range p.Hops {
		page.Gap()
		page.Heading(verdictTone[hop.Verdict], "== "+hopTitle(p, hop)+": "+strings.ToUpper(string(hop.Verdict))+",",
			hopSummary(hop))
		page.hop(hop)
	}
	page.Gap()
	page.Heading(Bold, "Assumptions", "")
	for _, assumption := range p.Assumptions {
		page.Prose(Plain, "  - ", assumption)
	}
	page.coverage(p.Coverage)
	_, err := io.WriteString(w, page.String())
	return err
}

func (p *Page) hop(hop *plan.Hop) {
	list := checklistOf(hop)
	for _, line := range shortcuts(hop) {
		p.Prose(Dim, "", line)
	}
	if len(list.ToWeigh) > 0 {
		p.Gap()
		p.Heading(Yellow, "To weigh before this hop", "")
	}
	for _, g := range list.ToWeigh {
		if p.Verbose {
			p.indented("  ", g)
		} else {
			p.Prose(Plain, "  - ", describeGroup(g))
		}
	}
	for _, g := range list.Notes {
		if p.Verbose {
			p.indented("  ", g)
		}
	}
	p.Gap()
	for i, t := range list.Tasks {
		p.Prose(Bold, fmt.Sprintf("%2d. ", i+1), cmp.Or(t.Text, "Mend this first:"))
		for _, detail := range t.Details {
			p.Prose(Plain, "      ", detail)
		}
		for _, command := range t.Commands {
			p.Command("      ", command)
		}
		if t.Mend != nil {
			p.indented("    ", t.Mend)
		}
	}
}

func (p *Page) indented(indent string, g group) {
	inner := &Page{Style: p.Style}
	inner.Width -= len(indent)
	inner.group(g)
	for line := range strings.Lines(strings.TrimPrefix(inner.String(), "\n")) {
		fmt.Fprintln(p, strings.TrimRight(indent+line, " \n"))
	}
}

// describeGroup gives like findings on one line.
func describeGroup(g group) string {
	text := g[0].Check + ": " + g[0].Message
	if len(g) > 1 {
		text += "; " + describeRest(g[1:])
	}
	return text
}

func writePlanMarkdown(w io.Writer, p *plan.Plan, style Style) error {
	m := &markdown{Style: style}
	fmt.Fprintf(m, "## %s: %s\n\n", strings.ToUpper(string(p.Verdict)), escapeMarkdown(planHeadline(p)))
	fmt.Fprintln(m, escapeMarkdown(describeCluster(allHops(p))))
	m.whatIf(allHops(p))
	for _, hop := range p.Hops {
		fmt.Fprintf(m, "\n### %s\n\n", escapeMarkdown(hopTitle(p, hop)))
		fmt.Fprintf(m, "**%s**, %s\n", strings.ToUpper(string(hop.Verdict)), escapeMarkdown(hopSummary(hop)))
		m.hop(hop)
	}
	m.list("Assumptions", p.Assumptions)
	var unknown []string
	for _, c := range allHops(p).Checks {
		if c.Status == report.StatusUnknown {
			unknown = append(unknown, c.ID+": "+c.Reason)
		}
	}
	m.list("Checks that can't tell", unknown)
	m.coverage(p.Coverage)
	_, err := io.WriteString(w, m.String())
	return err
}

func (m *markdown) hop(hop *plan.Hop) {
	list := checklistOf(hop)
	for _, line := range shortcuts(hop) {
		fmt.Fprintf(m, "\n%s\n", escapeMarkdown(line))
	}
	if len(list.ToWeigh) > 0 {
		m.WriteString("\n**To weigh before this hop**\n\n")
	}
	for _, g := range list.ToWeigh {
		m.checkbox(escapeMarkdown(describeGroup(g)), func(inner *markdown) {
			fmt.Fprintf(inner, "- %s\n", escapeMarkdown(g[0].Remedy.Text))
		})
	}
	m.WriteString("\n**Steps**\n\n")
	for _, t := range list.Tasks {
		if t.Text == "" {
			m.mend(t.Mend)
			continue
		}
		m.checkbox(escapeMarkdown(t.Text), func(inner *markdown) {
			for _, e := range t.Mend {
				fmt.Fprintf(inner, "- %s\n", escapeMarkdown(describeBriefly(e.Finding)))
			}
			for _, detail := range t.Details {
				fmt.Fprintf(inner, "- %s\n", escapeMarkdown(detail))
			}
			inner.block("sh", t.Commands)
		})
	}
}

// mend gives each finding a box to tick, and the first few their remedies.
func (m *markdown) mend(g group) {
	full, brief, rest := g.split(m.Verbose)
	box := func(e entry) string { return "**Mend** " + escapeMarkdown(describeBriefly(e.Finding)) }
	for _, e := range full {
		m.checkbox(box(e), func(inner *markdown) {
			inner.block("text", e.Evidence)
			inner.remedy(e)
			inner.effects(e.Effects)
		})
	}
	for _, e := range brief {
		m.checkbox(box(e), func(inner *markdown) { inner.block("sh", e.Remedy.Commands) })
	}
	if len(rest) > 0 {
		m.checkbox(escapeMarkdown(describeRest(rest)), func(*markdown) {})
	}
}

// checkbox writes an item of a task list, with whatever belongs to it indented beneath.
func (m *markdown) checkbox(text string, beneath func(*markdown)) {
	inner := &markdown{Style: m.Style}
	beneath(inner)
	fmt.Fprintf(m, "- [ ] %s\n", text)
	for line := range strings.Lines(inner.String()) {
		fmt.Fprintln(m, strings.TrimRight("  "+line, " \n"))
	}
}

func writePlanJUnit(w io.Writer, p *plan.Plan, _ Style) error {
	var suites []junit.Suite
	for _, hop := range p.Hops {
		suites = append(suites, junitSuiteOf("preflight [to "+hop.To+"]", hop.Report))
	}
	suites[0].Cases = append(whatIfCases(suites[0].Name, allHops(p)), suites[0].Cases...)
	return junit.Write(w, "preflight", suites...)
}

func writePlanSARIF(w io.Writer, p *plan.Plan, style Style) error {
	return writeSARIF(w, allHops(p), style)
}
