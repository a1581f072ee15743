package workloads

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var replacement = &check.Check{
	ID:      replacementID,
	Summary: "Every pod that the upgrade takes away comes back as it is",
	Cause: "An evicted pod is not moved. Its controller makes a new one from today's template, and today's admission " +
		"judges it. A pod that has run for months says nothing about a policy, a limit or a class that has changed since.",
	Evidence: "Each template with what webhooks added to its running pods, against Pod Security on the target version, " +
		"ValidatingAdmissionPolicies, LimitRanges, quotas, and the accounts, classes and claims that it names. " +
		"What a controller reports of its own refusals is believed. A pod that no node could take, even an empty one, " +
		"is a blocker too.",
	Remedy: "Mend the template or what refuses it, then delete one pod to see that it comes back.",
	Needs:  nodesAndPods,
	Uses:   rehearsalViews(),
	Run:    judgeReplacements,
}

func judgeReplacements(pass *check.Pass) {
	var byWorkload grouped[sim.Replacement]
	for r := range stalls.Get(pass).Replacements() {
		byWorkload.add(*r.Workload, r)
	}
	stranded := findStranded(pass)
	var open undecidedPolicies
	var unguarded []string
	for workload, all := range byWorkload.all {
		open.add(workload, all)
		if reportRefusal(pass, workload, all) {
			continue
		}
		reportQuota(pass, workload, all, stranded[*workload])
		if stranded[*workload] {
			reportNoNode(pass, workload, all)
		}
		reportTemplate(pass, workload, all)
		reportDoomedVolume(pass, workload, all)
		reportSharedVolume(pass, workload, all)
		if nodes := unguardedNodes(all); len(nodes) > 1 && !views.OfPlatform(workload.Namespace) {
			unguarded = append(unguarded, fmt.Sprintf("%s, on %s", workload, words.List(nodes)))
		}
	}
	open.report(pass)
	reportUnguarded(pass, unguarded)
}

// find returns the first replacement that meets a condition, or nil.
func find(all []sim.Replacement, meets func(sim.Replacement) bool) *sim.Replacement {
	if i := slices.IndexFunc(all, meets); i >= 0 {
		return &all[i]
	}
	return nil
}

func reportRefusal(pass *check.Pass, workload *report.Object, all []sim.Replacement) bool {
	var refusal *admission.Refusal
	for _, r := range all {
		refusal = admission.Surest(refusal, r.Refusal)
	}
	if refusal == nil {
		return false
	}
	r := find(all, func(r sim.Replacement) bool { return r.Refusal == refusal })
	told := stalls.DescribeRefusal(refusal)
	f := check.Finding{
		Severity: report.Blocker, Reason: told.Reason, Object: workload, Remedy: told.Remedy,
		Evidence: append([]string{takenAway(pass, r)}, told.Details...),
	}
	will := "won't"
	if told.Doubt != "" {
		f.Severity = report.Warning
		f.Evidence = append(f.Evidence, "not certain: it depends on "+told.Doubt)
		will = "may not"
	}
	if r.Job {
		f.Severity = report.Warning // It may well end before its node's turn.
	}
	f.Message = fmt.Sprintf("a new pod of %s %s come up, because %s", workload, will, told.Fault)
	f.Remedy.Text += stalls.RevertWarning(pass.Snapshot, *workload)
	pass.Report(f)
	return true
}

func takenAway(pass *check.Pass, r *sim.Replacement) string {
	if r.DaemonSet {
		return fmt.Sprintf("%s goes with %s, and each new node needs a new pod",
			words.Name(r.Pod), pass.Hop.NodeTitle(r.Node))
	}
	return fmt.Sprintf("the upgrade evicts %s from %s", words.Name(r.Pod), pass.Hop.NodeTitle(r.Node))
}

func reportTemplate(pass *check.Pass, workload *report.Object, all []sim.Replacement) {
	if r := find(all, func(r sim.Replacement) bool { return r.Witness != nil }); r != nil {
		pass.Report(check.Finding{
			Severity: report.Warning, Reason: "template-fails", Object: workload,
			Message: fmt.Sprintf("a new pod of %s may not start, because the last one that was made %s",
				workload, stalls.DescribeSymptom(sim.Symptom(r.Witness))),
			Evidence: []string{
				takenAway(pass, r),
				"that pod is Ready, but its replacement comes from the same template as " + words.Name(r.Witness),
			},
			Remedy: report.Remedy{
				Text:     "Find out why that pod fails, and mend it or roll the template back before the upgrade.",
				Commands: []string{words.Command("kubectl", "-n", r.Witness.Namespace, "describe", "pod/"+r.Witness.Name)},
			},
			Causes: []check.Cause{{Check: healthID, Object: workload}},
		})
		return
	}
	if r := find(all, func(r sim.Replacement) bool { return r.Untried != nil }); r != nil {
		pass.Report(check.Finding{
			Severity: report.Warning, Reason: "template-never-run", Object: workload,
			Message:  fmt.Sprintf("%s has a template that no pod has run, so the upgrade is what deploys it", workload),
			Evidence: append([]string{takenAway(pass, r)}, changedImages(r.Pod, r.Untried)...),
			Remedy: report.Remedy{Text: "Roll the change out before the upgrade, where you can watch it, " +
				"or put the template back to what runs."},
		})
	}
}

