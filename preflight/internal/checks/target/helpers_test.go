package target

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

type (
	cluster = fixtures.Cluster
	change  = func(*cluster)
	want    = []checktest.Want
)

func blocker(mentions ...string) want { return want{checktest.Blocker(mentions...)} }
func warning(mentions ...string) want { return want{checktest.Warning(mentions...)} }
func info(mentions ...string) want    { return want{checktest.Info(mentions...)} }

const criSocket = "kubeadm.alpha.kubernetes.io/cri-socket"

// hop is a case in which a cluster goes to a minor from the one before. It has the manager cp-1, unless the platform
// hosts it, and two workers, all on a recent system.
func hop(name, platform string, minor int, findings want, changes ...change) checktest.Case {
	c := fixtures.New(fmt.Sprintf("v1.%d.3", minor-1))
	nodes := []*corev1.Node{c.AddNode("worker-1"), c.AddNode("worker-2")}
	if platform != "eks" && platform != "gke" && platform != "aks" {
		nodes = append(nodes, c.AddManager("cp-1"))
	}
	for _, node := range nodes {
		node.Status.NodeInfo.OSImage = "Ubuntu 24.04.3 LTS"
		node.Status.NodeInfo.KernelVersion = "6.8.0-85-generic"
		node.Status.NodeInfo.ContainerRuntimeVersion = "containerd://2.2.1"
	}
	for _, apply := range changes {
		apply(c)
	}
	request := upgrade.Request{Platform: platform, To: fmt.Sprintf("1.%d", minor)}
	return checktest.Case{Name: name, Cluster: c, Request: request, Want: findings}
}

func asking(c checktest.Case, edit func(*upgrade.Request)) checktest.Case {
	edit(&c.Request)
	return c
}

func noTarget(r *upgrade.Request) { r.To = "" }
func surge(r *upgrade.Request)    { r.Strategy = "surge" }
func onlyWorker2(r *upgrade.Request) {
	r.Nodes = corev1.LabelHostname + "=worker-2"
}

func to(version string) func(*upgrade.Request) {
	return func(r *upgrade.Request) { r.To = version }
}

func object(format string, args ...any) change {
	return func(c *cluster) { c.AddYAML(format, args...) }
}

func configMap(name, key, text string) change {
	return object(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-system, name: %s}, data: {%s: %q}}`,
		name, key, text)
}

func kubeadmConfig(text string) change {
	return configMap("kubeadm-config", "ClusterConfiguration", text)
}

func kubeletConfig(text string) change { return configMap("kubelet-config", "kubelet", text) }
func proxyConfig(text string) change   { return configMap("kube-proxy", "config.conf", text) }

// worker changes worker-1.
func worker(edit func(*corev1.Node)) change {
	return func(c *cluster) { edit(c.Node("worker-1")) }
}

func system(image, kernel string) change {
	return worker(func(node *corev1.Node) {
		node.Status.NodeInfo.OSImage = image
		node.Status.NodeInfo.KernelVersion = kernel
	})
}

func runtime(version string) change {
	return worker(func(node *corev1.Node) { node.Status.NodeInfo.ContainerRuntimeVersion = version })
}

func label(key, value string) change {
	return worker(func(node *corev1.Node) { node.Labels[key] = value })
}

func annotation(key, value string) change {
	return worker(func(node *corev1.Node) { node.Annotations[key] = value })
}

// nodePool adds Karpenter's pool general, which takes its images from the class.
func nodePool(class string) change {
	return object(`{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: general},
		spec: {template: {spec: {nodeClassRef: {name: %s}}}}}`, class)
}

func nodeClass(name, spec string) change {
	return object(`{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: %s}, spec: {%s}}`, name, spec)
}

func alias(name string) string { return "amiSelectorTerms: [{alias: " + name + "}]" }

// deployment adds one with a pod on worker-1.
func deployment(namespace, name string, changes ...fixtures.Change) change {
	return func(c *cluster) { c.AddDeployment(namespace, name, []string{"worker-1"}, changes...) }
}

func image(name string) fixtures.Change {
	return func(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].Image = name }
}

func volume(source corev1.VolumeSource) fixtures.Change {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Volumes = append(t.Spec.Volumes, corev1.Volume{Name: "data", VolumeSource: source})
	}
}

func hostPath(path string) fixtures.Change {
	return volume(corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}})
}

// staticPod adds a component's mirror pod on cp-1.
func staticPod(component string, flags ...string) change {
	return func(c *cluster) {
		container := &c.AddStaticPod(component, "cp-1").Spec.Containers[0]
		container.Name = component
		container.Command = append([]string{component}, flags...)
	}
}
