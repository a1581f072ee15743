package engine

import (
	"context"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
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
	hop, err := e.WithRequest(allNodes).Hop(before)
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

// Check is the first half of Judge, for a caller that has a hop of its own, or findings to add.
func (e *Engine) Check(ctx context.Context, s *snapshot.Snapshot, hop *upgrade.Hop) (*report.Report, error) {
	r, err := check.Run(ctx, e.checks, s, hop, e.settings)
	if err != nil {
		return nil, err
	}
	r.Cluster.UID = verify.ClusterUID(s)
	return r, nil
}

// Configure is the second half: it applies the configuration's severities and waivers, and concludes the report.
func (e *Engine) Configure(r *report.Report, hop *upgrade.Hop) { e.config.Apply(r, hop.Now) }

// Selects tells whether a check runs.
func (e *Engine) Selects(id string) bool {
	return slices.ContainsFunc(e.checks, func(c *check.Check) bool { return c.ID == id })
}

// Releases returns the release data, with the configuration's rows.
func (e *Engine) Releases() *releases.Data { return e.settings.ReleaseData() }
