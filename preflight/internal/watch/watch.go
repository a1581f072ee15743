// Package watch follows a running upgrade until it ends or stalls.
package watch

import (
	"context"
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
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// A Watch is one run of the command.
type Watch struct {
	Engine *engine.Engine
	Source snapshot.Source
	// StallTimeout is how long it goes on without progress; zero is for ever.
	Interval, StallTimeout time.Duration
	Out                    io.Writer
	Style                  render.Style
	// Rows is the height of the terminal that Out is, or 0 for plain lines.
	Rows func() int
}

// A picture is what there is to show at one time.
type picture struct {
	progress.Status
	now time.Time
	// idle is the time since the last progress.
	idle time.Duration
	// outage is why the rest is out of date.
	outage error
	// findings say why the drains in progress can't finish.
	findings []report.Finding

	snapshot *snapshot.Snapshot
	hop      *upgrade.Hop
}

// Run tells whether the upgrade completed. It fails if the first read does; later failures are waited out.
func (w Watch) Run(ctx context.Context) (completed bool, err error) {
	show, clock, doctor := w.display(), newClock(), &diagnosis{}
	wanted := snapshot.Distinct(slices.Concat(w.Engine.Views(), progress.Views, rehearsal.Views()))
	var p picture
	for {
		p.outage = w.read(ctx, wanted, &p)
		if ctx.Err() != nil {
			return false, context.Cause(ctx)
		} else if p.snapshot == nil {
			return false, p.outage
		}
		p.now = time.Now()
		p.idle = clock.observe(&p.Status, p.now)
		if p.outage == nil {
			p.findings = doctor.of(ctx, &p)
		}
		if err := show(&p); err != nil {
			return false, err
		}
		switch {
		case p.outage == nil && p.Complete():
			return true, w.printCompletion(&p)
		case w.StallTimeout > 0 && p.idle >= w.StallTimeout:
			return false, w.printStall(ctx, &p)
		}
		select {
		case <-ctx.Done():
		case <-time.After(w.Interval):
		}
	}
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
		views.Nodes.View, views.Pods.View, views.MachineConfigPools.View, views.ClusterVersions.View, views.HarvesterUpgrades.View,
	} {
		if gaps := s.Gaps(view, ""); len(gaps) > 0 {
			return fmt.Errorf("can't read %s", strings.Join(check.DescribeGaps(gaps), "; "))
		}
	}
	hop, err := w.Engine.Hop(s)
	if err == nil {
		p.Status, p.snapshot, p.hop = progress.Read(s, hop), s, hop
	}
	return err
}

// A clock times the stages, and the wait since the last progress. Only what has never been seen is progress,
// so a node that flaps, or is uncordoned and cordoned again, can't keep a stall from being called one.
type clock struct {
	progressed time.Time
	seen       map[string]bool
	fewestPods map[string]int
	current    map[string]progress.Node
}

func newClock() *clock {
	return &clock{seen: map[string]bool{}, fewestPods: map[string]int{}, current: map[string]progress.Node{}}
}

// observe fills in the times that the cluster hasn't recorded, and returns the time since the last progress.
func (c *clock) observe(status *progress.Status, now time.Time) time.Duration {
	reach := func(milestone string) {
		if !c.seen[milestone] {
			c.seen[milestone], c.progressed = true, now
		}
	}
	reach(status.Target + " " + status.WaitsFor)
	for i := range status.Nodes {
		node := &status.Nodes[i]
		if node.Stage != progress.ToCome {
			reach(status.Target + " " + node.Name + " " + string(node.Stage))
		}
		if fewest, known := c.fewestPods[node.Name]; node.Stage == progress.Draining && (!known || node.PodsLeft < fewest) {
			c.fewestPods[node.Name], c.progressed = node.PodsLeft, now
		}
		if before := c.current[node.Name]; before.Stage == node.Stage {
			node.Since = before.Since
		} else if node.Since.IsZero() {
			node.Since = now
		}
		c.current[node.Name] = *node
	}
	return now.Sub(c.progressed)
}
