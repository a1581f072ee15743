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
	in := whatif.Input{Paths: o.With, Stdin: o.Stdin, Namespace: o.Namespace}
	for _, custom := range e.config.Checks {
		if e.Selects(custom.ID) {
			in.Custom = append(in.Custom, custom.Needs...)
		}
	}
	e.manifests, err = whatif.Load(ctx, in)
	return err
}

// Apply returns the snapshot with the manifests of --with, and an account of what they did. Without any, the account
// is nil.
func (e *Engine) Apply(s *snapshot.Snapshot) (*snapshot.Snapshot, *report.WhatIf, error) {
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

// Assess is Judge for the cluster with the manifests of --with. The report also says how it differs without them.
func (e *Engine) Assess(ctx context.Context, s *snapshot.Snapshot) (*report.Report, error) {
	edited, account, err := e.Apply(s)
	if err != nil {
		return nil, err
	}
	after, err := e.Judge(ctx, edited)
	if err != nil || account == nil {
		return after, err
	}
	after.WhatIf = account
	before := after
	if edited != s {
		if !e.CanJudge(s) {
			return after, nil
		}
		before, err = e.Judge(ctx, s)
		if err != nil {
			return nil, err
		}
	}
	CompleteAccount(account, before, after)
	return after, nil
}

// CanJudge tells whether the options fit a snapshot. They don't where --nodes selects only what manifests add to it.
func (e *Engine) CanJudge(s *snapshot.Snapshot) bool {
	_, err := e.Hop(s)
	return err == nil
}

// CompleteAccount adds to an account how the reports without and with the manifests differ.
func CompleteAccount(account *report.WhatIf, before, after *report.Report) {
	changes := diff.Compare(before, after)
	account.VerdictBefore = before.Verdict
	account.Resolved = changes.Resolved
	for _, finding := range changes.New {
		account.New = append(account.New, finding.Fingerprint)
	}
}

// allNodes lifts --nodes, which may select only nodes that one of two snapshots lacks.
func allNodes(r *upgrade.Request) { r.Nodes = "" }
