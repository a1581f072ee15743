package plan

import (
	"context"

	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// MakeWith is Make for the cluster with the engine's manifests, if it has any. The plan then also says how it differs
// without them.
func MakeWith(ctx context.Context, e *engine.Engine, s *snapshot.Snapshot, o Options) (*Plan, error) {
	judge := func(s *snapshot.Snapshot) (*Plan, error) { return Make(ctx, e, s, o) }
	plan, account, err := engine.WhatIf(e, s, judge, (*Plan).gathered)
	if err != nil {
		return nil, err
	}
	plan.WhatIf = account
	return plan, nil
}

// gathered has the findings and checks of all hops, for comparing.
func (p *Plan) gathered() *report.Report {
	all := &report.Report{Verdict: p.Verdict}
	for _, hop := range p.Hops {
		all.Findings = append(all.Findings, hop.Findings...)
		all.Checks = append(all.Checks, hop.Checks...)
	}
	return all
}
