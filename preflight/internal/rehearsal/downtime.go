package rehearsal

import (
	"context"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// commonDowntime is the harm that every plausible roll does.
type commonDowntime struct {
	harms   []sim.Downtime
	replays int
	// stranded holds the workloads that any of those rolls leaves with pods that never run again.
	stranded   []sim.Downtime
	minorities []sim.Minority
}

// The numbers of replays after which a gap that comes of our own placements is believed, and no more are asked for.
const believedAfter, settledAfter = 8, 32

func newCommonDowntime(likeliest *sim.Trace) *commonDowntime {
	c := &commonDowntime{harms: slices.Clone(likeliest.Downtime), minorities: slices.Clone(likeliest.Minorities)}
	c.noteStranded(likeliest.Downtime)
	return c
}

func (c *commonDowntime) noteStranded(harms []sim.Downtime) {
	known := strandedIn(c.stranded)
	for _, d := range harms {
		if d.Harm == sim.Stranded && !known[d.Workload] {
			c.stranded = append(c.stranded, d)
		}
	}
}

func strandedIn(harms []sim.Downtime) map[report.Object]bool {
	stranded := map[report.Object]bool{}
	for _, d := range harms {
		if d.Harm == sim.Stranded {
			stranded[d.Workload] = true
		}
	}
	return stranded
}

// strandedByChance returns the workloads that some rolls strand, and others don't.
func (c *commonDowntime) strandedByChance() []sim.Downtime {
	always := strandedIn(c.harms)
	return slices.DeleteFunc(slices.Clone(c.stranded), func(d sim.Downtime) bool { return always[d.Workload] })
}

// keepCommon drops the harm that another roll doesn't do.
func (c *commonDowntime) keepCommon(trace *sim.Trace) {
	other := trace.Downtime
	c.replays++
	c.noteStranded(other)
	c.keepHomeless(other)
	c.keepMinorities(trace.Minorities)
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

// keepHomeless clears Homeless on the workloads for which another roll finds a home.
func (c *commonDowntime) keepHomeless(other []sim.Downtime) {
	homeless := map[report.Object]bool{}
	for _, d := range other {
		if d.Homeless {
			homeless[d.Workload] = true
		}
	}
	for i := range c.harms {
		c.harms[i].Homeless = c.harms[i].Homeless && homeless[c.harms[i].Workload]
	}
}

func (c *commonDowntime) keepMinorities(other []sim.Minority) {
	inOther := map[report.Object]bool{}
	for _, m := range other {
		inOther[m.Workload] = true
	}
	c.minorities = slices.DeleteFunc(c.minorities, func(m sim.Minority) bool { return !inOther[m.Workload] })
}

// refuteHomeless looks for a roll, however lucky, that leaves a homeless workload a place.
func (in *inquiry) refuteHomeless(ctx context.Context, replays int) {
	isHomeless := func(d sim.Downtime) bool { return d.Homeless }
	for i := 0; i < max(replays, fewestWholeReplays) && slices.ContainsFunc(in.downtime.harms, isHomeless); i++ {
		scenario := in.refutation(i)
		scenario.Notes = sim.NoteHarm
		in.downtime.keepHomeless(in.world.Play(ctx, scenario).Downtime)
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

// listMinorities does the same for the StatefulSets that lose their majority.
func (c *commonDowntime) listMinorities() []sim.Minority {
	return slices.DeleteFunc(slices.Clone(c.minorities), func(m sim.Minority) bool {
		return c.replays < believedAfter && !m.OnOneNode
	})
}
