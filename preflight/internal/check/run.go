package check

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

type run struct {
	ctx    context.Context
	checks []*Check
	shared map[any]any
	report *report.Report
}

// Run judges a snapshot. It fails only when ctx ends.
func Run(
	ctx context.Context, checks []*Check, s *snapshot.Snapshot, hop *upgrade.Hop, settings Settings,
) (*report.Report, error) {
	r := &report.Report{
		SchemaVersion: report.SchemaVersion,
		Cluster: report.Cluster{
			Platform: hop.Name, Version: hop.Version.Text, Target: hop.Target.Text,
			TargetAssumed: hop.TargetAssumed, CapturedAt: s.CapturedAt,
		},
		Inventory: s.Inventory(),
		Coverage:  report.Coverage{Missing: []report.Gap{}, AssumedEmpty: []string{}, Notes: s.Notes},
		Findings:  []report.Finding{},
	}
	state := &run{ctx: ctx, checks: checks, shared: map[any]any{}, report: r}
	var causes [][]Cause // For each of the report's findings.
	for _, c := range checks {
		pass := &Pass{Snapshot: s, Hop: hop, Settings: settings, check: c, run: state}
		result := pass.execute()
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		r.Checks = append(r.Checks, result)
		if result.Status == report.StatusSkipped {
			continue
		}
		for _, f := range pass.findings {
			r.Findings = append(r.Findings, f.For(c.ID))
			causes = append(causes, f.Causes)
		}
		for _, note := range pass.unseen() {
			r.Coverage.NotSeen = addUnseen(r.Coverage.NotSeen, note, c.ID)
		}
		r.Coverage.Missing = append(r.Coverage.Missing, pass.gaps...)
		for _, view := range c.Views(settings) {
			// The lack of one optional object doesn't make a kind empty of which the input has others.
			lacksOne := view.Optional && view.Name != "" && r.Inventory[view.GroupKind().String()] > 0
			if s.Coverage(view).AssumedEmpty && !lacksOne {
				r.Coverage.AssumedEmpty = append(r.Coverage.AssumedEmpty, view.GroupKind().String())
			}
		}
	}
	r.Coverage.Missing = sortedGaps(r.Coverage.Missing)
	slices.Sort(r.Coverage.AssumedEmpty)
	r.Coverage.AssumedEmpty = slices.Compact(r.Coverage.AssumedEmpty)
	linkCauses(r.Findings, causes)
	Conclude(r)
	numberTwins(r.Findings)
	return r, nil
}

func addUnseen(all []report.Unseen, detail, checkID string) []report.Unseen {
	i := slices.IndexFunc(all, func(unseen report.Unseen) bool { return unseen.Detail == detail })
	if i < 0 {
		return append(all, report.Unseen{Detail: detail, Checks: []string{checkID}})
	}
	all[i].Checks = slices.Compact(append(all[i].Checks, checkID))
	return all
}

func (p *Pass) execute() report.CheckResult {
	c := p.check
	result := report.CheckResult{ID: c.ID, Summary: c.Summary, Description: c.Cause, Help: c.Remedy}
	// Without the nodes, not even the platform is known, so nothing can be said not to apply.
	blind := slices.Contains(c.Needs, views.Nodes.View) && !views.Nodes.Complete(p.Snapshot)
	someNodes := len(views.Nodes.List(p.Snapshot)) > 0
	var skip string
	if c.Skip != nil && (!blind || someNodes) {
		skip = c.Skip(p)
	}
	if skip != "" && !blind {
		result.Status = report.StatusSkipped
		result.Reason = skip
		return result
	}
	for _, view := range c.Needs {
		if !view.Custom || view.Present(p.Snapshot) {
			p.Require(view)
		}
	}
	if !blind || someNodes && skip == "" {
		c.Run(p)
	}
	p.requireDiscovery()
	p.gaps = sortedGaps(p.gaps)
	var optional []report.Gap
	for _, view := range c.Views(p.Settings) {
		if !view.Custom || view.Present(p.Snapshot) {
			optional = append(optional,
				slices.DeleteFunc(p.Snapshot.Gaps(view, ""), func(gap report.Gap) bool { return slices.Contains(p.gaps, gap) })...)
		}
	}
	for _, line := range DescribeGaps(sortedGaps(optional)) {
		p.Note("ran without %s", line)
	}
	result.Reason = strings.Join(slices.Compact(append(DescribeGaps(p.gaps), p.doubts...)), "; ")
	result.Notes = slices.Concat(p.notes, p.remarks)
	return result
}

