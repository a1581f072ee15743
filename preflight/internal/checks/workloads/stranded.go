package workloads

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// findStranded returns the workloads that the roll leaves short of pods. One whose budget stops the roll first is not
// among them, since that stall has a finding of its own.
func findStranded(pass *check.Pass) map[report.Object]bool {
	stranded := map[report.Object]bool{}
	for _, d := range stalls.Get(pass).Downtime {
		if d.Harm == sim.Stranded {
			stranded[d.Workload] = true
		}
	}
	return stranded
}

func reportQuota(pass *check.Pass, workload *report.Object, all []sim.Replacement, stranded bool) {
	r := cmp.Or(
		find(all, func(r sim.Replacement) bool { return r.Hopeless }),
		find(all, func(r sim.Replacement) bool { return r.Quota != nil }),
	)
	if r == nil {
		return
	}
	quota := views.Quotas.Ref(r.Quota.Quota)
	f := check.Finding{
		Severity: report.Warning, Reason: "over-quota", Object: workload,
		Message:  fmt.Sprintf("%s may not get all its pods back, because %s has no room for a new one", workload, quota),
		Evidence: []string{takenAway(pass, r), "without that pod, " + stalls.DescribeQuota(r.Quota)},
		Remedy:   report.Remedy{Text: "Raise the quota, or lower what the namespace uses."},
	}
	if r.Hopeless && stranded {
		f.Severity = report.Blocker
		f.Message = fmt.Sprintf("a new pod of %s won't come up, because %s has no room for it", workload, quota)
	}
	pass.Report(f)
}

// reportNoNode finds a new pod that no node would take even if it were empty. Taints and other pods come and go, so
// a pod that only they keep out is left to workload-downtime.
func reportNoNode(pass *check.Pass, workload *report.Object, all []sim.Replacement) {
	r := &all[0]
	if !r.Bounded || !views.Nodes.Complete(pass.Snapshot) {
		return
	}
	pod := &corev1.Pod{Spec: *r.Spec}
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	selected := slices.DeleteFunc(slices.Clone(views.Nodes.List(pass.Snapshot)), func(node *corev1.Node) bool {
		matched, _ := affinity.Match(node) // A term that doesn't parse matches nothing.
		return !matched
	})
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	if slices.ContainsFunc(selected, func(node *corev1.Node) bool { return largeEnough(node, requests) }) {
		return
	}
	fault := "its node selector or node affinity matches no node"
	remedy := "Give some nodes the labels that it asks for, or change the template."
	if len(selected) > 0 {
		fault = fmt.Sprintf("no node that it may use is large enough for %s CPU and %s of memory",
			requests.Cpu(), requests.Memory())
		remedy = "Lower its requests, or add a larger node."
	}
	pass.Report(check.Finding{
		Severity: report.Blocker, Reason: "no-node", Object: workload,
		Message:  fmt.Sprintf("a new pod of %s won't come up, because %s", workload, fault),
		Evidence: []string{takenAway(pass, r)},
		Remedy:   report.Remedy{Text: remedy + stalls.RevertWarning(pass.Snapshot, *workload)},
	})
}

// largeEnough takes a node that states no amount for one whose status was cut from the dump.
func largeEnough(node *corev1.Node, requests corev1.ResourceList) bool {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		offered, stated := node.Status.Allocatable[name]
		if stated && offered.Cmp(requests[name]) < 0 {
			return false
		}
	}
	return true
}
