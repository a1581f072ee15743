package sim

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// patience is how long a pod may be unready or terminating, or a node silent, before that is taken to last.
const patience = 10 * time.Minute

// condition is how a pod was doing in the snapshot.
type condition uint8

const (
	well          condition = iota // Nothing speaks against it.
	starting                       // It has been unready for a short time, and is not crash-looping.
	unready                        // It has been unready for long.
	failing                        // It is crash-looping, or has long been unable to start.
	stranded                       // It is unready because its node is down.
	unschedulable                  // The scheduler has long found no node for it.
	unexplained                    // So it has, though by our filters there is one.
	unmade                         // Its controller has not created it.
)

// outlook is whether a replacement will turn Ready.
type outlook uint8

const (
	recovers outlook = iota
	mayRecover
	neverRecovers
)

// readState sets the pod's first state and its condition.
func (w *World) readState(p *pod) {
	source, s := p.source, &p.first
	switch {
	case isHeldAfterEnd(source):
		s.phase = terminating
		p.surplus = true
	case views.PodFinished(source):
		s.phase = finished
		p.surplus = true
	case source.DeletionTimestamp != nil:
		s.phase = terminating
		p.surplus = true
		if w.since(source.DeletionTimestamp.Time) < patience && len(foreignFinalizers(source)) == 0 && !nodeDown(s) {
			*s = state{variant: s.variant, phase: lost}
		}
	case source.Spec.NodeName == "":
		s.phase = pending
		p.condition = starting
		if w.unreadyFor(source) >= patience {
			p.condition = unschedulable
		}
	case views.PodReady(source):
		s.phase = running
		s.ready = true
	default:
		s.phase = running
		p.condition = w.conditionOf(p)
		if source.Status.Phase == corev1.PodPending {
			s.phase = bound
		}
	}
	w.readExpiry(p)
}

// isHeldAfterEnd tells whether a finalizer keeps a pod that has ended. A kubelet gives a deleted pod a last phase once
// its containers have stopped, so this is how such a pod shows. A drain waits for it all the same.
func isHeldAfterEnd(source *corev1.Pod) bool {
	return views.PodFinished(source) && source.Spec.NodeName != "" && len(foreignFinalizers(source)) > 0
}

func nodeDown(s *state) bool {
	if s.node == nil {
		return false
	}
	status := views.NodeCondition(s.node.Object, corev1.NodeReady).Status
	return status != "" && status != corev1.ConditionTrue
}

func (w *World) conditionOf(p *pod) condition {
	switch {
	case nodeDown(&p.first):
		return stranded
	case Starting(p.source, w.hop.Now):
		return starting
	case Trouble(p.source) != "":
		return failing
	}
	return unready
}

// Starting tells whether a pod that is not Ready may yet be: it has been so for a short time, and is not crash-looping.
func Starting(source *corev1.Pod, now time.Time) bool {
	return !views.PodReady(source) && Trouble(source) != crashLoop && now.Sub(UnreadySince(source)) < patience
}

const crashLoop = "CrashLoopBackOff"

// Trouble returns the reason for which a container can't run, or "".
func Trouble(source *corev1.Pod) string {
	for _, status := range slices.Concat(source.Status.InitContainerStatuses, source.Status.ContainerStatuses) {
		if waiting := status.State.Waiting; waiting != nil && (strings.Contains(waiting.Reason, "BackOff") ||
			strings.Contains(waiting.Reason, "Err") || waiting.Reason == "InvalidImageName") {
			return waiting.Reason
		}
		// Between two back-offs a crash-looping container shows as running or as just ended.
		const looping = 5
		last := status.LastTerminationState.Terminated
		if ended := status.State.Terminated; !status.Ready && status.RestartCount >= looping &&
			(ended != nil && ended.ExitCode != 0 ||
				ended == nil && last != nil && last.FinishedAt.Sub(last.StartedAt.Time) < patience) {
			return crashLoop
		}
	}
	return ""
}

func (w *World) since(t time.Time) time.Duration { return w.hop.Now.Sub(t) }

func (w *World) unreadyFor(source *corev1.Pod) time.Duration { return w.since(UnreadySince(source)) }

// UnreadySince reads the Ready or the PodScheduled condition, whichever comes first in a snapshot.
func UnreadySince(source *corev1.Pod) time.Time {
	for i := range source.Status.Conditions {
		if at := source.Status.Conditions[i].LastTransitionTime.Time; !at.IsZero() {
			return at
		}
	}
	return source.CreationTimestamp.Time
}

