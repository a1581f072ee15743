package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/internal/junit"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// whatIfItem is a line of the account of --with, and the lines beneath it.
type whatIfItem struct {
	Text    string
	Details []string
}

// describeWhatIf says what the manifests do to the cluster, and then to the findings.
func describeWhatIf(r *report.Report, verbose bool) []whatIfItem {
	account := r.WhatIf
	var items []whatIfItem
	for _, change := range account.Changes {
		verb := " changes"
		if change.Added {
			verb = " is added"
		}
		items = append(items, whatIfItem{change.Object.String() + verb, shortenLines(change.Details, verbose)})
	}
	if n := account.Unchanged; n > 0 {
		items = append(items, whatIfItem{Text: fmt.Sprintf("%s %s the same in all that the checks read",
			words.Count(n, "object"), words.Pick(n, "stays", "stay"))})
	}
	if len(account.PassedOver) > 0 {
		items = append(items, whatIfItem{Text: "Not applied: " + strings.Join(account.PassedOver, ", ")})
	}
	if len(account.Unknown) > 0 {
		items = append(items, whatIfItem{"Unknown to preflight, and passed over", shortenLines(account.Unknown, verbose)})
	}
	brought := slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool {
		return !slices.Contains(account.New, f.Fingerprint)
	})
	if lines := summarize(brought, verbose); len(lines) > 0 {
		items = append(items, whatIfItem{"New findings", lines})
	}
	if lines := summarize(account.Resolved, verbose); len(lines) > 0 {
		items = append(items, whatIfItem{"Resolved findings", lines})
	}
	return items
}

func whatIfHeadline(r *report.Report) string {
	switch before := r.WhatIf.VerdictBefore; before {
	case "":
		return "the verdict is " + string(r.Verdict)
	case r.Verdict:
		return "the verdict stays " + string(before)
	default:
		return fmt.Sprintf("the verdict changes from %s to %s", before, r.Verdict)
	}
}

func summarize(findings []report.Finding, verbose bool) []string {
	var lines []string
	for _, f := range findings {
		if verbose || f.Severity != report.Info {
			lines = append(lines, fmt.Sprintf("%s: %s", f.Severity, f.Message))
		}
	}
	return shortenLines(lines, verbose)
}

// shortenLines keeps the last lines too, which tell what becomes of a workload's pods.
func shortenLines(lines []string, verbose bool) []string {
	const first, last = 6, 2
	hidden := len(lines) - first - last
	if verbose || hidden < 2 {
		return lines
	}
	return slices.Concat(lines[:first], []string{fmt.Sprintf("… %d more (--verbose shows them)", hidden)},
		lines[first+hidden:])
}

func (p *Page) whatIf(r *report.Report) {
	if r.WhatIf == nil {
		return
	}
	p.Gap()
	p.Heading(Bold, "WITH THE MANIFESTS", whatIfHeadline(r))
	for _, item := range describeWhatIf(r, p.Verbose) {
		p.Prose(Plain, "  ", item.Text)
		for _, detail := range item.Details {
			p.Prose(Plain, "    ", detail)
		}
	}
}

func (m *markdown) whatIf(r *report.Report) {
	if r.WhatIf == nil {
		return
	}
	fmt.Fprintf(m, "\n### With the manifests, %s\n\n", whatIfHeadline(r))
	for _, item := range describeWhatIf(r, m.Verbose) {
		fmt.Fprintf(m, "- %s\n", escapeMarkdown(item.Text))
		for _, detail := range item.Details {
			fmt.Fprintf(m, "  - %s\n", escapeMarkdown(detail))
		}
	}
}

// whatIfCases gives the account as the output of a JUnit case that passes. The checks' own cases carry the verdict.
func whatIfCases(suite string, r *report.Report) []junit.Case {
	if r.WhatIf == nil {
		return nil
	}
	page := Page{Style: Style{Verbose: true}}
	page.whatIf(r)
	return []junit.Case{{Name: suite + " with the manifests", Class: suite, Output: page.String()}}
}

// baselineState compares a SARIF result with the cluster as it is, or is "" where there is nothing to compare with.
func baselineState(account *report.WhatIf, fingerprint string) string {
	switch {
	case account == nil || account.VerdictBefore == "":
		return ""
	case slices.Contains(account.New, fingerprint):
		return "new"
	}
	return "unchanged"
}
