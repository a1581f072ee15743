package workloads

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var dataLoss = &check.Check{
	ID:      "data-loss",
	Summary: "The upgrade deletes no data, and fails no Job",
	Cause: "A local volume goes with its node when that is replaced. An emptyDir goes with its pod. " +
		"A hostPath stays behind when its pod moves to another node. " +
		"A Job counts an eviction as a failure, and one with no retry left fails for good.",
	Evidence: "The node affinity of each bound volume, against what the upgrade does to that node; and the volumes, " +
		"claims and Jobs of the pods that it evicts.",
	Remedy: "Move or back up the data first, or upgrade those nodes in place. Let the Jobs finish.",
	Needs:  nodesAndPods,
	Uses:   rehearsalViews(),
	Run: func(pass *check.Pass) {
		reportLocalVolumes(pass)
		var byWorkload grouped[sim.Eviction]
		for e := range stalls.Get(pass).Evictions() {
			if e.Pod.Status.Phase == corev1.PodRunning {
				byWorkload.add(*e.Workload, e)
			}
		}
		uprooted := map[report.Object]bool{}
		for _, workload := range stalls.Get(pass).Uprooted {
			uprooted[workload] = true
		}
		for workload, evictions := range byWorkload.all {
			reportJob(pass, workload, evictions)
			reportDeletedClaims(pass, workload, evictions)
			reportUnclaimedData(pass, workload, evictions, uprooted[*workload])
		}
	},
}

func reportJob(pass *check.Pass, workload *report.Object, evictions []sim.Eviction) {
	first := evictions[0]
	job := views.Jobs.Get(pass.Snapshot, workload.Namespace, workload.Name)
	if !first.Job || job == nil || !sim.EvictionsFail(job, int32(len(evictions))) {
		return
	}
	why := fmt.Sprintf("it has backoffLimit %d, and %s so far",
		ptr.Deref(job.Spec.BackoffLimit, sim.DefaultBackoffLimit), words.Count(job.Status.Failed, "failed pod"))
	switch {
	case job.Spec.PodFailurePolicy != nil:
		why = "its podFailurePolicy doesn't ignore a disruption"
	case job.Spec.BackoffLimitPerIndex != nil:
		why = fmt.Sprintf("it has backoffLimitPerIndex %d", *job.Spec.BackoffLimitPerIndex)
	}
	pass.Report(check.Finding{
		Severity: report.Warning, Reason: "job-fails", Object: workload,
		Message: fmt.Sprintf("%s will fail for good if it still runs when %s is drained",
			workload, pass.Hop.NodeTitle(first.Node)),
		Evidence: []string{
			fmt.Sprintf("the upgrade evicts %s, and each counts as a failure", words.Count(len(evictions), "running pod")),
			why,
		},
		Remedy: report.Remedy{
			Text: "Let it finish first. For later runs, add a podFailurePolicy that ignores DisruptionTarget.",
		},
	})
}

// reportDeletedClaims finds the claims that only their running pods still keep.
func reportDeletedClaims(pass *check.Pass, workload *report.Object, evictions []sim.Eviction) {
	var lines, commands []string
	for _, e := range evictions {
		for _, name := range claimsOf(e.Pod) {
			claim := views.Claims.Get(pass.Snapshot, e.Pod.Namespace, name)
			if claim == nil || claim.DeletionTimestamp == nil {
				continue
			}
			volume := views.Volumes.Get(pass.Snapshot, "", claim.Spec.VolumeName)
			line := fmt.Sprintf("claim %s was deleted %s ago", name, words.Age(pass.Hop.Now.Sub(claim.DeletionTimestamp.Time)))
			if volume != nil && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
				line += ", and its volume has the reclaim policy Delete"
				commands = append(commands, words.Command("kubectl", "patch", "pv/"+volume.Name, "--type=merge",
					"-p", `{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`))
			}
			lines = append(lines, line)
		}
	}
	if lines == nil {
		return
	}
	slices.Sort(lines)
	slices.Sort(commands)
	pass.Report(check.Finding{
		Severity: report.Warning, Reason: "claim-deleted", Object: workload,
		Message: fmt.Sprintf("%s uses a claim that is being deleted, and loses that volume when its pods are evicted",
			workload),
		Evidence: words.ClipLines(slices.Compact(lines)),
		Remedy: report.Remedy{
			Text:     "If the data matters, back it up or have the volume retained before the drain.",
			Commands: slices.Compact(commands),
		},
	})
}

func claimsOf(pod *corev1.Pod) []string {
	var names []string
	for i := range pod.Spec.Volumes {
		if claim := pod.Spec.Volumes[i].PersistentVolumeClaim; claim != nil {
			names = append(names, claim.ClaimName)
		}
	}
	return names
}
