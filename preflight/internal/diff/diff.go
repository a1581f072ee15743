// Package diff compares two reports.
package diff

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Changes sorts the findings of two reports by their fingerprints.
type Changes struct {
	SchemaVersion int            `json:"schemaVersion"`
	OldVerdict    report.Verdict `json:"oldVerdict"`
	NewVerdict    report.Verdict `json:"newVerdict"`
	// New also has findings whose severity changed, or whose waiver has gone.
	New       []report.Finding `json:"new"`
	Resolved  []report.Finding `json:"resolved"`
	Unchanged []report.Finding `json:"unchanged"`
	// Unseen are old findings whose check didn't run this time, or lacked evidence. They may well still hold.
	Unseen []report.Finding `json:"unseen"`
}

// Compare says what changed from one report to the next.
func Compare(before, after *report.Report) *Changes {
	none := []report.Finding{}
	c := &Changes{report.SchemaVersion, before.Verdict, after.Verdict, none, none, none, none}
	old := map[string]report.Finding{}
	for _, f := range before.Findings {
		old[f.Fingerprint] = f
	}
	for _, f := range after.Findings {
		if was, ok := old[f.Fingerprint]; ok && was.Severity == f.Severity && (was.Waiver == nil || f.Waiver != nil) {
			c.Unchanged = append(c.Unchanged, f)
		} else {
			c.New = append(c.New, f)
		}
		delete(old, f.Fingerprint)
	}
	for _, f := range before.Findings {
		judged := slices.ContainsFunc(after.Checks, func(check report.CheckResult) bool {
			return check.ID == f.Check && (check.Reason == "" || check.Status == report.StatusSkipped)
		})
		if _, gone := old[f.Fingerprint]; gone && judged {
			c.Resolved = append(c.Resolved, f)
		} else if gone {
			c.Unseen = append(c.Unseen, f)
		}
	}
	return c
}

// NewBlockers counts the new findings that block.
func (c *Changes) NewBlockers() int { return (&report.Report{Findings: c.New}).Count(report.Blocker) }
