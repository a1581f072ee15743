package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/shakedown-k8s/shakedown/internal/junit"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Fleet is the result of one run over several clusters.
type Fleet struct {
	SchemaVersion int `json:"schemaVersion"`
	// Verdict is the worst of the clusters', where one that could not be read counts as unknown.
	Verdict  report.Verdict `json:"verdict"`
	Clusters []Member       `json:"clusters"`
}

// Member is one cluster's report, or why there is none.
type Member struct {
	Context string         `json:"context"`
	Report  *report.Report `json:"report,omitempty"`
	Error   string         `json:"error,omitempty"`
}

// NewFleet gathers the results.
func NewFleet(members []Member) *Fleet {
	fleet := &Fleet{SchemaVersion: report.SchemaVersion, Verdict: report.Go, Clusters: members}
	for _, m := range members {
		if m.Report != nil && m.Report.Verdict == report.Blocked {
			fleet.Verdict = report.Blocked
		} else if fleet.Verdict == report.Go && (m.Report == nil || m.Report.Verdict == report.Unknown) {
			fleet.Verdict = report.Unknown
		}
	}
	return fleet
}

func (m Member) summary() (tone Tone, verdict, text string) {
	if m.Report == nil {
		return Red, "ERROR", m.Error
	}
	return verdictTone[m.Report.Verdict], strings.ToUpper(string(m.Report.Verdict)), Headline(m.Report)
}

// details writes the whole report of each cluster that has something to say.
func (f *Fleet) details(
	w io.Writer, style Style, heading func(Member) string, write func(io.Writer, *report.Report, Style) error,
) error {
	for _, m := range f.Clusters {
		if m.Report == nil || !style.Verbose && m.Report.Verdict == report.Go && m.Report.Count(report.Warning) == 0 {
			continue
		}
		fmt.Fprint(w, heading(m))
		if err := write(w, m.Report, style); err != nil {
			return err
		}
	}
	return nil
}

func writeFleetText(w io.Writer, f *Fleet, style Style) error {
	width := 0
	for _, m := range f.Clusters {
		width = max(width, len(m.Context))
	}
	summary := &Page{Style: style}
	for _, m := range f.Clusters {
		tone, verdict, text := m.summary()
		summary.Heading(tone, fmt.Sprintf("%-8s", verdict), fmt.Sprintf("%-*s  %s", width, m.Context, text))
	}
	if _, err := io.WriteString(w, summary.String()); err != nil {
		return err
	}
	return f.details(w, style, func(m Member) string {
		heading := &Page{Style: style}
		heading.Gap()
		heading.Heading(Bold, "== "+m.Context, "")
		return heading.String()
	}, writeText)
}

func writeFleetMarkdown(w io.Writer, f *Fleet, style Style) error {
	table := "| Context | Verdict | |\n|---|---|---|\n"
	for _, m := range f.Clusters {
		_, verdict, text := m.summary()
		table += fmt.Sprintf("| %s | %s | %s |\n", escapeMarkdown(m.Context), verdict, escapeMarkdown(text))
	}
	if _, err := io.WriteString(w, table); err != nil {
		return err
	}
	return f.details(w, style, func(m Member) string { return "\n# " + escapeMarkdown(m.Context) + "\n\n" }, writeMarkdown)
}

func writeFleetJUnit(w io.Writer, f *Fleet, _ Style) error {
	var suites []junit.Suite
	for _, m := range f.Clusters {
		r := m.Report
		if r == nil {
			r = &report.Report{
				Checks: []report.CheckResult{
					{ID: "connection", Summary: "The cluster can be read", Status: report.StatusUnknown, Reason: m.Error},
				},
			}
		}
		suites = append(suites, junitSuiteOf("preflight ["+m.Context+"]", r))
	}
	return junit.Write(w, "preflight", suites...)
}
