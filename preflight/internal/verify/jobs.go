package verify

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var jobs = &check.Check{
	ID:      "verify-jobs",
	Summary: "No Job has failed since the snapshot",
	Cause:   "An eviction counts against a Job's backoffLimit, so a drain can fail it, and nothing runs it again.",
	Evidence: "Each Job's conditions, then and now. The Jobs of a CronJob whose last run had failed before are no " +
		"regression. Where a later run of the CronJob has succeeded, the failure is a warning.",
	Remedy: "Find out how far the Job got, and run it again.",
	Needs:  []*snapshot.View{views.Jobs.View},
	Run:    findFailedJobs,
}

func findFailedJobs(p *check.Pass) {
	// Jobs come and go, so an input without any is no sign of a gap.
	if !p.LeftOut(views.Jobs.View) && !inBoth(p, views.Jobs.View) {
		return
	}
	lastBefore := lastRuns(p.Settings.Before)
	lastNow := lastRuns(p.Snapshot)
	for _, job := range views.Jobs.List(p.Snapshot) {
		failure := ending(job, batchv1.JobFailed)
		was := views.Jobs.Get(p.Settings.Before, job.Namespace, job.Name)
		if failure == nil || was != nil && was.UID == job.UID && ending(was, batchv1.JobFailed) != nil {
			continue
		}
		last := lastBefore[scheduleOf(job)]
		if last != nil && ending(last, batchv1.JobFailed) != nil {
			continue
		}
		// An earlier file without Jobs doesn't make an old failure new.
		failed := failure.LastTransitionTime.Time
		if was == nil && !failed.IsZero() && failed.Before(p.Settings.Before.CapturedAt) {
			continue
		}
		f := check.Finding{
			Severity: report.Blocker, Reason: "failed", Object: views.Jobs.Ref(job),
			Message:  "Job " + words.Name(job) + " has failed since the snapshot",
			Evidence: []string{words.Clip(failure.Reason + ": " + failure.Message)},
			Remedy: report.Remedy{
				Text:     "Find out how far it got, and run it again.",
				Commands: []string{describe(views.Jobs.Ref(job))},
			},
		}
		if was != nil {
			f.Evidence = append(f.Evidence, "it was running before")
		}
		newest := lastNow[scheduleOf(job)]
		if newest != nil && ending(newest, batchv1.JobComplete) != nil {
			f.Severity = report.Warning
			f.Evidence = append(f.Evidence, "a later run, "+newest.Name+", has succeeded")
		}
		p.Report(f)
	}
}

// scheduleOf names the Job's CronJob, or is "".
func scheduleOf(job *batchv1.Job) string {
	owner := controllerOf(job)
	if owner != nil && owner.Kind == "CronJob" {
		return owner.String()
	}
	return ""
}

// lastRuns gives each CronJob's newest Job that has ended.
func lastRuns(s *snapshot.Snapshot) map[string]*batchv1.Job {
	last := map[string]*batchv1.Job{}
	for _, job := range views.Jobs.List(s) {
		schedule := scheduleOf(job)
		if schedule == "" || ending(job, batchv1.JobFailed) == nil && ending(job, batchv1.JobComplete) == nil {
			continue
		}
		other := last[schedule]
		if other == nil || other.CreationTimestamp.Before(&job.CreationTimestamp) {
			last[schedule] = job
		}
	}
	return last
}

func ending(job *batchv1.Job, how batchv1.JobConditionType) *batchv1.JobCondition {
	for _, condition := range job.Status.Conditions {
		if condition.Type == how && condition.Status == corev1.ConditionTrue {
			return &condition
		}
	}
	return nil
}
