package workloads

import (
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// networkPlugins names the DaemonSets of well-known network plugins.
var networkPlugins = []string{
	"anetd", "antrea-agent", "aws-node", "azure-cns", "calico-node", "canal", "cilium", "kindnet", "kube-flannel",
	"kube-flannel-ds", "kube-ovn-cni", "kube-router", "ovnkube-node", "rke2-canal", "sdn", "weave-net",
}

var (
	// chainedPlugin matches the names of those that only add to another plugin, and give no pod its network alone.
	chainedPlugin = regexp.MustCompile(`\b(consul|istio|kuma|linkerd|multus|sriov|whereabouts)\b`)
	ciliumAgent   = regexp.MustCompile(`\b(anetd|cilium)\b`)
	// cloudPlugins hand out a cloud's addresses, and often have Cilium on top.
	cloudPlugins = []string{"aws-node", "azure-cns", "netd"}
)

// isNetworkPlugin also knows any other by what it needs: the host's network, and the folder of CNI configurations.
func (w *standing) isNetworkPlugin() bool {
	if w.workload.Kind != "DaemonSet" || w.sample == nil {
		return false
	}
	return slices.Contains(networkPlugins, w.workload.Name) || w.sample.Spec.HostNetwork && w.writesTo("/etc/cni/net.d")
}

func (w *standing) writesTo(folder string) bool {
	return slices.ContainsFunc(w.sample.Spec.Volumes, func(v corev1.Volume) bool {
		return v.HostPath != nil && path.Clean(v.HostPath.Path) == folder && !views.ReadOnly(&w.sample.Spec, &v)
	})
}

func (w *standing) isChained() bool { return chainedPlugin.MatchString(w.workload.Name) }

// isThickMultus knows the kind of Multus whose daemon sets up every pod. The thin kind only installs a program.
func (w *standing) isThickMultus() bool {
	isThick := func(c corev1.Container) bool { return strings.Contains(c.Image, "thick") }
	return strings.Contains(w.workload.Name, "multus") &&
		(slices.ContainsFunc(w.sample.Spec.Containers, isThick) || w.writesTo("/run/k8s.cni.cncf.io"))
}

// otherPlugins returns the plugins beside w that run, and that could give pods their network without it.
func (w *standing) otherPlugins(all []*standing) []*standing {
	return slices.DeleteFunc(slices.Clone(all), func(other *standing) bool {
		return other == w || other.ready == 0 || !other.isNetworkPlugin() || other.isChained()
	})
}

// isNeededBeside tells whether new pods are sure to go through this plugin, although those others run.
func (w *standing) isNeededBeside(others []*standing) bool {
	if w.isChained() {
		return w.isThickMultus()
	}
	return !slices.ContainsFunc(others, func(other *standing) bool {
		isBeneath := ciliumAgent.MatchString(w.workload.Name) && slices.Contains(cloudPlugins, other.workload.Name)
		return !isBeneath
	})
}
