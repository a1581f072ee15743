// Package report holds the result of a preflight run. Its types marshal to the JSON report.
package report

import "time"

// SchemaVersion is the version of the JSON report that this build writes.
const SchemaVersion = 1

// Verdict says whether to start the upgrade.
type Verdict string

// The verdicts.
const (
	Go      Verdict = "go"      // No blocker, and every check that applies had its evidence.
	Blocked Verdict = "blocked" // At least one blocker that is not waived.
	Unknown Verdict = "unknown" // No blocker found, but a check lacks its evidence.
)

// Report is everything that one run found. The same input gives the same report.
type Report struct {
	SchemaVersion int     `json:"schemaVersion"`
	Verdict       Verdict `json:"verdict"`
	Cluster       Cluster `json:"cluster"`
	// Before is set in the report of `preflight verify`, and names the snapshot that the cluster was compared with.
	Before *Cluster `json:"before,omitempty"`
	// Inventory counts the distinct objects read, by Kind.group.
	Inventory map[string]int `json:"inventory"`
	Coverage  Coverage       `json:"coverage"`
	Checks    []CheckResult  `json:"checks"`
	// Findings has the blockers first, and causes before their effects.
	Findings []Finding `json:"findings"`
	// Rehearsal is absent when no selected check plays the roll.
	Rehearsal *Rehearsal `json:"rehearsal,omitempty"`
	// WhatIf is absent unless manifests were applied first.
	WhatIf *WhatIf `json:"whatIf,omitempty"`
	// Migrations says which nodes can take each running VM.
	Migrations []Migration `json:"migrations,omitempty"`
}

// Cluster names what was judged, and for which upgrade.
type Cluster struct {
	Platform string `json:"platform"`
	Version  string `json:"version"`
	Target   string `json:"target"`
	// TargetAssumed is set when no target was given, so the next minor was taken.
	TargetAssumed bool      `json:"targetAssumed,omitempty"`
	CapturedAt    time.Time `json:"capturedAt,omitzero"`
	// UID is that of the kube-system namespace, where that was read. It tells one cluster from another.
	UID string `json:"uid,omitempty"`
}

// Coverage lists the evidence that was not there.
type Coverage struct {
	// Missing is what a check needed and didn't have.
	Missing []Gap `json:"missing"`
	// AssumedEmpty lists the kinds that a plain file doesn't mention, or that the user declared empty.
	AssumedEmpty []string `json:"assumedEmpty"`
	// NotSeen is the optional evidence that checks ran without.
	NotSeen []Unseen `json:"notSeen,omitempty"`
	// Notes say what was passed over in the input, such as a broken file beside a dump.
	Notes []string `json:"notes,omitempty"`
}

// Unseen is one piece of optional evidence that was not there.
type Unseen struct {
	Detail string `json:"detail"`
	// Checks are those that it would have refined.
	Checks []string `json:"checks"`
}

// Gap is a kind that was not read whole.
type Gap struct {
	Kind string `json:"kind"`
	// Namespace is empty when the gap may be anywhere.
	Namespace string `json:"namespace,omitempty"`
	// Cause is "forbidden", "not-collected" or "unreadable".
	Cause  string `json:"cause"`
	Detail string `json:"detail"`
	// Collect tells how to get what is missing.
	Collect string `json:"collect,omitempty"`
	// Resource is set where `kubectl get RESOURCE -A -o yaml` is one way.
	Resource string `json:"resource,omitempty"`
}

// Status is the outcome of one check.
type Status string

// The statuses of a check.
const (
	StatusPassed  Status = "passed"
	StatusWarned  Status = "warned"
	StatusFailed  Status = "failed"
	StatusSkipped Status = "skipped"
	StatusUnknown Status = "unknown"
)

// CheckResult is the outcome of one check.
type CheckResult struct {
	ID      string `json:"id"`
	Summary string `json:"summary,omitempty"`
	Status  Status `json:"status"`
	// Reason says why the check was skipped, or which evidence it lacked.
	Reason string `json:"reason,omitempty"`
	// Notes name optional evidence that the check ran without.
	Notes []string `json:"notes,omitempty"`
	// Description and Help say what goes wrong and what to do. They are not part of the JSON report.
	Description string `json:"-"`
	Help        string `json:"-"`
}

// Count returns the number of findings of one severity that are not waived.
func (r *Report) Count(severity Severity) int {
	count := 0
	for i := range r.Findings {
		if r.Findings[i].Severity == severity && r.Findings[i].Waiver == nil {
			count++
		}
	}
	return count
}

// PossibleStalls returns the number of warnings, not waived, of a stall that is not certain.
func (r *Report) PossibleStalls() int {
	count := 0
	for i := range r.Findings {
		if f := &r.Findings[i]; f.PossibleStall && f.Severity == Warning && f.Waiver == nil {
			count++
		}
	}
	return count
}
