package watch

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/plan"
	"github.com/shakedown-k8s/shakedown/preflight/internal/progress"
)

// pace estimates the time remaining: by a rehearsal at first, and then from the nodes that it has seen finish.
type pace struct {
	// began is when the first turn was seen, and doneAtFirst how many nodes were done by then.
	began       time.Time
	doneAtFirst int
	// finished is when the number of nodes that are done last rose.
	finished time.Time
	done     int
	// rehearsed is the estimate from the first look, and then from when the first turn was seen.
	rehearsed time.Duration
}

func (c *pace) remaining(ctx context.Context, p *picture) time.Duration {
	done := len(p.Names(progress.At(progress.Done)))
	left := len(p.Nodes) - done
	// A quick turn can pass between two looks.
	begins := c.began.IsZero() && (done > c.done || len(p.Names(progress.Node.InProgress)) > 0)
	switch {
	case left == 0:
		return 0
	case c.rehearsed == 0 || done < c.doneAtFirst:
		*c = pace{doneAtFirst: done, done: done, rehearsed: rehearse(ctx, p)}
		if len(p.Names(progress.Node.InProgress)) > 0 {
			c.began = p.now
		}
	case begins:
		*c = pace{began: p.now, doneAtFirst: done, done: done, rehearsed: rehearse(ctx, p)}
	case done > c.done:
		c.done = done
		c.finished = p.now
	}
	switch {
	case c.began.IsZero():
		return c.rehearsed
	case c.done == c.doneAtFirst:
		return c.rehearsed - min(p.now.Sub(c.began), c.rehearsed/time.Duration(2*left))
	}
	each := c.finished.Sub(c.began) / time.Duration(c.done-c.doneAtFirst)
	// A turn that takes longer than the others did doesn't make those after it shorter.
	return time.Duration(left)*each - min(p.now.Sub(c.finished), each*9/10)
}

func rehearse(ctx context.Context, p *picture) time.Duration {
	var left []*corev1.Node
	for i, node := range p.Nodes {
		if node.Stage != progress.Done {
			left = append(left, p.hop.Nodes[i])
		}
	}
	took, _ := plan.RollTime(ctx, p.snapshot, p.hop, left) // It fails only when the watch is ending.
	return max(took, time.Second)
}
