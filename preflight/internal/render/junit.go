package render

import (
	"cmp"
	"io"
	"strings"

	"github.com/shakedown-k8s/shakedown/internal/junit"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// writeJUnit leaves every time at zero, so that the same input gives the same bytes.
func writeJUnit(w io.Writer, r *report.Report, _ Style) error {
	return junit.Write(w, "preflight", junitSuiteOf("preflight", r))
}

func junitSuiteOf(name string, r *report.Report) junit.Suite {
	suite := junit.Suite{Name: words.Printable(name)}
	suite.Cases = whatIfCases(suite.Name, r)
	entries := withCauses(r.Findings)
	for _, c := range r.Checks {
		suite.Cases = append(suite.Cases, junitCaseOf(suite.Name, c, entries))
	}
	return suite
}

func junitCaseOf(suite string, c report.CheckResult, findings []entry) junit.Case {
	result := junit.Case{Name: words.Printable(strings.TrimSuffix(suite+" "+c.ID+": "+c.Summary, ": ")), Class: suite}
	var blockers, others Page
	firstBlocker := ""
	for _, f := range findings {
		switch {
		case f.Check != c.ID:
		case f.Severity == report.Blocker && f.Waiver == nil:
			blockers.entry(f)
			firstBlocker = cmp.Or(firstBlocker, f.Message)
		default:
			others.entry(f)
		}
	}
	for _, note := range c.Notes {
		others.Prose(Plain, "Note: ", note)
	}
	result.Output = others.String()
	switch reason := words.Printable(c.Reason); c.Status {
	case report.StatusFailed:
		result.Failure = &junit.Message{Summary: words.Printable(firstBlocker), Text: blockers.String()}
	case report.StatusUnknown:
		result.Error = &junit.Message{Summary: "unknown: " + reason, Text: reason}
	case report.StatusSkipped:
		result.Skipped = &junit.Message{Summary: reason}
	}
	return result
}
