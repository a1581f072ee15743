package stalls

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// summarize gives the report's account of the roll.
func summarize(pass *check.Pass, result *rehearsal.Result) *report.Rehearsal {
	summary := &report.Rehearsal{Outcome: report.Completes, Strategy: string(pass.Hop.Strategy), Steps: []report.Step{}}
	summary.Groups = describeGroups(pass.Hop)
	incomplete := func(view *snapshot.View) bool { return !view.Complete(pass.Snapshot) }
	if slices.ContainsFunc(rehearsal.Needs(), incomplete) || len(result.Gaps) > 0 {
		summary.Outcome = report.OutcomeUnknown
	}
	for _, played := range result.Steps {
		summary.Steps = append(summary.Steps, report.Step{
			Node:    played.Node.Name,
			Outcome: report.Completes,
			Evicted: played.Evicted,
			Pending: played.Pending,
			CPU:     played.CPU,
			Memory:  played.Memory,
		})
	}
	for _, s := range result.Stalls {
		outcome := report.OutcomeUnknown
		if endsByItself(pass.Hop, s) || s.Unlikely {
			outcome = report.Completes
		} else if s.Certain {
			outcome = report.Stalls
		}
		mark(summary, s.Node.Name, reporter(pass, s), outcome)
	}
	return summary
}

// Mark puts in the report's account of the roll that a finding of the pass's check, which is no stall of the
// simulator's, stops the roll at a node or may do so.
func Mark(pass *check.Pass, node *corev1.Node, severity report.Severity) {
	outcome := report.OutcomeUnknown
	if severity == report.Blocker {
		outcome = report.Stalls
	}
	if summary := Get(pass).summary; summary != nil {
		mark(summary, node.Name, pass.ID(), outcome)
	}
}

// mark notes that a check's finding gives a node's step this outcome, unless the step has a worse one.
func mark(summary *report.Rehearsal, node, checkID string, outcome report.Outcome) {
	position := func(name string) int {
		return slices.IndexFunc(summary.Steps, func(step report.Step) bool { return step.Node == name })
	}
	i := position(node)
	if i < 0 {
		return
	}
	step := &summary.Steps[i]
	if checkID != "" && !slices.Contains(step.Checks, checkID) {
		step.Checks = append(step.Checks, checkID)
	}
	if outcome == report.Completes {
		return
	}
	if step.Outcome != report.Stalls {
		step.Outcome = outcome
	}
	if summary.Outcome != report.Stalls {
		summary.Outcome = outcome
	}
	if outcome == report.Stalls && (summary.StalledAt == "" || i < position(summary.StalledAt)) {
		summary.StalledAt = node
	}
}
