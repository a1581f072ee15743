package workloads

import (
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/eviction"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// networkPlugins names the DaemonSets of well-known network plugins.
var networkPlugins = []string{
	"anetd", "antrea-agent", "aws-node", "azure-cns", "calico-node", "canal", "cilium", "kindnet", "kube-flannel",
	"kube-flannel-ds", "kube-ovn-cni", "kube-router", "ovnkube-node", "rke2-canal", "sdn", "weave-net",
}

// isNetworkPlugin also knows any other by what it needs: the host's network, and the folder of CNI configurations.
func (w *standing) isNetworkPlugin() bool {
	if w.workload.Kind != "DaemonSet" || w.sample == nil {
		return false
	}
	installs := slices.ContainsFunc(w.sample.Spec.Volumes, func(v corev1.Volume) bool {
		return v.HostPath != nil && path.Clean(v.HostPath.Path) == "/etc/cni/net.d"
	})
	return slices.Contains(networkPlugins, w.workload.Name) || installs && w.sample.Spec.HostNetwork
}

// describeNetwork raises the finding about a DaemonSet that is down, if that is the network plugin.
func describeNetwork(pass *check.Pass, f *check.Finding, w *standing, all []*standing) {
	// Some plugins are unready for as long as one peer is away, and work all the same.
	crashing := slices.DeleteFunc(slices.Clone(w.troubled), func(pod *corev1.Pod) bool { return sim.Trouble(pod) == "" })
	if !w.isNetworkPlugin() || len(crashing) == 0 {
		return
	}
	f.Reason = "network-down"
	f.Rank = 1
	f.Remedy.Text = "Mend the network plugin before any node is drained or restarted."

	everywhere := w.ready == 0 && w.starting == 0 && len(crashing) == len(w.troubled) &&
		2*len(crashing) > len(views.Nodes.List(pass.Snapshot))
	anotherRuns := slices.ContainsFunc(all, func(other *standing) bool {
		isPlugin := other.workload.Kind == "DaemonSet" && slices.Contains(networkPlugins, other.workload.Name)
		return other != w && other.ready > 0 && isPlugin
	})
	cutOff := firstCutOff(pass, crashing)
	if anotherRuns || !everywhere && cutOff == nil {
		f.Message = fmt.Sprintf("the network plugin %s, so a pod that lands there may not start", f.Message)
		return
	}
	f.Severity = report.Blocker
	if everywhere {
		f.Message = fmt.Sprintf("the network plugin %s is down on every node, so no pod that the upgrade moves or restarts "+
			"can get its network", w.workload)
	} else {
		f.Message = fmt.Sprintf("the network plugin %s is down on every node that pods such as %s may use, so they can't get "+
			"their network once the upgrade has moved or restarted them", w.workload, words.Name(cutOff))
		f.Evidence = append(f.Evidence, "each of the other nodes is not Ready, or has a taint that the pod doesn't tolerate")
	}
	// The rehearsal takes new pods to start, so it can't vouch for the drains from here on.
	if cutOff != nil && pass.Selected(stalls.CatchAll) {
		stalls.Mark(pass, views.Nodes.Get(pass.Snapshot, "", cutOff.Spec.NodeName), report.Warning)
	}
}

// firstCutOff returns a running pod that the upgrade stops, and that tolerates no Ready node without a crashing
// plugin, or nil. It takes the earliest in the roll.
func firstCutOff(pass *check.Pass, crashing []*corev1.Pod) *corev1.Pod {
	broken := map[string]bool{}
	for _, pod := range crashing {
		broken[pod.Spec.NodeName] = true
	}
	sound := slices.DeleteFunc(slices.Clone(views.Nodes.List(pass.Snapshot)), func(node *corev1.Node) bool {
		return broken[node.Name] || !views.NodeReady(node)
	})
	if !views.Nodes.Complete(pass.Snapshot) || slices.ContainsFunc(sound, takes(nil)) {
		return nil
	}
	cutOff := map[string]*corev1.Pod{}
	for _, pod := range views.Pods.List(pass.Snapshot) {
		owner := metav1.GetControllerOfNoCopy(pod)
		comesBack := owner != nil && owner.Kind != "Job" && !eviction.StaysOnNode(pod)
		needsPlugin := comesBack && pod.Status.Phase == corev1.PodRunning && !pod.Spec.HostNetwork
		node := pod.Spec.NodeName
		if needsPlugin && broken[node] && cutOff[node] == nil && !slices.ContainsFunc(sound, takes(pod.Spec.Tolerations)) {
			cutOff[node] = pod
		}
	}
	for _, node := range pass.Hop.Nodes {
		if pod := cutOff[node.Name]; pod != nil {
			return pod
		}
	}
	return nil
}

func takes(tolerations []corev1.Toleration) func(*corev1.Node) bool {
	return func(node *corev1.Node) bool { return views.RepellingTaint(node, tolerations) == nil }
}
