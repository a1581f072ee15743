package workloads

import (
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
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
		return other.ready > 0 && other.workload.Kind == "DaemonSet" && slices.Contains(networkPlugins, other.workload.Name)
	})
	if !everywhere || anotherRuns {
		f.Message = fmt.Sprintf("the network plugin %s, so a pod that lands there may not start", f.Message)
		return
	}
	f.Severity = report.Blocker
	f.Message = fmt.Sprintf("the network plugin %s is down on every node, so no pod that the upgrade moves or restarts "+
		"can get its network", w.workload)
}
