package watch

import (
	"slices"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/progress"
)

// A clock times the stages, and the wait since the last progress. Only what has never been seen is progress,
// so a node that flaps, or is uncordoned and cordoned again, can't keep a stall from being called one.
// It remembers only the nodes that are there now.
type clock struct {
	progressed time.Time
	target     string
	// waits are the latest things that the platform has waited for.
	waits []string
	nodes map[string]*history
}

// history is what a clock has seen of one node.
type history struct {
	stage      progress.Stage
	since      time.Time
	reached    []progress.Stage
	fewestPods int
	progressed time.Time
}

func newClock() *clock { return &clock{} }

// observe fills in the picture's times, and those that the cluster hasn't recorded.
func (c *clock) observe(p *picture) {
	const remembered = 100
	if p.Target != c.target {
		*c = clock{target: p.Target}
	}
	if !slices.Contains(c.waits, p.WaitsFor) {
		c.waits = append(c.waits[max(len(c.waits)-remembered, 0):], p.WaitsFor)
		c.progressed = p.now
	}
	known := c.nodes
	c.nodes = make(map[string]*history, len(p.Nodes))
	p.still = map[string]time.Duration{}
	for i := range p.Nodes {
		node := &p.Nodes[i]
		h := known[node.Name]
		if h == nil {
			h = &history{}
		}
		c.nodes[node.Name] = h
		if h.observe(node, p.now) {
			c.progressed = p.now
		}
		if node.InProgress() {
			p.still[node.Name] = p.now.Sub(h.progressed)
		}
	}
	p.idle = p.now.Sub(c.progressed)
}

// observe tells whether the node has made progress.
func (h *history) observe(node *progress.Node, now time.Time) bool {
	newStage := node.Stage != progress.ToCome && !slices.Contains(h.reached, node.Stage)
	fewerPods := node.Stage == progress.Draining && (newStage || node.PodsLeft < h.fewestPods)
	if newStage {
		h.reached = append(h.reached, node.Stage)
	}
	if fewerPods {
		h.fewestPods = node.PodsLeft
	}
	if newStage || fewerPods {
		h.progressed = now
	}
	if h.stage == node.Stage {
		node.Since = h.since
	} else if node.Since.IsZero() {
		node.Since = now
	}
	h.stage = node.Stage
	h.since = node.Since
	return newStage || fewerPods
}
