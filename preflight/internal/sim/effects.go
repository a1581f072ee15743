package sim

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Effect is what a roll has done to one workload whose Ready pods it deleted or restarted.
type Effect struct {
	Workload report.Object
	// Replicas is how many pods it should have. The others count its Ready pods: before the roll, at the worst time,
	// and afterwards.
	Replicas, Before, Fewest, After int32
	// Stateful is set for a StatefulSet; Bare, for a pod without a controller.
	Stateful, Bare bool
	// LostVolume is set when one of its pods had a volume on a node whose disks the roll discards.
	LostVolume bool
	// Excused is set when its pods went only because a stall was taken to be fixed.
	Excused bool
}

// Short tells whether the workload ends with fewer Ready pods than it had.
func (e Effect) Short() bool { return e.After < e.Before }

// LostMajority tells whether a StatefulSet was, for a time, without most of its pods. Two pods can't keep a majority
// through any drain, so they count only if both were down.
func (e Effect) LostMajority() bool {
	return e.Stateful && (e.Replicas > 2 && 2*e.Fewest <= e.Replicas || e.Replicas == 2 && e.Fewest == 0)
}

// audit keeps the effects of a roll. Its methods do nothing on nil.
type audit struct {
	// index has each workload's place in the trace's effects; workloads is the reverse.
	index     map[*workload]int
	workloads []*workload
}

// lose is called when a Ready pod has been deleted, or has stopped with its node.
func (a *audit) lose(p *play, q *pod) {
	// A Job may end, and a DaemonSet's pods come and go with their nodes.
	if a == nil || q.owner.kind == job || q.staysOnNode() || q.owner.kind == bare && q.claimedBy >= 0 {
		return
	}
	target := q.owner.workload
	i, known := a.index[target]
	if !known {
		i = len(a.workloads)
		a.index[target] = i
		a.workloads = append(a.workloads, target)
		p.trace.Effects = append(p.trace.Effects, Effect{
			Workload: target.ref,
			Replicas: max(target.replicas, 1),
			Before:   min(target.readyAtFirst, max(target.replicas, 1)),
			Fewest:   target.ready,
			Stateful: q.owner.kind == statefulSet,
			Bare:     q.owner.kind == bare,
		})
	}
	effect := &p.trace.Effects[i]
	effect.Fewest = min(effect.Fewest, target.ready)
	// An operator's pod may be meant to end, and the operator's own check says so.
	effect.Excused = effect.Excused || p.record.excuses(p, q) || q.claimedBy >= 0
	if !q.fresh && q.first.node != nil && q.TiedByVolume() && p.cluster.Pinned(q.Shape) {
		fate := p.hop.FateOf(q.first.node.Object)
		effect.LostVolume = effect.LostVolume || fate != upgrade.Kept && fate != upgrade.Untouched
	}
}

// finish is called after the last turn.
func (a *audit) finish(p *play) {
	if a == nil {
		return
	}
	for i, target := range a.workloads {
		p.trace.Effects[i].After = target.ready
	}
}
