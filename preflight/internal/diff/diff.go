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
	// Notes say why the comparison may mislead.
	Notes []string `json:"notes,omitempty"`
}

// Compare says what changed from one report to the next.
func Compare(before, after *report.Report) *Changes {
	none := []report.Finding{}
	c := &Changes{
		SchemaVersion: report.SchemaVersion, OldVerdict: before.Verdict, NewVerdict: after.Verdict,
		New: none, Resolved: none, Unchanged: none, Unseen: none, Notes: doubtSameCluster(before, after),
	}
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

// doubtSameCluster is no error, since people do compare staging with production.
func doubtSameCluster(before, after *report.Report) []string {
	const likely = "these reports may be of different clusters: "
	was := before.Cluster
	is := after.Cluster
	identified := was.UID != "" && is.UID != ""
	switch {
	case identified && was.UID == is.UID:
		return nil
	case identified:
		return []string{"these reports are of different clusters: the UIDs of their kube-system namespaces differ"}
	case was.Platform != is.Platform:
		return []string{likely + "the platform was " + was.Platform + ", and is " + is.Platform}
	case shareNoNode(before.Rehearsal, after.Rehearsal):
		return []string{likely + "their rolls have no node in common"}
	}
	return nil
}

func shareNoNode(before, after *report.Rehearsal) bool {
	if before == nil || after == nil || len(before.Steps) == 0 || len(after.Steps) == 0 {
		return false
	}
	rolled := map[string]bool{}
	for _, step := range before.Steps {
		rolled[step.Node] = true
	}
	return !slices.ContainsFunc(after.Steps, func(step report.Step) bool { return rolled[step.Node] })
}
