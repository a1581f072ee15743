package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Pass is one check's run.
type Pass struct {
	Snapshot *snapshot.Snapshot
	Hop      *upgrade.Hop
	Settings Settings

	check    *Check
	run      *run
	findings []Finding
	gaps     []report.Gap
	doubts   []string
	notes    []string
	remarks  []string
}

// Finding is what a check reports. The driver adds the check's id and the fingerprint.
type Finding struct {
	Severity report.Severity
	// Reason names the kind of finding in a word or two, such as "never-opens". Text reports group by it.
	Reason string
	// Object is nil for a finding about the whole cluster, which names the nodes or versions in its evidence.
	Object *report.Object
	// Subject tells apart findings of one Reason and Object. It must not vary between runs.
	Subject string
	// Message gives the object, the fault and the consequence in one sentence, without a full stop.
	Message  string
	Evidence []string
	// Remedy's Text only leads up to its Steps, if it has any.
	Remedy report.Remedy
	// Causes describe findings that this one would be a consequence of. The first that the report holds is its cause.
	Causes []Cause
	// PossibleStall marks a warning of a stall that is not certain.
	PossibleStall bool
	// Rank puts a finding before those of its check and severity that have a lower one.
	Rank int
}

// Report adds a finding.
func (p *Pass) Report(f Finding) { p.findings = append(p.findings, f) }

// For returns the finding as a report holds it.
func (f Finding) For(checkID string) report.Finding {
	f.Remedy.Text = strings.TrimSpace(f.Remedy.Text + " " + words.Numbered(f.Remedy.Steps))
	return report.Finding{
		Check: checkID, Severity: f.Severity, Reason: f.Reason, Fingerprint: fingerprint(checkID, f),
		Object: f.Object, Message: f.Message, Evidence: append([]string{}, f.Evidence...), Remedy: f.Remedy,
		PossibleStall: f.PossibleStall, Rank: f.Rank,
	}
}

// Require makes the check unknown if any of these declared views has a gap, and tells whether all are complete.
// A gap in an Optional view is only noted.
func (p *Pass) Require(views ...*snapshot.View) bool { return p.RequireIn("", views...) }

// RequireIn is Require for one namespace.
func (p *Pass) RequireIn(namespace string, views ...*snapshot.View) bool {
	complete := true
	for _, view := range views {
		gaps := p.Snapshot.Gaps(view, namespace)
		if !view.Optional {
			p.gaps = append(p.gaps, gaps...)
		}
		complete = complete && len(gaps) == 0
	}
	return complete
}

// Missing makes the check unknown for want of an object that is evidently there, such as a pod's claim.
func (p *Pass) Missing(view *snapshot.View, namespace, format string, args ...any) {
	if !p.RequireIn(namespace, view) {
		return
	}
	gap := view.Gap(namespace, snapshot.NotCollected, fmt.Sprintf(format, args...))
	if view.Optional {
		p.Note("ran without %s", DescribeGaps([]report.Gap{gap})[0])
		return
	}
	p.gaps = append(p.gaps, gap)
}

// Unknown makes the check unknown for a reason that no gap describes.
func (p *Pass) Unknown(format string, args ...any) {
	p.doubts = append(p.doubts, fmt.Sprintf(format, args...))
}

// Note says which optional evidence the check ran without. Gaps in its Uses are noted for it. A note shows in the
// default text and fails --strict, so it is only for evidence that this cluster can have.
func (p *Pass) Note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

// Remark says something else about the check's run. Only a verbose report shows it.
func (p *Pass) Remark(format string, args ...any) {
	p.remarks = append(p.remarks, fmt.Sprintf(format, args...))
}

// ID is the id of the check that is running.
func (p *Pass) ID() string { return p.check.ID }

// Selected tells whether another check runs too, and so may be left to report what it explains better.
func (p *Pass) Selected(id string) bool {
	return slices.ContainsFunc(p.run.checks, func(c *Check) bool { return c.ID == id })
}

// Claimant returns the id of the selected check that claims a kind of stall, or "".
func (p *Pass) Claimant(kind cause.Kind) string { return Claimant(p.run.checks, kind) }

// Context ends when the run is to stop. The report is then thrown away, so a check may return at once.
func (p *Pass) Context() context.Context { return p.run.ctx }

// ForTarget is the severity of a blocker that holds only for the target version: a warning when that is assumed.
func (p *Pass) ForTarget() report.Severity {
	if p.Hop.TargetAssumed {
		return report.Warning
	}
	return report.Blocker
}

// SetRehearsal puts the played roll in the report.
func (p *Pass) SetRehearsal(rehearsal *report.Rehearsal) { p.run.report.Rehearsal = rehearsal }

// SetMigrations puts in the report where each VM can go.
func (p *Pass) SetMigrations(migrations []report.Migration) { p.run.report.Migrations = migrations }

// Shared is an analysis that several checks read, and that is made once in a run.
type Shared[T any] struct{ compute func(*Pass) T }

// Share wraps an analysis. It gets the pass of whichever check asks first, so it must not report on it.
func Share[T any](compute func(*Pass) T) *Shared[T] { return &Shared[T]{compute} }

// Get returns the analysis.
func (s *Shared[T]) Get(p *Pass) T {
	value, done := p.run.shared[s].(T)
	if !done {
		value = s.compute(p)
		p.run.shared[s] = value
	}
	return value
}
