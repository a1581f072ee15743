package rehearsal

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// commonDowntime is the harm that every plausible roll does.
type commonDowntime struct {
	harms   []sim.Downtime
	replays int
}

// The numbers of replays after which a gap that comes of our own placements is believed, and no more are asked for.
const believedAfter, settledAfter = 8, 32

func newCommonDowntime(likeliest []sim.Downtime) *commonDowntime {
	return &commonDowntime{harms: slices.Clone(likeliest)}
}

// keepCommon drops the harm that another roll doesn't do.
func (c *commonDowntime) keepCommon(other []sim.Downtime) {
	c.replays++
	inOther := make(map[report.Object]*sim.Downtime, len(other))
	for i := range other {
		inOther[other[i].Workload] = &other[i]
	}
	c.harms = slices.DeleteFunc(c.harms, func(d sim.Downtime) bool { return inOther[d.Workload] == nil })
	for i := range c.harms {
		if milder := inOther[c.harms[i].Workload]; milder.Harm < c.harms[i].Harm {
			c.harms[i].Harm = milder.Harm
			c.harms[i].Node = milder.Node
		}
	}
}

// unsettled tells whether more replays may still drop some harm.
func (c *commonDowntime) unsettled() bool {
	return c.replays < settledAfter && slices.ContainsFunc(c.harms, func(d sim.Downtime) bool {
		return d.Harm != sim.Gap || !d.OnOneNode
	})
}

// list leaves out, after few replays, the gaps of pods that didn't share a node from the start.
func (c *commonDowntime) list() []sim.Downtime {
	return slices.DeleteFunc(slices.Clone(c.harms), func(d sim.Downtime) bool {
		return c.replays < believedAfter && d.Harm == sim.Gap && !d.OnOneNode
	})
}
