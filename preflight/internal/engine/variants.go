package engine

import (
	"context"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/verify"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// WithRequest returns the engine for another upgrade.
func (e *Engine) WithRequest(change func(*upgrade.Request)) *Engine {
	changed := *e
	change(&changed.request)
	return &changed
}

// Verifying returns the engine with all the comparisons of `preflight verify` in place of its checks.
func (e *Engine) Verifying() *Engine {
	changed := *e
	changed.checks = verify.Checks()
	return &changed
}

// Verify reports what is worse now than before. The engine's checks must be comparisons.
func (e *Engine) Verify(ctx context.Context, before, now *snapshot.Snapshot) (*report.Report, error) {
	if err := verify.SameCluster(before, now); err != nil {
		return nil, err
	}
	// --nodes may select only nodes that have come since.
	hop, err := e.WithRequest(func(r *upgrade.Request) { r.Nodes = "" }).Hop(before)
	if err != nil {
		return nil, err
	}
	comparing := *e
	comparing.settings.Before = before
	comparing.settings.HopBefore = hop
	r, err := comparing.Judge(ctx, now)
	if err != nil {
		return nil, err
	}
	if r.Cluster.TargetAssumed {
		r.Cluster.Target = ""
		r.Cluster.TargetAssumed = false
	}
	r.Before = &report.Cluster{Platform: hop.Name, Version: hop.Version.Text, CapturedAt: before.CapturedAt}
	return r, nil
}