func changedImages(pod *corev1.Pod, template *corev1.PodTemplateSpec) []string {
	var lines []string
	running := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	for _, next := range slices.Concat(template.Spec.InitContainers, template.Spec.Containers) {
		i := slices.IndexFunc(running, func(c corev1.Container) bool { return c.Name == next.Name })
		switch {
		case i < 0:
			lines = append(lines, fmt.Sprintf("the template adds container %s, with %s", next.Name, next.Image))
		case running[i].Image != next.Image:
			lines = append(lines,
				fmt.Sprintf("container %s runs %s, and the template has %s", next.Name, running[i].Image, next.Image))
		}
	}
	if lines == nil {
		return []string{"the images are the same, so something else in the template has changed"}
	}
	return words.ClipLines(lines)
}

func reportDoomedVolume(pass *check.Pass, workload *report.Object, all []sim.Replacement) {
	r := find(all, func(r sim.Replacement) bool { return r.Doomed != nil })
	if r == nil {
		return
	}
	pass.Report(check.Finding{
		Severity: report.Warning, Reason: "volume-deleted", Object: workload,
		Message: fmt.Sprintf("a new pod of %s may not start, because its volume %s is being deleted",
			workload, r.Doomed.Name),
		Evidence: []string{
			takenAway(pass, r),
			"the volume stays as long as its claim does, but a CSI driver's attacher refuses to attach it again",
		},
		Remedy: report.Remedy{Text: "A deletion can't be taken back. Set the volume's reclaim policy to Retain first, " +
			"then make a new PersistentVolume and claim for the same disk."},
	})
}

func reportSharedVolume(pass *check.Pass, workload *report.Object, all []sim.Replacement) {
	r := find(all, func(r sim.Replacement) bool { return r.Shared != nil && !r.Job && !keptTogether(r.Pod) })
	if r == nil {
		return
	}
	pass.Report(check.Finding{
		Severity: report.Warning, Reason: "shared-volume", Object: workload,
		Message: fmt.Sprintf("%s shares the ReadWriteOnce volume %s between pods, which start only if they land on one node",
			workload, r.Shared.Name),
		Evidence: []string{
			takenAway(pass, r),
			"the scheduler doesn't know that the volume can be attached to only one node at a time",
		},
		Remedy: report.Remedy{Text: "Give each pod a volume of its own, share a ReadWriteMany one, " +
			"or keep the pods together with a required pod affinity."},
	})
}

// keptTogether tells whether a pod must run on the same node as some others.
func keptTogether(pod *corev1.Pod) bool {
	affinity := pod.Spec.Affinity
	return affinity != nil && affinity.PodAffinity != nil &&
		slices.ContainsFunc(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
			func(term corev1.PodAffinityTerm) bool { return term.TopologyKey == corev1.LabelHostname })
}

// unguardedNodes returns the nodes of a workload's pods, if no drain waits for any of them.
func unguardedNodes(all []sim.Replacement) []string {
	var nodes []string
	for _, r := range all {
		if r.Guarded || r.Job || r.DaemonSet {
			return nil
		}
		nodes = append(nodes, r.Node.Name)
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

func reportUnguarded(pass *check.Pass, lines []string) {
	if len(lines) == 0 || !views.Budgets.Complete(pass.Snapshot) {
		return
	}
	pass.Report(check.Finding{
		Severity: report.Info, Reason: "no-budget", Evidence: words.ClipLines(lines),
		Message: fmt.Sprintf("%s several replicas and no budget, so nothing makes the next drain wait "+
			"until a new pod is Ready",
			words.Count(len(lines), "workload")+words.Pick(len(lines), " has", " have")),
		Remedy: report.Remedy{Text: "Give each one that must stay up a PodDisruptionBudget with maxUnavailable 1."},
	})
}
