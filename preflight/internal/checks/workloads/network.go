package workloads

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/eviction"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// describeNetwork raises the finding about a DaemonSet that is down, if that is a network plugin.
func describeNetwork(pass *check.Pass, f *check.Finding, w *standing, all []*standing) {
	// Some plugins are unready for as long as one peer is away, and work all the same.
	crashing := slices.DeleteFunc(slices.Clone(w.troubled), func(pod *corev1.Pod) bool { return sim.Trouble(pod) == "" })
	if !w.isNetworkPlugin() || len(crashing) == 0 {
		return
	}
	f.Reason = "network-down"
	f.Rank = 1
	f.Remedy.Text = "Mend the network plugin before any node is drained or restarted."

	broken := map[string]*corev1.Pod{}
	for _, pod := range crashing {
		broken[pod.Spec.NodeName] = pod
	}
	everywhere := w.ready == 0 && w.starting == 0 && len(crashing) == len(w.troubled) &&
		2*len(crashing) > len(views.Nodes.List(pass.Snapshot))
	cutOff := firstCutOff(pass, broken)
	if !everywhere && cutOff == nil {
		f.Message = fmt.Sprintf("the network plugin %s, so a pod that lands there may not start", f.Message)
		return
	}
	others := w.otherPlugins(all)
	if pod := startedWithout(pass, broken); pod != nil && (len(others) > 0 || w.isChained()) {
		f.Message = fmt.Sprintf("the network plugin %s, though pods seem to start without it", f.Message)
		f.Evidence = append(f.Evidence, words.Name(pod)+" was made after the plugin failed on its node, and is Ready")
		f.Remedy.Text = mendOrRemove
		return
	}
	if w.isNeededBeside(others) {
		describeOutage(f, w, everywhere, cutOff)
	} else {
		describePossibleOutage(f, others)
	}
	// The rehearsal takes new pods to start, so it can't vouch for the drains from here on.
	if cutOff != nil && pass.Selected(stalls.CatchAll) {
		stalls.Mark(pass, views.Nodes.Get(pass.Snapshot, "", cutOff.Spec.NodeName), report.Warning)
	}
}

const mendOrRemove = "Mend it before any node is drained. If it is a leftover, remove it, " +
	"and its file in /etc/cni/net.d."

func describeOutage(f *check.Finding, w *standing, everywhere bool, cutOff *corev1.Pod) {
	f.Severity = report.Blocker
	if everywhere {
		f.Message = fmt.Sprintf("the network plugin %s is down on every node, so no pod that the upgrade moves or restarts "+
			"can get its network", w.workload)
		return
	}
	f.Message = fmt.Sprintf("the network plugin %s is down on every node that pods such as %s may use, so they can't get "+
		"their network once the upgrade has moved or restarted them", w.workload, words.Name(cutOff))
	f.Evidence = append(f.Evidence, "each of the other nodes is not Ready, or is ruled out by a taint, the pod's "+
		"selectors or its operating system")
}

func describePossibleOutage(f *check.Finding, others []*standing) {
	f.PossibleStall = true
	f.Message = fmt.Sprintf("the network plugin %s, so the pods that the upgrade moves may not get their network",
		f.Message)
	if len(others) > 0 {
		f.Evidence = append(f.Evidence, others[0].workload.String()+" is a network plugin too, and runs")
	}
	f.Evidence = append(f.Evidence, "not certain: it depends on whether the nodes' CNI configuration needs the one "+
		"that is down, which the API doesn't show")
	f.Remedy.Text = mendOrRemove + " A new pod on one of those nodes shows whether pods start without it."
}

// startedWithout returns a pod that got its network while the plugin was down on its node, or nil. Broken has the
// plugin's failing pods, by node.
func startedWithout(pass *check.Pass, broken map[string]*corev1.Pod) *corev1.Pod {
	for _, pod := range views.Pods.List(pass.Snapshot) {
		plugin := broken[pod.Spec.NodeName]
		if plugin != nil && !pod.Spec.HostNetwork && views.PodReady(pod) &&
			pod.CreationTimestamp.After(sim.UnreadySince(plugin)) {
			return pod
		}
	}
	return nil
}

// firstCutOff returns a running pod that the upgrade stops, and that may use no Ready node without a failing
// plugin, or nil. It takes the earliest in the roll.
func firstCutOff(pass *check.Pass, broken map[string]*corev1.Pod) *corev1.Pod {
	if !views.Nodes.Complete(pass.Snapshot) {
		return nil
	}
	nodes := views.Nodes.List(pass.Snapshot)
	sound := slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool {
		return broken[node.Name] != nil || !views.NodeReady(node)
	})
	podsOn := map[string][]*corev1.Pod{}
	for _, pod := range views.Pods.List(pass.Snapshot) {
		owner := metav1.GetControllerOfNoCopy(pod)
		comesBack := owner != nil && owner.Kind != "Job" && !eviction.StaysOnNode(pod)
		if comesBack && broken[pod.Spec.NodeName] != nil && pod.Status.Phase == corev1.PodRunning && !pod.Spec.HostNetwork {
			podsOn[pod.Spec.NodeName] = append(podsOn[pod.Spec.NodeName], pod)
		}
	}
	for _, node := range pass.Hop.Nodes {
		for _, pod := range podsOn[node.Name] {
			if !mayMove(pod, node, sound, nodes) {
				return pod
			}
		}
	}
	return nil
}

// mayMove tells whether one of the sound nodes may take a pod from its home. A selector for that one node is passed
// over, since the node's own upgrade may well mend a fault that is only seen there.
func mayMove(pod *corev1.Pod, home *corev1.Node, sound, all []*corev1.Node) bool {
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	selected := func(node *corev1.Node) bool {
		matched, _ := affinity.Match(node) // A term that doesn't parse matches nothing.
		return matched && node != home
	}
	pinned := !slices.ContainsFunc(all, selected)
	return slices.ContainsFunc(sound, func(node *corev1.Node) bool {
		return isWindows(node) == isWindows(home) && views.RepellingTaint(node, pod.Spec.Tolerations) == nil &&
			(pinned || selected(node))
	})
}

func isWindows(node *corev1.Node) bool {
	return node.Labels[corev1.LabelOSStable] == string(corev1.Windows)
}
