package target

import (
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

func TestRuntimes(t *testing.T) {
	docker := runtime("docker://20.10.5")
	old := runtime("containerd://1.5.13")
	checktest.Run(t, []checktest.Case{
		hop("dockershim", "kubeadm", 24, blocker("dockershim"), docker, annotation(criSocket, "/var/run/dockershim.sock")),
		hop("cri-dockerd", "kubeadm", 24, nil, docker, annotation(criSocket, "unix:///var/run/cri-dockerd.sock")),
		hop("either of them", "generic", 24, warning("unless"), docker),
		hop("containerd 1.5", "kubeadm", 26, blocker("worker-1", "containerd://1.5.13", "CRI v1"), old),
		hop("a minor earlier", "kubeadm", 25, nil, old),
		hop("containerd 1.6", "kubeadm", 26, nil, runtime("containerd://1.6.8")),
		hop("CRI-O", "kubeadm", 26, nil, runtime("cri-o://1.5.0")),
		asking(hop("the node is replaced", "kubeadm", 26, warning("if the new nodes are like these"), old), surge),
		asking(hop("the node is not upgraded", "kubeadm", 26, nil, old), onlyWorker2),
		asking(hop("an assumed target", "kubeadm", 26, warning("CRI v1"), old), noTarget),
		hop("the platform brings its own", "k3s", 26, nil, runtime("containerd://1.5.13-k3s1")),
		hop("1.6 on 1.35", "kubeadm", 35, warning("1.7.28"), runtime("containerd://1.6.39")),
		hop("an early patch on 1.35", "kubeadm", 35, info("2.1.5"), runtime("containerd://2.1.4")),
		hop("1.7 on 1.36", "kubeadm", 36, warning("2.2"), runtime("containerd://1.7.28")),
		hop("1.7 on 1.38", "kubeadm", 38, warning("planned"), runtime("containerd://1.7.28")),
		hop("a client of containerd", "gke", 33, info("v1alpha2", "agents/scanner"), runtime("containerd://1.7.24"),
			deployment("agents", "scanner", hostPath("/run/containerd/containerd.sock"))),
	}, nodeRequirements)
}

func TestKernelsAndCgroups(t *testing.T) {
	centOS := system("CentOS Linux 7 (Core)", "3.10.0-1160.el7.x86_64")
	rocky := system("Rocky Linux 8.10 (Green Obsidian)", "4.18.0-553.el8_10.x86_64")
	focal := system("Ubuntu 20.04.6 LTS", "5.4.0-200-generic")
	event := object(`{apiVersion: v1, kind: Event, metadata: {namespace: default, name: e}, reason: CgroupV1,
		involvedObject: {kind: Node, name: worker-1}}`)
	optOut := kubeletConfig("failCgroupV1: false")
	limitedSwap := kubeletConfig("memorySwap:\n  swapBehavior: LimitedSwap")
	checktest.Run(t, []checktest.Case{
		hop("kubeadm 1.33 checks the kernel", "kubeadm", 33, blocker("4.19"), rocky),
		hop("1.34 only warns", "kubeadm", 34, nil, rocky),
		hop("others don't check", "generic", 33, nil, rocky),
		hop("a kernel without v2", "kubeadm", 35, blocker("cgroup"), centOS),
		hop("a minor earlier", "kubeadm", 34, nil, centOS),
		hop("an Event", "kubeadm", 35, blocker("reports cgroup v1"), event),
		hop("only the system tells", "kubeadm", 35, warning("unless it was told otherwise"), focal),
		hop("a system with v2", "kubeadm", 35, nil, system("Red Hat Enterprise Linux 9.8 (Plow)", "5.14.0")),
		hop("opted out", "generic", 35, nil, centOS, optOut),
		hop("kubeadm checks all the same", "kubeadm", 35, warning("SystemVerification"), centOS, optOut),
		hop("opted out on k3s", "k3s", 35, nil, event, annotation("k3s.io/node-args", `["--kubelet-arg=fail-cgroupv1=false"]`)),
		hop("not opted out on k3s", "k3s", 35, blocker("cgroup v1"), event),
		hop("GKE", "gke", 35, warning("node pool"), event),
		hop("swap on cgroup v1", "kubeadm", 30, warning("LimitedSwap", "worker-1"), focal, limitedSwap),
		hop("swap on cgroup v2", "kubeadm", 30, nil, limitedSwap),
		hop("the OOM killer", "kubeadm", 28, info("killed whole")),
		hop("nftables", "kubeadm", 33, warning("5.13", "worker-1"), focal, proxyConfig("mode: nftables")),
		hop("iptables", "kubeadm", 33, nil, focal, proxyConfig("mode: iptables")),
	}, nodeRequirements)

	meta := snapshot.Meta{Facts: snapshot.Facts{}}
	views.CgroupVersion.Set(meta.Facts, "worker-1", 2)
	checktest.Run(t, []checktest.Case{hop("the kubelet says v2", "kubeadm", 35, nil, focal, event)},
		checktest.Knowing(nodeRequirements, meta))
}

func TestProvidersImages(t *testing.T) {
	amazon2 := system("Amazon Linux 2", "5.10.230")
	java := func(tag string) change { return deployment("shop", "cart", image("eclipse-temurin:"+tag)) }
	bionic := system("Ubuntu 18.04.6 LTS", "5.4.0")
	inGroup := label("eks.amazonaws.com/nodegroup", "general")
	inPool := label("karpenter.sh/nodepool", "general")
	ofClass := func(name string, findings want, spec string) checktest.Case {
		return hop(name, "eks", 33, findings, amazon2, inPool, nodePool("used"), nodeClass("used", spec),
			nodeClass("spare", alias("al2023@latest")))
	}
	checktest.Run(t, []checktest.Case{
		hop("Amazon Linux 2", "eks", 33, blocker("Amazon Linux 2"), amazon2),
		hop("a minor earlier", "eks", 32, nil, amazon2),
		ofClass("Karpenter stays on it", blocker("EC2NodeClass"), alias("al2@latest")),
		ofClass("by a pinned image", blocker("EC2NodeClass"), "amiFamily: AL2, amiSelectorTerms: [{id: ami-1}]"),
		ofClass("Karpenter moves off it", info("another system"), alias("al2023@latest")),
		ofClass("to a pinned image", info("another system"), "amiFamily: Bottlerocket, amiSelectorTerms: [{id: ami-1}]"),
		hop("its class was not seen", "eks", 33, blocker("Amazon Linux 2"), amazon2, inPool, nodePool("used")),
		hop("Amazon Linux 2023", "eks", 33, nil, system("Amazon Linux 2023.6.20250115", "6.1.119")),
		hop("Fargate", "eks", 35, nil, amazon2, label("eks.amazonaws.com/compute-type", "fargate")),
		hop("Bottlerocket", "eks", 35, nil, system("Bottlerocket OS 1.45.0 (aws-k8s-1.34)", "6.12.40")),
		asking(hop("a pool that is retired", "eks", 33, nil, amazon2), func(r *upgrade.Request) { r.Strategy = "retire" }),
		hop("outside EKS", "kubeadm", 33, nil, amazon2),
		hop("a reserved label", "eks", 32, warning("never join"), inGroup, label("node-role.kubernetes.io/worker", "")),
		hop("a free label", "eks", 32, nil, inGroup, label("example.com/worker", "")),
		hop("Windows Server 2019", "aks", 33, blocker("2019"), system("Windows Server 2019 Datacenter", "10.0.17763")),
		hop("Windows Server 2022", "aks", 33, nil, system("Windows Server 2022 Datacenter", "10.0.20348")),
		hop("and its end", "aks", 37, blocker("2022"), system("Windows Server 2022 Datacenter", "10.0.20348")),
		hop("a pinned Ubuntu", "aks", 37, blocker("Ubuntu2204"), label("kubernetes.azure.com/os-sku", "Ubuntu2204")),
		hop("an Ubuntu that moves", "aks", 35, info("24.04"), system("Ubuntu 22.04.5 LTS", "5.15.0")),
		hop("an old Java", "aks", 25, warning("shop/cart", "cgroup v2"), bionic, java("11.0.15_10-jre")),
		hop("a later Java", "aks", 25, nil, bionic, java("11.0.16_8-jre")),
	}, nodeRequirements)
}

func TestKnownIssues(t *testing.T) {
	running := func(name string) change { return deployment("kube-system", "part", image("registry.k8s.io/"+name)) }
	secondManager := func(c *cluster) { c.AddManager("cp-2") }
	cordoned := func(c *cluster) {
		for _, name := range []string{"cp-1", "worker-1", "worker-2"} {
			c.Cordon(name)
		}
	}
	corefile := func(plugin string) change { return configMap("coredns", "Corefile", ".:53 {\n    "+plugin+"\n}") }
	proxy := func(selector string) change {
		return object(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {namespace: kube-system, name: kube-proxy},
			spec: {selector: {matchLabels: {%s}}}}`, selector)
	}
	installed := func(name string, findings want, configMaps ...string) checktest.Case {
		c := fixtures.OpenShift(2, "4.15.3")
		for _, each := range configMaps {
			configMap(each, "status", "complete")(c)
		}
		return checktest.Case{Name: name, Cluster: c, Request: upgrade.Request{To: "4.16.0"}, Want: findings}
	}
	checktest.Run(t, []checktest.Case{
		hop("several API servers", "kubeadm", 31, warning("kubelet"), secondManager),
		hop("one API server", "kubeadm", 31, nil),
		asking(hop("no node for the Job", "kubeadm", 30, blocker("health-check Job"), cordoned), to("1.30.0")),
		asking(hop("a later patch", "kubeadm", 30, nil, cordoned), to("1.30.4")),
		asking(hop("a node for the Job", "kubeadm", 30, nil), to("1.30.0")),
		hop("an early etcd 3.5", "kubeadm", 34, warning("etcd:3.5.21"), running("etcd:3.5.21-0")),
		hop("a late etcd 3.5", "kubeadm", 34, nil, running("etcd:3.5.32-0")),
		hop("an early etcd 3.6", "kubeadm", 37, warning("3.6.11"), running("etcd:3.6.8-0")),
		hop("a late etcd 3.6", "kubeadm", 37, nil, running("etcd:3.6.11-0")),
		hop("CoreDNS is ahead", "kubeadm", 34, warning("CoreDNSMigration"), running("coredns/coredns:v1.12.2")),
		hop("CoreDNS is level", "kubeadm", 34, nil, running("coredns/coredns:v1.12.1")),
		hop("a plugin that kubeadm lacks", "kubeadm", 34, warning("CoreDNSUnsupportedPlugins"), corefile("grpc . 10.0.0.1")),
		hop("a plugin that it has", "kubeadm", 34, nil, corefile("autopath @kubernetes")),
		hop("another's kube-proxy", "talos", 34, warning("selector"), proxy("k8s-app: kube-proxy")),
		hop("Talos's kube-proxy", "talos", 34, nil, proxy("k8s-app: kube-proxy, tier: node")),
		hop("a Talos that can't cordon", "talos", 32, warning("v1.9.2"), system("Talos (v1.9.2)", "6.12.9")),
		hop("the next Talos", "talos", 32, nil, system("Talos (v1.9.3)", "6.12.11")),
		hop("RKE2's ingress", "rke2", 37, warning("Traefik"), running("rancher/nginx-ingress-controller:v1.14.5")),
		installed("no bootstrap marker", warning("bootstrap"), "cluster-config-v1"),
		installed("the marker", nil, "cluster-config-v1", "bootstrap"),
		installed("no ConfigMap at all", nil),
	}, knownIssues)
}
