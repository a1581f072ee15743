package verify

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var crashLoops = &check.Check{
	ID:      "verify-crash-loops",
	Summary: "No workload has begun to crash-loop",
	Cause: "A program may rely on an API, a kernel or a runtime that the upgrade changed, " +
		"and find out only when it starts.",
	Evidence: "The containers of each workload's pods and their restarts, then and now, also where they are Ready " +
		"between two crashes. A crash loop in a workload that had one before is no regression, and one in a workload " +
		"that is new is a warning. So are restarts that may have ended. A container that exits with status 0 again " +
		"and again, and did so before, is not crash-looping.",
	Remedy: "Read the log of the container's last run.",
	Needs:  []*snapshot.View{views.Pods.View},
	Uses:   controllerViews,
	Run:    findCrashLoops,
}

const (
	// A node's reboot explains fewer restarts than severalRestarts. Waiting for the network or for an API server that
	// restarts may explain fewer than manyRestarts.
	severalRestarts = 3
	manyRestarts    = 5
	// stableAfter is how long a container must run until the kubelet forgets its back-off.
	stableAfter = 10 * time.Minute
	// forgottenAfter is how long a container must have run for its earlier restarts to excuse no new ones.
	forgottenAfter = 24 * time.Hour
)

// stability says how badly a container restarts. Greater is worse.
type stability int

const (
	stable stability = iota
	restarting
	looping
)

// A crasher is a container, with what its restarts show.
type crasher struct {
	pod       *corev1.Pod
	container corev1.ContainerStatus
	// restarts counts those since the earlier snapshot.
	restarts  int32
	stability stability
}

func findCrashLoops(p *check.Pass) {
	if !inBoth(p, views.Pods.View) {
		return
	}
	all := counts.Get(p)
	for _, is := range all.now.sorted() {
		was := all.before[is.ref.String()]
		worst := worstContainer(p, is, was)
		if worst.stability <= stabilityBefore(was, p.Settings.Before.CapturedAt) {
			continue
		}
		pod := worst.pod
		f := check.Finding{
			Severity: report.Blocker, Reason: "new-crash-loop", Object: &is.ref,
			Message:  is.ref.String() + " is crash-looping, and was not before",
			Evidence: worst.describe(p.Hop.Now),
			Remedy: report.Remedy{
				Text: "Read the log of the container's last run.",
				Commands: []string{words.Command("kubectl", "-n", pod.Namespace, "logs", "pod/"+pod.Name,
					"--container="+worst.container.Name, "--previous")},
			},
		}
		switch {
		case worst.stability == restarting:
			f.Severity = report.Warning
			f.Reason = "restarts"
			f.Message = fmt.Sprintf("%s has restarted %d times since the snapshot, and may do so again", is.ref, worst.restarts)
		case was == nil:
			f.Severity = report.Warning
			f.Message = is.ref.String() + " is new, and is crash-looping"
		}
		p.Report(f)
	}
}

// worstContainer takes the workload as it is, and as it was, which may be nil.
func worstContainer(p *check.Pass, w, was *workload) crasher {
	routine := routineRestarters(was)
	var worst crasher
	for _, pod := range w.pods {
		for _, container := range containersOf(pod) {
			restarts := restartsSince(p.Settings.Before, pod, container)
			own := stabilityOf(container, restarts, p.Hop.Now)
			if routine[container.Name] && endedCleanly(container) {
				own = min(own, restarting)
			}
			if own > worst.stability {
				worst = crasher{pod: pod, container: container, restarts: restarts, stability: own}
			}
		}
	}
	return worst
}

// routineRestarters names the containers that had often restarted, and last without a failure, as a CI runner does
// after each job. Clean exits alone excuse nothing, since a failed liveness probe causes them too.
func routineRestarters(w *workload) map[string]bool {
	if w == nil {
		return nil
	}
	names := map[string]bool{}
	for _, pod := range w.pods {
		for _, container := range containersOf(pod) {
			if container.RestartCount >= manyRestarts && endedCleanly(container) {
				names[container.Name] = true
			}
		}
	}
	return names
}

