package engine

import (
	"context"
	"fmt"

	"github.com/shakedown-k8s/shakedown/preflight/internal/diff"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/whatif"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func (e *Engine) loadManifests(ctx context.Context, o Options) (err error) {
	if len(o.With) == 0 {
		return nil
	}
	in := whatif.Input{
		Paths: o.With, Stdin: o.Stdin, Namespace: o.Namespace,
		AllowUnknownFields: o.AllowUnknownFields, Releases: e.Releases(),
	}
	for _, custom := range e.config.Checks {
		if e.Selects(custom.ID) {
			in.Custom = append(in.Custom, custom.Needs...)
		}
	}
	e.manifests, err = whatif.Load(ctx, in)
	return err
}

// Assess is Judge for the cluster with the manifests of --with. The report also says how it differs without them.
func (e *Engine) Assess(ctx context.Context, s *snapshot.Snapshot) (*report.Report, error) {
	judge := func(s *snapshot.Snapshot) (*report.Report, error) { return e.Judge(ctx, s) }
	r, account, err := WhatIf(e, s, judge, func(r *report.Report) *report.Report { return r })
	if err != nil {
		return nil, err
	}
	r.WhatIf = account
	return r, nil
}

// WhatIf judges the cluster with the manifests of --with, and gives an account of what they change, both in the cluster
// and in the report that summarize makes of a result. Without manifests, the account is nil.
func WhatIf[T any](
	e *Engine, s *snapshot.Snapshot, judge func(*snapshot.Snapshot) (*T, error), summarize func(*T) *report.Report,
) (*T, *report.WhatIf, error) {
	edited, account, err := e.apply(s)
	if err != nil {
		return nil, nil, err
	}
	after, err := judge(edited)
	if err != nil || account == nil {
		return after, nil, err
	}
	before := after
	if edited != s {
		if !e.canJudge(s) {
			return after, account, nil
		}
		before, err = judge(s)
		if err != nil {
			return nil, nil, err
		}
	}
	changes := diff.Compare(summarize(before), summarize(after))
	account.VerdictBefore = changes.OldVerdict
	account.Resolved = changes.Resolved
	for _, finding := range changes.New {
		account.New = append(account.New, finding.Fingerprint)
	}
	return after, account, nil
}

func (e *Engine) apply(s *snapshot.Snapshot) (*snapshot.Snapshot, *report.WhatIf, error) {
	if e.manifests == nil {
		return s, nil, nil
	}
	hop, err := e.WithRequest(allNodes).Hop(s)
	if err != nil {
		return nil, nil, err
	}
	edited, account, err := e.manifests.Apply(s, hop)
	if err != nil {
		return nil, nil, fmt.Errorf("--with: %w", err)
	}
	return edited, account, nil
}

// canJudge tells whether the options fit a snapshot. They don't where --nodes selects only what manifests add to it.
func (e *Engine) canJudge(s *snapshot.Snapshot) bool {
	_, err := e.Hop(s)
	return err == nil
}

// allNodes lifts --nodes, which may select only nodes that one of two snapshots lacks.
func allNodes(r *upgrade.Request) { r.Nodes = "" }
