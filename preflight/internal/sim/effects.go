package sim

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Effect is what a roll has done to one workload whose pods it deleted or restarted.
type Effect struct {
	Workload report.Object
	// Replicas is how many pods it should have. The others count its Ready pods: before the roll, at the worst time,
	// and afterwards.
	Replicas, Before, Fewest, After int32
	// Stateful is set for a StatefulSet; Bare, for a pod without a controller.
	Stateful, Bare bool
	// LostVolume is set when one of its pods had a volume on a node whose disks the roll discards.
	LostVolume bool
	// UnclaimedData is set when a pod's data went with it, in an emptyDir or an ephemeral volume.
	UnclaimedData bool
	// LeftFolder is set when a pod came back without the hostPath in which it kept data.
	LeftFolder bool
	// FailedJob is set for a Job that the evictions have failed. Its counts are all zero.
	FailedJob bool
	// Excused is set when its pods went only because a stall was taken to be fixed, or are an operator's.
	Excused bool
	// Operated is set in the second case.
	Operated bool
}

// Short tells whether the workload ends with fewer Ready pods than it had.
func (e Effect) Short() bool { return e.After < e.Before }

// LostMajority tells whether a StatefulSet was, for a time, without most of its pods. Two pods can't keep a majority
// through any drain, so they count only if both were down.
func (e Effect) LostMajority() bool {
	minority := isMinority(e.Fewest, e.Replicas) || e.Replicas == 2 && e.Fewest == 0
	return e.Stateful && e.Fewest < e.Before && minority
}

// isMinority tells whether so few of three or more pods are not most of them.
func isMinority(ready, replicas int32) bool { return replicas > 2 && 2*ready <= replicas }

// LostUnclaimedData tells whether data without a claim went with no other pod left to copy it from. A StatefulSet's
// pod that leaves its folder may find another member's in its place, so that always counts.
func (e Effect) LostUnclaimedData() bool {
	noCopy := e.Before == 1 || e.Fewest == 0
	return e.UnclaimedData && noCopy || e.LeftFolder && (noCopy || e.Stateful)
}

// audit keeps the effects of a roll. Its methods do nothing on nil.
type audit struct {
	// index has each workload's place in the trace's effects; workloads is the reverse.
	index     map[*workload]int
	workloads []*workload
}

// lose is called when a Ready pod has been deleted, or has stopped with its node.
func (a *audit) lose(p *play, q *pod) {
	if effect := a.effectOn(p, q); effect != nil {
		effect.Fewest = min(effect.Fewest, q.owner.workload.ready)
	}
}

// discard is called before a pod is deleted, whether it is Ready or not.
func (a *audit) discard(p *play, q *pod) {
	if a == nil || q.fresh || q.first.node == nil || p.blamed == nil {
		return
	}
	effect := a.effectOn(p, q)
	if effect == nil {
		return
	}
	fate := p.hop.FateOf(q.first.node.Object)
	losesDisk := fate != upgrade.Kept && fate != upgrade.Untouched
	if losesDisk && q.TiedByVolume() && p.cluster.Pinned(q.Shape) {
		effect.LostVolume = true
	}
	if !q.ready || effect.Bare {
		return
	}
	for _, v := range UnclaimedVolumes(effect.Workload.Kind, q.source) {
		if v.HostPath == nil {
			effect.UnclaimedData = true
		} else if losesDisk {
			effect.LeftFolder = true
		}
	}
}

// leaveFolder is called when the replacement for a pod with data in a hostPath is placed on another node.
func (a *audit) leaveFolder(p *play, q *pod) {
	if effect := a.effectOn(p, q); effect != nil {
		effect.LeftFolder = true
	}
}

// failJob is called when a Job has no retry left for a pod that the roll has deleted.
func (a *audit) failJob(p *play, q *pod) {
	if a != nil {
		p.trace.Effects[a.add(p, q.owner.workload, Effect{})].FailedJob = true
	}
}

// effectOn returns nil for a pod whose going says nothing of its workload: a Job may end, a DaemonSet's pods come and
// go with their nodes, and an operator's bare pod may be meant to end.
func (a *audit) effectOn(p *play, q *pod) *Effect {
	if a == nil || q.owner.kind == job || q.staysOnNode() || q.owner.kind == bare && q.claimedBy >= 0 {
		return nil
	}
	target := q.owner.workload
	replicas := max(target.replicas, 1)
	before := min(target.readyAtFirst, replicas)
	i := a.add(p, target, Effect{
		Replicas: replicas,
		Before:   before,
		Fewest:   before,
		Stateful: q.owner.kind == statefulSet,
		Bare:     q.owner.kind == bare,
	})
	effect := &p.trace.Effects[i]
	effect.Operated = effect.Operated || q.claimedBy >= 0
	effect.Excused = effect.Excused || effect.Operated || p.record.excuses(p, q)
	return effect
}

// add returns the place of a workload's effect in the trace, which begins as given.
func (a *audit) add(p *play, target *workload, first Effect) int {
	i, known := a.index[target]
	if !known {
		i = len(a.workloads)
		a.index[target] = i
		a.workloads = append(a.workloads, target)
		first.Workload = target.ref
		p.trace.Effects = append(p.trace.Effects, first)
	}
	return i
}

// finish is called after the last turn.
func (a *audit) finish(p *play) {
	if a == nil {
		return
	}
	for i, target := range a.workloads {
		if effect := &p.trace.Effects[i]; !effect.FailedJob {
			effect.After = target.ready
		}
	}
}
