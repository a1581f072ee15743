package upgrade

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Views is what every run reads, to tell the platform and its version.
var Views = []*snapshot.View{views.Nodes.View, views.ClusterVersions.View, views.HarvesterSettings.View}

// signs are tried in order: Harvester is also RKE2, and many platforms are built with kubeadm.
var signs = []struct {
	platform string
	keys     []string // Labels or annotations of a node.
	version  string   // A part of the API server's or a kubelet's version.
	osImage  string
}{
	{platform: Harvester, keys: []string{"harvesterhci.io/managed"}, osImage: "Harvester"},
	{platform: OpenShift, keys: []string{"node.openshift.io/os_id", "machineconfiguration.openshift.io/currentConfig"}},
	{platform: TKGI, keys: []string{"bosh.id"}},
	{platform: EKS, keys: []string{"eks.amazonaws.com/nodegroup", "eks.amazonaws.com/compute-type"}, version: "-eks-"},
	{platform: GKE, keys: []string{"cloud.google.com/gke-nodepool"}, version: "-gke."},
	{platform: AKS, keys: []string{"kubernetes.azure.com/cluster", "kubernetes.azure.com/agentpool"}},
	{platform: RKE2, version: "+rke2"},
	{platform: K3s, version: "+k3s"},
	{platform: Talos, osImage: "Talos"},
	{platform: Kubeadm, keys: []string{"kubeadm.alpha.kubernetes.io/cri-socket"}},
}

// Detect names the platform that a snapshot comes from.
func Detect(s *snapshot.Snapshot) string {
	if len(views.ClusterVersions.List(s)) > 0 {
		return OpenShift
	}
	if views.HarvesterSettings.Get(s, "", "server-version") != nil {
		return Harvester
	}
	for _, sign := range signs {
		shows := func(node *corev1.Node) bool {
			info := node.Status.NodeInfo
			return has(info.KubeletVersion, sign.version) || has(info.OSImage, sign.osImage) ||
				slices.ContainsFunc(sign.keys, func(key string) bool { return node.Labels[key]+node.Annotations[key] != "" })
		}
		if has(s.ServerVersion, sign.version) || slices.ContainsFunc(views.Nodes.List(s), shows) {
			return sign.platform
		}
	}
	// Recent kubeadm leaves no mark on a Node, only on its static pods.
	for _, pod := range views.Pods.In(s, "kube-system") {
		if pod.Annotations["kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint"] != "" {
			return Kubeadm
		}
	}
	return Generic
}

func has(text, part string) bool { return part != "" && strings.Contains(text, part) }
