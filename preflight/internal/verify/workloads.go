package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var workloads = &check.Check{
	ID:      "verify-workloads",
	Summary: "No workload or DaemonSet has fewer Ready pods than before",
	Cause:   "Every node can reach the target while a workload whose pods were evicted never comes back.",
	Evidence: "Each workload's Ready pods, then and now, against the number that it asks for now. One that was " +
		"scaled down or deleted, or that was as short before, is no regression. A DaemonSet is measured by the nodes " +
		"that lack its pod.",
	Remedy: "Find out from the workload's events why its pods are refused, Pending or not Ready.",
	Needs:  []*snapshot.View{views.Nodes.View, views.Pods.View},
	Uses:   controllerViews,
	Run:    compareWorkloads,
}

func compareWorkloads(p *check.Pass) {
	if !inBoth(p, views.Pods.View) {
		return
	}
	// DaemonSets are left out, since the first release's roles and snapshots lack them.
	inBoth(p, views.Deployments.View, views.ReplicaSets.View, views.StatefulSets.View)
	all := counts.Get(p)
	for _, was := range all.before.sorted() {
		is := all.now[was.ref.String()]
		switch {
		case was.ready() == 0:
		case is == nil:
			reportGone(p, was)
		case was.ref.Kind == "DaemonSet":
			compareDaemons(p, was, is)
		case is.ready() < min(was.ready(), is.wanted):
			reportShort(p, was, is)
		case !is.declared && is.ready() < was.ready():
			p.Report(check.Finding{
				Severity: report.Warning, Reason: "fewer-pods", Object: &is.ref,
				Message:  fmt.Sprintf("%s has %s, and had %d", is.ref, words.Count(is.ready(), "Ready pod"), was.ready()),
				Evidence: []string{"its own object was not read, so it may have been scaled down"},
				Remedy:   report.Remedy{Text: "Make sure that this was meant."},
			})
		}
	}
	for _, is := range all.now.sorted() {
		if all.before[is.ref.String()] == nil && is.refusal != "" && is.ready() < is.wanted {
			p.Report(check.Finding{
				Severity: report.Warning, Reason: "new-and-refused", Object: &is.ref,
				Message:  is.ref.String() + " is new, and the API server refuses its pods",
				Evidence: explainShortage(is),
				Remedy:   report.Remedy{Text: mendRefusal, Commands: []string{describe(&is.ref)}},
			})
		}
	}
	reportUncompared(p, all)
}

// reportUncompared is for an earlier dump of only some namespaces. A workload of another one that is short of pods now
// may have been whole then.
func reportUncompared(p *check.Pass, all censuses) {
	before := p.Settings.Before
	if before.Live {
		return
	}
	seen := map[string]bool{}
	for _, was := range all.before {
		seen[was.ref.Namespace] = true
	}
	var names []string
	for _, is := range all.now.sorted() {
		if !seen[is.ref.Namespace] && is.ready() < is.wanted && is.object != nil && predates(is.object, before) {
			names = append(names, is.ref.String())
		}
	}
	if len(names) > 0 {
		p.Unknown("the earlier snapshot has no workload in the namespace of %s, which %s short of pods now",
			words.List(names), words.Pick(len(names), "is", "are"))
	}
}

const mendRefusal = "Mend what refuses its pods; the controller then makes them by itself."

func reportShort(p *check.Pass, was, is *workload) {
	f := check.Finding{
		Severity: report.Blocker, Reason: "fewer-ready", Object: &is.ref,
		Message: fmt.Sprintf("%s has %d of %s Ready, and had %d of %d",
			is.ref, is.ready(), words.Count(is.wanted, "pod"), was.ready(), was.wanted),
		Evidence: explainShortage(is),
		Remedy: report.Remedy{
			Text:     "Find out from its events why the pods are refused, Pending or not Ready.",
			Commands: []string{describe(&is.ref)},
		},
		Causes: []check.Cause{{Check: crashLoops.ID, Object: &is.ref}},
	}
	if is.refusal != "" {
		f.Remedy.Text = mendRefusal
	}
	if is.ready() == 0 {
		f.Rank = 1
	}
	for _, pod := range is.pods {
		if !views.PodReady(pod) {
			f.Causes = append(f.Causes, podCauses(p.Snapshot, pod)...)
		}
	}
	p.Report(f)
}

// podCauses are the findings that would explain why a pod is not Ready.
func podCauses(s *snapshot.Snapshot, pod *corev1.Pod) []check.Cause {
	node := &report.Object{Kind: "Node", Name: pod.Spec.NodeName}
	causes := []check.Cause{
		{Check: nodes.ID, Reason: "not-ready", Object: node},
		{Check: nodes.ID, Reason: "network-unavailable", Object: node},
	}
	for _, name := range claimsOf(pod) {
		claim := &report.Object{Kind: views.Claims.Kind, Namespace: pod.Namespace, Name: name}
		causes = append(causes, check.Cause{Check: volumes.ID, Object: claim})
		causes = append(causes, faultedVolume(s, claim)...)
	}
	return causes
}

