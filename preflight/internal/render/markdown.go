package render

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// markup keeps text from becoming formatting, HTML, a link, or a mention that notifies someone.
var markup = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "#", `\#`, "$", `\$`,
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@&#8203;", "://", `\://`, "www.", `www\.`,
)

// listMarker matches text that would start a list or a rule at the head of a line.
var listMarker = regexp.MustCompile(`^(\d*)([-+=.)])`)

func escapeMarkdown(text string) string {
	return listMarker.ReplaceAllString(markup.Replace(words.Printable(strings.TrimSpace(text))), `$1\$2`)
}

type markdown struct {
	Style
	strings.Builder
}

func writeMarkdown(w io.Writer, r *report.Report, style Style) error {
	m := &markdown{Style: style}
	fmt.Fprintf(m, "## %s: %s\n\n%s\n",
		strings.ToUpper(string(r.Verdict)), Headline(r), escapeMarkdown(describeCluster(r)))
	if r.Rehearsal != nil {
		fmt.Fprintf(m, "\nRehearsal: %s.\n", escapeMarkdown(describeRehearsal(r)))
	}
	groups := arrange(r.Findings)
	if text := describeCauses(r, groups); text != "" {
		fmt.Fprintf(m, "\n%s\n", text)
	}
	m.whatIf(r)
	for _, g := range groups {
		m.group(g)
	}
	m.coverage(r.Coverage)
	m.list("Node groups", describeGroups(r.Rehearsal, m.Verbose))
	m.WriteString("\n### Checks\n\n| Status | Checks |\n|---|---|\n")
	for _, c := range r.Checks {
		if c.Status == report.StatusUnknown {
			fmt.Fprintf(m, "| unknown | %s: %s |\n", escapeMarkdown(c.ID), escapeMarkdown(c.Reason))
		}
	}
	for _, status := range []report.Status{report.StatusFailed, report.StatusWarned, report.StatusPassed, report.StatusSkipped} {
		if ids := withStatus(r, status); len(ids) > 0 {
			fmt.Fprintf(m, "| %s | %s |\n", status, escapeMarkdown(strings.Join(ids, ", ")))
		}
	}
	_, err := io.WriteString(w, m.String())
	return err
}

func (m *markdown) coverage(coverage report.Coverage) {
	m.list("Missing evidence", slices.Concat(check.DescribeGaps(coverage.Missing), Advice(coverage.Missing)))
	unseen := describeUnseen(coverage.NotSeen)
	if len(coverage.AssumedEmpty) > 0 {
		unseen = append(unseen, "assumed empty: "+describeAssumedEmpty(coverage.AssumedEmpty, m.Verbose))
	}
	m.list("Not seen", slices.Concat(coverage.Notes, unseen))
}

// list writes nothing where there are no lines.
func (m *markdown) list(heading string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(m, "\n### %s\n\n", heading)
	}
	for _, line := range lines {
		fmt.Fprintf(m, "- %s\n", escapeMarkdown(line))
	}
}

func (m *markdown) group(g group) {
	full, brief, rest := g.split(m.Verbose)
	if len(full) == 0 {
		fmt.Fprintf(m, "\nNote: %s\n", escapeMarkdown(describeNotes(g)))
		return
	}
	for _, e := range full {
		m.entry("###", e)
		m.effects(e.Effects)
	}
	if len(brief) > 0 {
		fmt.Fprintf(m, "\n%d more like this:\n\n", len(brief)+len(rest))
	}
	m.briefly(brief, rest)
}

func (m *markdown) briefly(brief, rest group) {
	for _, e := range brief {
		fmt.Fprintf(m, "- %s\n", escapeMarkdown(e.Message))
	}
	if len(rest) > 0 {
		fmt.Fprintf(m, "- %s\n", escapeMarkdown(describeRest(rest)))
	}
}

func (m *markdown) entry(heading string, e entry) {
	fmt.Fprintf(m, "\n%s %s %s\n\n", heading, label(e.Finding), escapeMarkdown(title(e.Finding)))
	fmt.Fprintln(m, escapeMarkdown(e.Message))
	m.block("text", e.Evidence)
	m.remedy(e)
}

func (m *markdown) remedy(e entry) {
	if e.Cause != nil {
		fmt.Fprintf(m, "\n**Caused by:** %s\n", escapeMarkdown(describeBriefly(*e.Cause)))
	}
	if e.Waiver != nil {
		fmt.Fprintf(m, "\n**Waived:** %s\n", escapeMarkdown(describeWaiver(e.Waiver)))
	}
	if e.Remedy.Text != "" {
		fmt.Fprintf(m, "\n**Fix:** %s\n", escapeMarkdown(lead(e.Remedy)))
	}
	if len(e.Remedy.Steps) > 0 {
		m.WriteString("\n")
	}
	for i, step := range e.Remedy.Steps {
		fmt.Fprintf(m, "%d. %s\n", i+1, escapeMarkdown(step))
	}
	m.block("sh", e.Remedy.Commands)
	for _, fix := range otherFixes(e.Remedy) {
		fmt.Fprintf(m, "\n**Or:** %s\n", escapeMarkdown(fix.Text))
		m.block("sh", []string{fix.Command})
	}
}

func (m *markdown) effects(effects group) {
	if m.Verbose {
		for _, e := range effects {
			m.entry("####", e)
		}
		return
	}
	if len(effects) > 0 {
		m.WriteString("\n**Its effects:**\n\n")
	}
	for i, e := range effects {
		if i == mostEffects {
			m.briefly(nil, effects[i:])
			return
		}
		fmt.Fprintf(m, "%s- %s\n", strings.Repeat("  ", e.Depth), escapeMarkdown(describeBriefly(e.Finding)))
	}
}

// block writes lines inside a fence that none of them can close.
func (m *markdown) block(language string, lines []string) {
	if len(lines) == 0 {
		return
	}
	fence, text := "```", ""
	for _, line := range lines {
		text += words.Printable(line) + "\n"
	}
	for strings.Contains(text, fence) {
		fence += "`"
	}
	fmt.Fprintf(m, "\n%s%s\n%s%[1]s\n", fence, language, text)
}
