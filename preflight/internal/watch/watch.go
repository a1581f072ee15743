// Package watch follows a running upgrade until it ends or stalls.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/progress"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/render"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/verify"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// A Watch is one run of the command.
type Watch struct {
	Engine *engine.Engine
	Source snapshot.Source
	// StallTimeout is how long it goes on without progress; zero is for ever.
	Interval, StallTimeout time.Duration
	// Before is what the cluster is compared with in the end. It defaults to the first look.
	Before *snapshot.Snapshot
	// Settle is how long regressions may take to go away once the last node is done.
	Settle time.Duration
	Out    io.Writer
	Style  render.Style
	// Context is the kubeconfig context that printed commands name, if any.
	Context string
	// Rows is the height of the terminal that Out is, or 0 for plain lines.
	Rows func() int
}

// A picture is what there is to show at one time.
type picture struct {
	progress.Status
	now time.Time
	// idle is the time since the last progress.
	idle time.Duration
	// still is how long each node in progress has made none.
	still map[string]time.Duration
	// remaining is the time that the roll is likely to need yet, or 0 if that is not known.
	remaining time.Duration
	// settling counts the regressions that the watch is giving time to go away.
	settling int
	// outage is why the rest is out of date.
	outage error
	// findings say why the drains in progress can't finish.
	findings []report.Finding

	snapshot *snapshot.Snapshot
	hop      *upgrade.Hop
}

// Run tells whether the upgrade completed and left nothing worse. It fails if the first read does; later failures are
// waited out.
func (w Watch) Run(ctx context.Context) (completed bool, err error) {
	w.Engine = w.Engine.WithRequest(func(r *upgrade.Request) { r.UnderWay = true })
	wanted := snapshot.Distinct(slices.Concat(w.Engine.Views(), w.Engine.Verifying().Views(), progress.Views,
		rehearsal.Views()))
	show := w.display()
	clock := newClock()
	var doctor diagnosis
	var pace pace
	var p picture
	for {
		p.outage = w.read(ctx, wanted, &p)
		if ctx.Err() != nil {
			return false, context.Cause(ctx)
		} else if p.snapshot == nil {
			return false, p.outage
		}
		w.Before = cmp.Or(w.Before, p.snapshot)
		if err := verify.SameCluster(w.Before, p.snapshot); err != nil {
			return false, err
		}
		p.now = time.Now()
		clock.observe(&p)
		p.remaining = pace.remaining(ctx, &p)
		if p.outage == nil {
			p.findings = doctor.of(ctx, &p)
			render.NameContext(w.Context, p.findings)
		}
		comparison, err := w.compare(ctx, &p)
		if err != nil {
			return false, err
		}
		if err := show(&p); err != nil {
			return false, err
		}
		switch {
		case comparison != nil && p.settling == 0:
			return comparison.Verdict != report.Blocked, w.printCompletion(&p, comparison)
		case comparison == nil && w.StallTimeout > 0 && p.idle >= w.StallTimeout:
			return false, w.printStall(ctx, &p)
		}
		select {
		case <-ctx.Done():
		case <-time.After(w.Interval):
		}
	}
}

// compare returns nil until every node is done.
func (w Watch) compare(ctx context.Context, p *picture) (*report.Report, error) {
	p.settling = 0
	if p.outage != nil || !p.Complete() {
		return nil, nil
	}
	comparison, err := w.Engine.Verifying().Verify(ctx, w.Before, p.snapshot)
	if err != nil {
		return nil, err
	}
	if p.idle < w.Settle {
		p.settling = comparison.Count(report.Blocker)
	}
	render.NameContext(w.Context, comparison.Findings)
	return comparison, nil
}

// read leaves the picture as it was if it fails.
func (w Watch) read(ctx context.Context, wanted []*snapshot.View, p *picture) error {
	if w.StallTimeout > 0 && p.snapshot != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, max(w.StallTimeout-p.idle, 10*time.Second))
		defer cancel()
	}
	s, err := w.Source(ctx, wanted)
	if err != nil {
		return err
	}
	// Without any of these, an upgrade that is not complete could look so.
	for _, view := range []*snapshot.View{
		views.Nodes.View, views.Pods.View, views.MachineConfigPools.View, views.ClusterVersions.View,
		views.HarvesterUpgrades.View,
	} {
		if gaps := s.Gaps(view, ""); len(gaps) > 0 {
			return fmt.Errorf("can't read %s", strings.Join(check.DescribeGaps(gaps), "; "))
		}
	}
	hop, err := w.Engine.Hop(s)
	if err != nil {
		return err
	}
	if len(hop.Nodes) == 0 && len(views.Nodes.List(s)) > 0 {
		return errors.New("--control-plane-only: the control plane has no nodes to watch")
	}
	p.Status = progress.Read(s, hop)
	p.snapshot = s
	p.hop = hop
	return nil
}
