package engine

import (
	"context"
	"fmt"

	"github.com/shakedown-k8s/shakedown/preflight/internal/diff"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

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
	if _, err := e.Hop(s); err != nil {
		return after, nil //nolint:nilerr // --nodes selects only new nodes, so there is nothing to compare with.
	}
	before := after
	if len(account.Changes) > 0 {
		if before, err = e.Judge(ctx, s); err != nil {
			return nil, err
		}
	}
	changes := diff.Compare(before, after)
	account.VerdictBefore = before.Verdict
	account.Resolved = changes.Resolved
	for _, finding := range changes.New {
		account.New = append(account.New, finding.Fingerprint)
	}
	return after, nil
}

// allNodes lifts --nodes, which may select only nodes that one of two snapshots lacks.
func allNodes(r *upgrade.Request) { r.Nodes = "" }
