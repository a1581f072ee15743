package sim

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
)

// pod is a pod of the snapshot and, in turn, each of its replacements.
type pod struct {
	placement.Pod
	state
	first state
	// source is nil for a pod that doesn't exist yet.
	source *corev1.Pod
	owner  *owner
	// next is what its controller makes in its place; see World.replacement.
	next      *variant
	ordinal   int32
	condition condition
	expiry    expiry
	// claimedBy indexes the operators, or is -1.
	claimedBy int8
	// surplus is set on a pod that its controller no longer counts, and won't replace.
	surplus bool

	// fitsNowhereAtFirst is set on a Pending pod that no node of the snapshot takes.
	fitsNowhereAtFirst bool
	// triedIn is the serial number of the last roll in which it found no node.
	triedIn int32

	touched bool
}

type phase uint8

// From leaving on, a pod exists in the API.
const (
	unused      phase = iota // It is made only for a new node, or by a remedy.
	lost                     // It is gone, and nothing will replace it.
	owed                     // Its controller has yet to create it.
	leaving                  // It has been evicted; its controller has yet to notice.
	pending                  // It has no node.
	bound                    // It has a node, and has not started.
	running                  // It has started, though it may not be Ready.
	terminating              // It was deleted, and doesn't go.
	finished                 // It has Succeeded or Failed.
)

// state is all that a play changes in a pod.
type state struct {
	*variant
	node *placement.Node
	// left is the node in whose turn the pod was last displaced.
	left  *placement.Node
	phase phase
	ready bool
	// fresh is set on a pod that was created in the play; preempted, when the one before it was.
	fresh, preempted bool
}

func (s state) exists() bool { return s.phase >= leaving }

// holdsNode tells whether the pod takes up room.
func (s state) holdsNode() bool { return s.node != nil && s.phase != finished }

// set changes a pod for the length of a play.
func (w *World) set(p *pod, next state) {
	if !p.touched {
		p.touched = true
		w.touchedPods = append(w.touchedPods, p)
	}
	w.apply(p, next)
}

// apply is the one place where a pod changes, so that every count follows it.
func (w *World) apply(p *pod, next state) {
	old := p.state
	changed := old.variant != next.variant
	moved := changed || old.node != next.node || old.holdsNode() != next.holdsNode()
	if moved {
		w.cluster.Unbind(&p.Pod)
	}
	p.count(old, -1, changed || old.exists() != next.exists())
	p.state = next
	p.count(next, 1, changed || old.exists() != next.exists())
	if next.variant != nil {
		p.Shape = next.Shape
	}
	if moved && next.holdsNode() {
		w.cluster.Bind(&p.Pod, next.node)
	}
}

func (p *pod) count(s state, delta int32, membership bool) {
	if !s.exists() {
		return
	}
	if s.ready {
		p.owner.workload.ready += delta
	}
	for _, b := range s.budgets {
		if s.ready {
			b.healthy += delta
		}
		if membership {
			b.countMember(p, delta)
		}
	}
	s.chargeQuotas(delta)
}

func (w *World) setNode(node *placement.Node, present, cordoned bool) {
	w.touchedNodes = append(w.touchedNodes, node)
	w.cluster.SetState(node, present, cordoned)
}

// restore undoes a play. It costs what the play moved, not what the cluster holds.
func (w *World) restore() {
	for _, p := range w.touchedPods {
		w.apply(p, p.first)
		p.touched = false
	}
	for _, node := range w.touchedNodes {
		w.cluster.SetState(node, !w.isCopy(node), node.CordonedAtFirst)
	}
	w.touchedPods = w.touchedPods[:0]
	w.touchedNodes = w.touchedNodes[:0]
	w.cluster.Forget()
}

// staysOnNode tells whether a drain leaves the pod alone: a DaemonSet's, or the mirror of a static pod.
func (p *pod) staysOnNode() bool { return p.owner.kind == daemonSet || p.owner.kind == static }

// isOriginal tells whether this is still the pod of the snapshot, on the node that it had there.
func (p *pod) isOriginal() bool { return p.source != nil && !p.fresh && p.node == p.first.node }
