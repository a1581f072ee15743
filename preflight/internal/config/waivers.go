package config

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// WaiversID is the id under which expired and unused waivers are reported.
const WaiversID = "waivers"

type waiver struct {
	Check string `yaml:"check"`
	// Object's fields are patterns. Without it, the waiver is for findings about the whole cluster.
	Object *struct {
		Kind      string `yaml:"kind"`
		Namespace string `yaml:"namespace"`
		Name      string `yaml:"name"`
	} `yaml:"object"`
	Reason  string `yaml:"reason"`
	Expires string `yaml:"expires"`

	line  int
	until time.Time
}

func (w *waiver) validate(exists func(id string) bool) (err error) {
	switch {
	case !exists(w.Check):
		return fmt.Errorf("unknown check %q", w.Check)
	case strings.TrimSpace(w.Reason) == "":
		return errors.New("a waiver needs a reason")
	case w.Object != nil && w.Object.Name == "":
		return errors.New(`a waiver's object needs a name; "*" matches any`)
	case w.Object != nil:
		for _, pattern := range []string{w.Object.Kind, w.Object.Namespace, w.Object.Name} {
			if _, err := path.Match(pattern, ""); err != nil {
				return fmt.Errorf("%q is not a valid pattern", pattern)
			}
		}
	}
	if day, err := time.Parse(time.DateOnly, w.Expires); err == nil {
		w.until = day.AddDate(0, 0, 1) // It holds through that day.
	} else if w.until, err = time.Parse(time.RFC3339, w.Expires); err != nil && w.Expires != "" {
		return fmt.Errorf("expires: %q is not a date such as 2027-03-31", w.Expires)
	}
	return nil
}

func (w *waiver) covers(f *report.Finding) bool {
	// This check once gathered all workloads in one finding, which is what such waivers were written for.
	if w.Check == "workload-downtime" && f.Check == w.Check && w.Object == nil {
		return true
	}
	if f.Check != w.Check || w.Object == nil || f.Object == nil {
		return f.Check == w.Check && w.Object == nil && f.Object == nil
	}
	matches := func(pattern, text string) bool {
		matched, _ := path.Match(cmp.Or(pattern, "*"), text) // The pattern was validated.
		return matched
	}
	return matches(w.Object.Kind, f.Object.Kind) && matches(w.Object.Namespace, f.Object.Namespace) &&
		matches(w.Object.Name, f.Object.Name)
}

func (w *waiver) String() string {
	if w.Object == nil {
		return "The waiver of " + w.Check + " for the whole cluster"
	}
	return "The waiver of " + w.Check +
		" for " + strings.TrimSpace(report.Object{Kind: w.Object.Kind, Namespace: w.Object.Namespace, Name: w.Object.Name}.String())
}

// Apply overrides severities, marks waived findings, reports the entries that did nothing, and derives the verdict
// again. A waiver never fills a gap: a check without its evidence stays unknown.
func (c *Config) Apply(r *report.Report, now time.Time) {
	c.overrideSeverities(r)
	r.Coverage.Notes = slices.Concat(r.Coverage.Notes, c.idleChecks(r), c.idleSeverities(r))
	var idle []report.Finding
	for i := range c.waivers {
		if f, ok := c.waivers[i].apply(r, now); ok {
			idle = append(idle, f.For(WaiversID))
		}
	}
	if len(c.waivers) > 0 {
		r.Checks = append(r.Checks, report.CheckResult{ID: WaiversID, Summary: "No waiver has expired"})
		r.Findings = append(r.Findings, idle...)
	}
	check.Conclude(r)
}

// apply marks what the waiver covers, and returns a finding if it has expired or is unused.
func (w *waiver) apply(r *report.Report, now time.Time) (check.Finding, bool) {
	finding := check.Finding{
		Subject:  w.String(),
		Evidence: []string{fmt.Sprintf("line %d of the configuration: %s", w.line, w.Reason)},
	}
	// A dump with no time in it can't show that a waiver still holds.
	if !w.until.IsZero() && (now.IsZero() || !now.Before(w.until)) {
		finding.Severity, finding.Reason = report.Warning, "expired"
		finding.Message = fmt.Sprintf("%s expired on %s, so it no longer counts", w, w.Expires)
		finding.Remedy.Text = "Mend what it covered, or renew it."
		return finding, true
	}
	used := false
	for i := range r.Findings {
		if f := &r.Findings[i]; w.covers(f) {
			f.Waiver, used = &report.Waiver{Reason: w.Reason, Expires: w.Expires}, true
		}
	}
	judged := slices.ContainsFunc(r.Checks, func(c report.CheckResult) bool {
		return c.ID == w.Check && c.Status != report.StatusUnknown
	})
	finding.Severity, finding.Reason, finding.Message = report.Info, "unused", w.String()+" matches no finding"
	finding.Remedy.Text = "Remove it, so that it can't hide a new problem."
	return finding, judged && !used
}
