package watch

import (
	"context"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/progress"
)

// pace estimates the time remaining from the nodes that the watch has seen finish.
type pace struct {
	// began is when the first turn was seen, and doneAtFirst how many nodes were done by then.
	began       time.Time
	doneAtFirst int
	// finished is when the number of nodes that are done last rose.
	finished time.Time
	done     int
}

func (c *pace) remaining(_ context.Context, p *picture) time.Duration {
	done := len(p.Names(progress.At(progress.Done)))
	left := len(p.Nodes) - done
	if c.began.IsZero() || done < c.doneAtFirst {
		*c = pace{doneAtFirst: done, done: done}
		if len(p.Names(progress.Node.InProgress)) > 0 {
			c.began = p.now
		}
	}
	if done > c.done {
		c.done = done
		c.finished = p.now
	}
	if left == 0 || c.done == c.doneAtFirst {
		return 0
	}
	each := c.finished.Sub(c.began) / time.Duration(c.done-c.doneAtFirst)
	// A turn that takes longer than the others did doesn't make those after it shorter.
	return time.Duration(left)*each - min(p.now.Sub(c.finished), each*9/10)
}
