// Package matchers has Gomega matchers for preflight's reports.
//
//	Expect(judged).To(HaveFinding("pdb-headroom", report.Blocker, Mentioning("shop/cart")))
//	Expect(judged).NotTo(HaveFinding("", report.Blocker))
//	Eventually(judge).WithContext(ctx).Should(SayGo())
package matchers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// SayGo matches a *report.Report whose verdict is go.
func SayGo() types.GomegaMatcher { return HaveVerdict(report.Go) }

// HaveVerdict matches a *report.Report with that verdict.
func HaveVerdict(verdict report.Verdict) types.GomegaMatcher {
	return reportMatcher{
		wish:  "say " + string(verdict),
		match: func(r *report.Report) (bool, error) { return r.Verdict == verdict, nil },
	}
}

// HaveFinding matches a *report.Report with a finding that [BeFinding] matches.
func HaveFinding(check string, severity report.Severity, more ...types.GomegaMatcher) types.GomegaMatcher {
	wanted := BeFinding(check, severity, more...)
	return reportMatcher{
		wish: fmt.Sprint("have ", wanted),
		match: func(r *report.Report) (bool, error) {
			// A mistyped or unselected check has no findings, which must not pass for a clean result.
			ran := slices.ContainsFunc(r.Checks, func(c report.CheckResult) bool { return c.ID == check })
			if check != "" && !ran {
				return false, fmt.Errorf("the report has no check %q", check)
			}
			return gomega.ContainElement(wanted).Match(r.Findings)
		},
	}
}

// BeFinding matches a report.Finding that is not waived, and that the further matchers match too.
// An empty check or severity matches any.
func BeFinding(check string, severity report.Severity, more ...types.GomegaMatcher) types.GomegaMatcher {
	wish := strings.Join(strings.Fields(fmt.Sprintf("a %s %s finding", check, severity)), " ")
	for _, matcher := range more {
		if described, ok := matcher.(findingMatcher); ok {
			wish += " " + described.wish
		}
	}
	return findingMatcher{wish: wish, match: func(f report.Finding) (bool, error) {
		if f.Waiver != nil || check != "" && f.Check != check || severity != "" && f.Severity != severity {
			return false, nil
		}
		return gomega.And(more...).Match(f)
	}}
}

// About matches a report.Finding whose object has that kind and name. Give a namespace as in "shop/cart".
func About(kind, name string) types.GomegaMatcher {
	return findingMatcher{wish: "about " + kind + " " + name, match: func(f report.Finding) (bool, error) {
		return f.Object != nil && f.Object.String() == kind+" "+name, nil
	}}
}

// Mentioning matches a report.Finding that has each of the words in its object, message or evidence.
// It doesn't take worker2 for worker.
func Mentioning(words ...string) types.GomegaMatcher {
	wish := ""
	if len(words) > 0 {
		wish = fmt.Sprintf("mentioning %q", words)
	}
	return findingMatcher{wish: wish, match: func(f report.Finding) (bool, error) {
		text := f.Message + "\n" + strings.Join(f.Evidence, "\n")
		if f.Object != nil {
			text += "\n" + f.Object.String()
		}
		return !slices.ContainsFunc(words, func(word string) bool { return !Mentions(text, word) }), nil
	}}
}

// Mentions tells whether the text has the word, with no digit after it.
func Mentions(text, word string) bool {
	for word != "" {
		_, after, found := strings.Cut(text, word)
		if !found || after == "" || after[0] < '0' || after[0] > '9' {
			return found
		}
		text = after
	}
	return true
}

type findingMatcher struct {
	wish  string
	match func(report.Finding) (bool, error)
}

func (m findingMatcher) String() string { return strings.TrimSpace(m.wish) }

func (m findingMatcher) Match(actual any) (bool, error) {
	finding, ok := actual.(report.Finding)
	if !ok {
		return false, fmt.Errorf("want a report.Finding, got %T", actual)
	}
	return m.match(finding)
}

func (m findingMatcher) FailureMessage(actual any) string {
	return fmt.Sprintf("Expected %s, and got %s", m, describe(actual.(report.Finding)))
}

func (m findingMatcher) NegatedFailureMessage(actual any) string {
	return fmt.Sprintf("Did not expect %s, and got %s", m, describe(actual.(report.Finding)))
}

type reportMatcher struct {
	wish  string
	match func(*report.Report) (bool, error)
}

func (m reportMatcher) Match(actual any) (bool, error) {
	judged, _ := actual.(*report.Report)
	if judged == nil {
		return false, fmt.Errorf("want a *report.Report that is not nil, got %T", actual)
	}
	return m.match(judged)
}

func (m reportMatcher) FailureMessage(actual any) string {
	return fmt.Sprintf("Expected preflight to %s. %s", m.wish, summarize(actual.(*report.Report)))
}

func (m reportMatcher) NegatedFailureMessage(actual any) string {
	return fmt.Sprintf("Expected preflight not to %s. %s", m.wish, summarize(actual.(*report.Report)))
}

// summarize stands in for Gomega's dump of the whole report, which would bury the findings.
func summarize(r *report.Report) string {
	const shown = 10
	text := "It says " + string(r.Verdict)
	for _, finding := range r.Findings[:min(shown, len(r.Findings))] {
		text += "\n  " + describe(finding)
	}
	if len(r.Findings) > shown {
		text += fmt.Sprintf("\n  and %d more", len(r.Findings)-shown)
	}
	for _, check := range r.Checks {
		if check.Status == report.StatusUnknown {
			text += "\n  " + check.ID + " is unknown: " + check.Reason
		}
	}
	return text
}

func describe(f report.Finding) string {
	text := fmt.Sprintf("%s %s: %s", f.Check, f.Severity, f.Message)
	if f.Waiver != nil {
		text += " (waived)"
	}
	return text
}
