package sim

import (
	"math"
	"regexp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// endJobsFor lets the Jobs finish, if that could clear the obstacle, and tells whether it did.
func (p *play) endJobsFor(a *attempt) bool {
	if p.jobsEnded || !p.Part.HasJobs() || !p.waitsForJobs(a) || !p.optimistic() {
		return false
	}
	p.jobsEnded = true
	p.finishedOn = map[*placement.Node][]*pod{}
	for _, q := range p.Part.jobs {
		switch {
		case q.phase == pending && len(q.budgets) == 0:
			// A queue of Jobs runs dry in the end, or waits for room that nothing else could use.
			p.set(q, state{variant: q.variant, phase: lost})
		case q.phase == finished && p.isCleanedUp(q):
			p.set(q, state{variant: q.variant, phase: lost})
		case q.phase != running:
		case p.alwaysHasPod(q.owner.job):
			// Wherever this pod is deleted, the pod of a later run has taken its place.
			p.set(q, state{variant: q.variant, phase: finished})
		case p.isCleanedUp(q), p.isDraining(q.node):
			p.set(q, state{variant: q.variant, phase: lost})
		default:
			// Its pod stays, and so goes on breaking a budget that needs a scale.
			p.set(q, state{variant: q.variant, node: q.node, phase: finished})
			p.finishedOn[q.node] = append(p.finishedOn[q.node], q)
		}
	}
	p.pending = slices.DeleteFunc(p.pending, func(q *pod) bool { return q.phase != pending })
	return true
}

// endsBySelf tells whether a pod is a Job's, and may be out of the way without any drain.
func (w *World) endsBySelf(q *pod) bool {
	if q.owner.kind != job {
		return false
	}
	return q.phase == running || q.phase == pending ||
		q.phase == finished && len(q.budgets)+len(q.charges) > 0 && w.isCleanedUp(q)
}

// isCleanedUp tells whether a time to live deletes a Job's pod within a day of its end, or of now, and leaves no
// other in its place. Nobody waits longer for a drain.
func (w *World) isCleanedUp(q *pod) bool {
	run := q.owner.job
	if run == nil || run.Spec.TTLSecondsAfterFinished == nil || w.alwaysHasPod(run) {
		return false
	}
	left := time.Duration(*run.Spec.TTLSecondsAfterFinished) * time.Second
	for _, c := range run.Status.Conditions {
		if c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) {
			left -= w.since(c.LastTransitionTime.Time)
		}
	}
	return left <= 24*time.Hour
}

// alwaysHasPod tells whether a Job, which may be nil, is one run of a CronJob that runs several times an hour and keeps
// the pods of its last runs.
func (w *World) alwaysHasPod(run *batchv1.Job) bool {
	const hour = 60 * 60
	if run == nil || ptr.Deref(run.Spec.TTLSecondsAfterFinished, hour) < hour {
		return false
	}
	parent := metav1.GetControllerOfNoCopy(run)
	if parent == nil || parent.Kind != "CronJob" {
		return false
	}
	cron := views.CronJobs.Get(w.snapshot, run.Namespace, parent.Name)
	if cron == nil || ptr.Deref(cron.Spec.Suspend, false) || ptr.Deref(cron.Spec.SuccessfulJobsHistoryLimit, 1) == 0 {
		return false
	}
	return severalAnHour.MatchString(cron.Spec.Schedule)
}

var severalAnHour = regexp.MustCompile(`^\S*[*/,-]\S*( +\*){4}$|^@every \d+[ms]$`)

// DefaultBackoffLimit is how many of its pods may fail before a Job does.
const DefaultBackoffLimit = 6

// EvictionsFail tells whether a Job fails when so many of its pods are evicted.
func EvictionsFail(run *batchv1.Job, evictions int32) bool {
	switch onEviction(run.Spec.PodFailurePolicy) {
	case batchv1.PodFailurePolicyActionIgnore:
		return false
	case batchv1.PodFailurePolicyActionFailJob, batchv1.PodFailurePolicyActionFailIndex:
		return true
	}
	limit := int32(DefaultBackoffLimit)
	if perIndex := run.Spec.BackoffLimitPerIndex; perIndex != nil {
		if *perIndex == 0 {
			return true
		}
		limit = math.MaxInt32
	}
	return run.Status.Failed+evictions > ptr.Deref(run.Spec.BackoffLimit, limit)
}

// onEviction returns the action of the first rule that matches an evicted pod. Its container ends by SIGTERM or by
// SIGKILL, so a rule on exit codes must hold for both.
func onEviction(policy *batchv1.PodFailurePolicy) batchv1.PodFailurePolicyAction {
	if policy == nil {
		return batchv1.PodFailurePolicyActionCount
	}
	const sigkill, sigterm = 137, 143
	disrupted := func(c batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
		return c.Type == corev1.DisruptionTarget && c.Status != corev1.ConditionFalse
	}
	for _, rule := range policy.Rules {
		if slices.ContainsFunc(rule.OnPodConditions, disrupted) {
			return rule.Action
		}
		if codes := rule.OnExitCodes; codes != nil {
			listed := codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn
			if slices.Contains(codes.Values, sigkill) == listed && slices.Contains(codes.Values, sigterm) == listed {
				return rule.Action
			}
		}
	}
	return batchv1.PodFailurePolicyActionCount
}

func (p *play) isDraining(node *placement.Node) bool {
	return node != nil && node.Cordoned && slices.ContainsFunc(p.window, func(t *turn) bool { return t.node == node })
}

// waitsForJobs tells whether a Job's pod is part of the obstacle, or may hold the room that a replacement lacks.
func (p *play) waitsForJobs(a *attempt) bool {
	switch a.obstacle.(type) {
	case budgetRule:
		return slices.ContainsFunc(a.pod.budgets[0].pods, func(q *pod) bool {
			return p.endsBySelf(q) || q.phase == pending || q.phase == owed
		})
	case overlapRule, emptyDirRule:
		return a.pod.owner.kind == job
	case operatorRule:
		refusal := a.answer.Hold.Refusal
		return refusal != nil && !refusal.ByTarget
	}
	return false
}

// finishedPods returns the pods that have ended on a node, and are still in the API.
func (p *play) finishedPods(node *placement.Node) []*pod {
	pods := slices.Concat(p.finished[node], p.finishedOn[node])
	return slices.DeleteFunc(pods, func(q *pod) bool { return q.phase != finished })
}