// outlookOf judges a pod by the one that it replaces, and by the others that were made from the same template.
func (p *pod) outlookOf() outlook {
	r := p.revision
	if p.first.variant != nil && p.first.revision == r {
		switch p.condition {
		case failing, unready:
			return max(mayRecover, r.outlook)
		case starting:
			return mayRecover
		}
	}
	return r.outlook
}

// replacesStraggler tells whether the trouble of the pod before this one is likely to have ended with it: that pod
// ran but had long been unready, it left no claim, and most pods of the template are Ready. One Ready pod isn't enough,
// since the others may be standbys. Nor is this said of a crash loop, which fresh starts have not mended.
func (p *pod) replacesStraggler() bool {
	r := p.revision
	straggled := p.condition == unready && p.first.phase == running && !hasClaim(p.source)
	return p.fresh && straggled && r.outlook == recovers && r.ready > r.unready
}

func hasClaim(source *corev1.Pod) bool {
	return slices.ContainsFunc(source.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
}

// judgeRevisions sets the outlook for new pods of each of the owner's templates.
func (o *owner) judgeRevisions() {
	newestReady := map[*revision]*pod{}
	for _, p := range o.pods {
		r := p.first.revision
		if r.newest == nil || r.newest.createdBefore(p) {
			r.newest = p
		}
		r.placed = r.placed || p.source.Spec.NodeName != ""
		if p.first.ready {
			r.ready++
		} else if !p.surplus {
			r.unready++
		}
		switch {
		case p.first.ready:
			if newestReady[r] == nil || newestReady[r].createdBefore(p) {
				newestReady[r] = p
			}
		// The only bare pod that comes back is a guard, which is unready because what it guards is.
		case p.condition == failing || p.condition == unready && o.kind == bare:
			r.outlook = neverRecovers
			r.witness = p
		case p.condition == unready || p.condition == starting:
			r.outlook = max(r.outlook, mayRecover)
		}
	}
	// A Ready pod speaks for its template, but only for the day on which it started. A Secret or an image that has
	// gone since shows in a newer pod that can't even start.
	for r := range newestReady {
		r.outlook = recovers
		r.witness = nil
	}
	for _, p := range o.pods {
		r := p.first.revision
		if newestReady[r] != nil && p.discredits(newestReady[r]) && (r.witness == nil || r.witness.createdBefore(p)) {
			r.outlook = mayRecover
			r.witness = p
		}
	}
}

// discredits tells whether a pod shows that its template no longer starts as it did for a Ready one.
func (p *pod) discredits(ready *pod) bool {
	if p.owner.kind == daemonSet || p.surplus || p.condition == well || p.condition == stranded ||
		!ready.createdBefore(p) {
		return false
	}
	// A volume whose Secret or ConfigMap is gone leaves the pod in ContainerCreating, with no word of why.
	if cannotStart(p.source) || p.first.phase == bound && p.condition == unready {
		return true
	}
	// A program can fail for reasons of its own, above all one with its own data. It speaks of the template only if
	// it has never worked, and was not made in one batch with the others.
	const batch = 3 * time.Second
	created := p.source.CreationTimestamp.Time
	if p.owner.kind == statefulSet || UnreadySince(p.source).Sub(created) > time.Minute {
		return false
	}
	later := created.Sub(ready.source.CreationTimestamp.Time)
	return p.condition == failing && later >= batch || p.condition == unready && later >= patience
}

func (p *pod) createdBefore(other *pod) bool {
	return p.source.CreationTimestamp.Before(&other.source.CreationTimestamp)
}

// cannotStart tells whether a container lacks its image or its configuration.
func cannotStart(source *corev1.Pod) bool {
	reason := Trouble(source)
	return strings.Contains(reason, "Image") || strings.HasPrefix(reason, "CreateContainer") ||
		reason == "RunContainerError"
}

// Symptom returns the state of a pod that is not Ready, as kubectl shows it, or "" if all its containers run.
func Symptom(source *corev1.Pod) string {
	trouble := Trouble(source)
	if trouble == "" && source.Status.Phase == corev1.PodPending {
		return "ContainerCreating"
	}
	return trouble
}

// foreignFinalizers returns those that Kubernetes itself doesn't remove.
func foreignFinalizers(source *corev1.Pod) []string {
	return slices.DeleteFunc(slices.Clone(source.Finalizers), func(name string) bool {
		return name == "batch.kubernetes.io/job-tracking" || name == "foregroundDeletion" || name == "orphan"
	})
}