func explainShortage(w *workload) []string {
	var causes words.Causes
	for _, pod := range w.pods {
		causes.Add(pod.Name, whyUnready(pod))
	}
	lines := causes.Lines()
	if absent := w.wanted - len(w.pods); absent > 0 {
		lines = append(lines, words.Count(absent, "pod")+words.Pick(absent, " doesn't", " don't")+" exist")
	}
	if w.refusal != "" {
		lines = append(lines, "its controller reports: "+w.refusal)
	}
	if len(lines) == 0 {
		return []string{"its controller counts fewer Ready pods than there seem to be"}
	}
	return lines
}

// whyUnready is "" for a Ready pod.
func whyUnready(pod *corev1.Pod) string {
	if views.PodReady(pod) {
		return ""
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return "not scheduled: " + words.Clip(cmp.Or(condition.Message, condition.Reason))
		}
	}
	for _, status := range containersOf(pod) {
		if waiting := status.State.Waiting; waiting != nil {
			return "container " + status.Name + " is in " + waiting.Reason
		}
	}
	return cmp.Or(string(pod.Status.Phase), "created") + ", and not Ready"
}

// compareDaemons allows for nodes that have come and gone.
func compareDaemons(p *check.Pass, was, is *workload) {
	if is.wanted-is.ready() > was.wanted-was.ready() {
		reportShort(p, was, is)
		return
	}
	nodesLost := len(views.Nodes.List(p.Settings.Before)) - len(views.Nodes.List(p.Snapshot))
	if was.wanted-is.wanted <= max(nodesLost, 0) || !samePlacement(was, is) {
		return
	}
	f := check.Finding{
		Severity: report.Warning, Reason: "fewer-nodes", Object: &is.ref,
		Message:  fmt.Sprintf("%s is meant for %s, and was meant for %d", is.ref, words.Count(is.wanted, "node"), was.wanted),
		Evidence: []string{"it asks for the same nodes as before, so their labels or taints have changed"},
		Remedy: report.Remedy{
			Text:     "Compare its selector and tolerations with the upgraded nodes' labels and taints.",
			Commands: []string{describe(&is.ref)},
		},
	}
	if is.wanted == 0 {
		f.Severity = report.Blocker
	}
	p.Report(f)
}

func samePlacement(was, is *workload) bool {
	if was.daemon == nil || is.daemon == nil {
		return false
	}
	then := &was.daemon.Spec.Template.Spec
	now := &is.daemon.Spec.Template.Spec
	return equality.Semantic.DeepEqual(
		[]any{then.NodeSelector, then.Affinity, then.Tolerations},
		[]any{now.NodeSelector, now.Affinity, now.Tolerations})
}

// reportGone is for a workload that has neither an object nor a pod now.
func reportGone(p *check.Pass, was *workload) {
	f := check.Finding{
		Severity: report.Info, Reason: "deleted", Object: &was.ref, Message: was.ref.String() + " has been deleted",
		Evidence: []string{"it had " + words.Count(was.ready(), "Ready pod")},
		Remedy:   report.Remedy{Text: "Create it again, unless that was meant."},
	}
	pod := was.pods[0]
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	static = static || controllerOf(pod) != nil && controllerOf(pod).Kind == "Node"
	ownView := slices.IndexFunc(controllerViews, func(view *snapshot.View) bool { return view.Kind == was.ref.Kind })
	switch {
	case static && views.Nodes.Get(p.Snapshot, "", pod.Spec.NodeName) == nil:
		return // It went with its node.
	case static:
		f.Severity = report.Blocker
		f.Reason = "static-pod-gone"
		f.Message = "The static pod " + words.Name(pod) + " no longer runs on " + pod.Spec.NodeName
		f.Remedy.Text = "Read the kubelet's log on that node, and look at the pod's manifest there."
	case was.ref.Kind == "Pod":
		f.Severity = report.Warning
		f.Reason = "bare-pod-gone"
		f.Message = was.ref.String() + " is gone or has ended, and no controller brings it back"
	case ownView < 0 || !controllerViews[ownView].CompleteIn(p.Snapshot, was.ref.Namespace):
		f.Severity = report.Warning
		f.Reason = "no-pods"
		f.Message = was.ref.String() + " has no pods any more"
		f.Evidence = append(f.Evidence, "its own object was not read, so it may have been stopped or deleted")
		f.Remedy.Text = "Make sure that this was meant."
	}
	p.Report(f)
}

func describe(object *report.Object) string {
	args := []string{"kubectl"}
	if object.Namespace != "" {
		args = append(args, "-n", object.Namespace)
	}
	kind := strings.ToLower(object.Kind)
	if group, _, found := strings.Cut(object.APIVersion, "/"); found && strings.Contains(group, ".") {
		kind += "." + group
	}
	return words.Command(append(args, "describe", kind+"/"+object.Name)...)
}