// endedCleanly tells whether the container's last run was a success, and the kubelet doesn't hold the next one back.
func endedCleanly(container corev1.ContainerStatus) bool {
	last := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
	return last != nil && last.ExitCode == 0 && last.Reason != "OOMKilled" && !backsOff(container)
}

func backsOff(container corev1.ContainerStatus) bool {
	waiting := container.State.Waiting
	return waiting != nil && waiting.Reason == "CrashLoopBackOff"
}

func containersOf(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func restartsSince(before *snapshot.Snapshot, pod *corev1.Pod, container corev1.ContainerStatus) int32 {
	earlier := views.Pods.Get(before, pod.Namespace, pod.Name)
	if earlier == nil || earlier.UID != pod.UID {
		return container.RestartCount
	}
	for _, was := range containersOf(earlier) {
		// The count starts again where a node has lost its containers' records.
		if was.Name == container.Name && was.RestartCount <= container.RestartCount {
			return container.RestartCount - was.RestartCount
		}
	}
	return container.RestartCount
}

// stabilityOf also knows a loop between two back-offs, when the container has just ended, has started, or is Ready.
func stabilityOf(container corev1.ContainerStatus, restarts int32, now time.Time) stability {
	state := container.State
	last := container.LastTerminationState.Terminated
	failed := last != nil && last.ExitCode != 0
	recent := now.Sub(lastRestart(container)) < stableAfter
	switch {
	case backsOff(container):
		return looping
	case container.Ready && state.Terminated != nil: // An init container that got through in the end.
		return stable
	case restarts >= severalRestarts && !container.Ready && failed, restarts >= manyRestarts && recent:
		return looping
	case restarts >= severalRestarts && recent, restarts >= manyRestarts:
		return restarting
	}
	return stable
}

// stabilityBefore has only each container's count over its whole life to go by, so it asks for signs that the
// restarts were still going on. The workload may be nil.
func stabilityBefore(w *workload, then time.Time) stability {
	if w == nil {
		return stable
	}
	worst := stable
	for _, pod := range w.pods {
		for _, container := range containersOf(pod) {
			own := stabilityOf(container, container.RestartCount, then)
			switch {
			case !container.Ready:
			case then.Sub(lastRestart(container)) > forgottenAfter:
				own = stable
			case lastRun(container) > stableAfter:
				own = min(own, restarting)
			}
			if endedCleanly(container) {
				own = min(own, restarting)
			}
			worst = max(worst, own)
		}
	}
	return worst
}

// lastRestart is the zero time where the status doesn't show it.
func lastRestart(container corev1.ContainerStatus) time.Time {
	running := container.State.Running
	last := container.LastTerminationState.Terminated
	switch {
	case running != nil && !running.StartedAt.IsZero():
		return running.StartedAt.Time
	case last != nil:
		return last.FinishedAt.Time
	}
	return time.Time{}
}

// lastRun is how long the container ran before its last restart, or 0 where the status doesn't show it.
func lastRun(container corev1.ContainerStatus) time.Duration {
	last := container.LastTerminationState.Terminated
	if last == nil || last.StartedAt.IsZero() {
		return 0
	}
	return last.FinishedAt.Sub(last.StartedAt.Time)
}

func (c crasher) describe(now time.Time) []string {
	text := fmt.Sprintf("container %s of %s on %s has restarted %s since the snapshot",
		c.container.Name, c.pod.Name, c.pod.Spec.NodeName, words.Count(c.restarts, "time"))
	last := c.container.LastTerminationState.Terminated
	if last != nil {
		text += fmt.Sprintf(", and last ended with status %d (%s)", last.ExitCode, last.Reason)
	}
	started := lastRestart(c.container)
	if !c.container.Ready || started.IsZero() {
		return []string{text}
	}
	return []string{text, "it is Ready now, and has run for " + words.Duration(max(now.Sub(started), 0))}
}
