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
	edited, account, err := e.Apply(s)
	if err != nil {
		return nil, err
	}
	after, err := Make(ctx, e, edited, o)
	if err != nil || account == nil {
		return after, err
	}
	after.WhatIf = account
	before := after
	if edited != s {
		if !e.CanJudge(s) {
			return after, nil
		}
		before, err = Make(ctx, e, s, o)
		if err != nil {
			return nil, err
		}
	}
	engine.CompleteAccount(account, before.gathered(), after.gathered())
	return after, nil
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