// requireDiscovery makes the check unknown where the server hides a built-in API, even one that only refines it. A
// role may be too old for such a kind, but a server that denies having it can't be believed.
func (p *Pass) requireDiscovery() {
	for _, view := range p.check.Views(p.Settings) {
		for _, gap := range p.Snapshot.Gaps(view, "") {
			if gap.Detail == snapshot.Undiscovered {
				p.gaps = append(p.gaps, gap)
			}
		}
	}
}

// Conclude sorts the findings, and derives each check's status and the verdict. Call it again after changing
// severities or waiving findings.
func Conclude(r *report.Report) {
	sortFindings(r)
	worst := map[string]report.Severity{}
	for i := range r.Findings {
		if f := &r.Findings[i]; f.Waiver == nil && worst[f.Check] == "" {
			worst[f.Check] = f.Severity
		}
	}
	r.Verdict = report.Go
	for i := range r.Checks {
		switch c := &r.Checks[i]; {
		case c.Status == report.StatusSkipped:
		case worst[c.ID] == report.Blocker:
			c.Status = report.StatusFailed
		case c.Reason != "":
			c.Status, r.Verdict = report.StatusUnknown, report.Unknown
		case worst[c.ID] == report.Warning:
			c.Status = report.StatusWarned
		default:
			c.Status = report.StatusPassed
		}
	}
	if r.Count(report.Blocker) > 0 {
		r.Verdict = report.Blocked
	}
}

// DescribeGaps gives a line for each kind and cause, with the namespaces gathered.
func DescribeGaps(gaps []report.Gap) []string {
	var lines []string
	for len(gaps) > 0 {
		first, namespaces := gaps[0], []string(nil)
		for len(gaps) > 0 && gaps[0].Kind == first.Kind && gaps[0].Detail == first.Detail {
			if gaps[0].Namespace != "" {
				namespaces = append(namespaces, gaps[0].Namespace)
			}
			gaps = gaps[1:]
		}
		line := first.Kind
		if len(namespaces) > 0 {
			line += " in " + words.List(slices.Compact(namespaces))
		}
		lines = append(lines, line+": "+first.Detail)
	}
	return lines
}

func sortedGaps(gaps []report.Gap) []report.Gap {
	slices.SortFunc(gaps, func(a, b report.Gap) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Detail, b.Detail), cmp.Compare(a.Namespace, b.Namespace),
			cmp.Compare(a.Collect, b.Collect))
	})
	return slices.Compact(gaps)
}

// objectKey leaves out the API version, which can change while the object stays.
func objectKey(object *report.Object) string {
	if object == nil {
		return ""
	}
	return object.String()
}

func fingerprint(id string, f Finding) string {
	sum := sha256.Sum256([]byte(strings.Join([]string{id, f.Reason, objectKey(f.Object), f.Subject}, "\x00")))
	return fmt.Sprintf("%x", sum[:8])
}

// numberTwins keeps fingerprints unique where a check reports the same problem on one object twice.
func numberTwins(findings []report.Finding) {
	seen := map[string]int{}
	for i := range findings {
		f := &findings[i]
		if seen[f.Fingerprint]++; seen[f.Fingerprint] > 1 {
			f.Fingerprint += fmt.Sprintf("-%d", seen[f.Fingerprint])
		}
	}
}
