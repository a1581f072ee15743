package managers

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

type wants = []checktest.Want

var blocker, warning, info = checktest.Blocker, checktest.Warning, checktest.Info

// roles builds nodes n1… with the given comma-separated roles. A role with a slash is a whole label.
func roles(version string, nodes ...string) *fixtures.Cluster {
	c := fixtures.New(version)
	for i, list := range nodes {
		node := c.AddNode(fmt.Sprintf("n%d", i+1))
		for role := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
			if !strings.Contains(role, "/") {
				role = "node-role.kubernetes.io/" + role
			}
			node.Labels[role] = "true"
		}
	}
	return c
}

const (
	server     = "control-plane,etcd"
	workerOnly = "node-role.harvesterhci.io/worker"
)

func rke2(nodes ...string) *fixtures.Cluster { return roles("v1.33.5+rke2r1", nodes...) }

func harvester(nodes ...string) *fixtures.Cluster {
	return rke2(nodes...).With(func(c *fixtures.Cluster) { c.Node("n1").Labels["harvesterhci.io/managed"] = "true" })
}

func openShift(topology string, nodes ...string) *fixtures.Cluster {
	c := roles("v1.30.4", nodes...)
	c.Node("n1").Labels["node.openshift.io/os_id"] = "rhcos"
	c.AddYAML(`{apiVersion: config.openshift.io/v1, kind: Infrastructure, metadata: {name: cluster}, status: {controlPlaneTopology: %q}}`, topology)
	return c
}

func talos(nodes ...string) *fixtures.Cluster {
	return roles("v1.33.5", nodes...).With(func(c *fixtures.Cluster) { c.Node("n1").Status.NodeInfo.OSImage = "Talos (v1.11.2)" })
}

func joined(node string, members ...string) func(*fixtures.Cluster) {
	return func(c *fixtures.Cluster) {
		c.Pod("etcd-" + node).Spec.Containers[0].Command = []string{"etcd", "--initial-cluster=" + strings.Join(members, "=https://peer:2380,") + "=https://peer:2380"}
	}
}

func down(nodes ...string) func(*fixtures.Cluster) {
	return func(c *fixtures.Cluster) {
		for _, node := range nodes {
			c.Disconnect(node)
		}
	}
}

func notVoting(node, reason string) func(*fixtures.Cluster) {
	return func(c *fixtures.Cluster) {
		status := &c.Node(node).Status
		status.Conditions = append(status.Conditions, corev1.NodeCondition{Type: "EtcdIsVoter", Status: corev1.ConditionFalse, Reason: reason})
	}
}

func managedBy(node string) func(*fixtures.Cluster) {
	return func(c *fixtures.Cluster) {
		c.AddYAML(`{apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, metadata: {namespace: capi, name: plane}, spec: {replicas: 5}}`)
		c.AddYAML(`{apiVersion: cluster.x-k8s.io/v1beta1, kind: Machine, status: {nodeRef: {name: %s}},
			metadata: {namespace: capi, name: m, ownerReferences: [{kind: KubeadmControlPlane, name: plane, controller: true}]}}`, node)
	}
}

func TestManagerCount(t *testing.T) {
	checktest.Run(t, []checktest.Case{
		{Name: "three", Cluster: fixtures.Kubeadm(3, 1)},
		{Name: "one by design", Cluster: fixtures.Kubeadm(1, 2), Want: wants{warning("cp-1", "only manager")}},
		{Name: "one of three declared", Cluster: fixtures.Kubeadm(1, 2), Request: upgrade.Request{Managers: 3}, Want: wants{blocker("1 of its 3", "cp-1")}},
		{Name: "two with no trace of a third", Cluster: fixtures.Kubeadm(2, 1), Want: wants{warning("2 managers")}},
		{Name: "two that remember a third", Cluster: fixtures.Kubeadm(2, 1).With(joined("cp-2", "cp-0", "cp-1", "cp-2")), Want: wants{blocker("2 of its 3", "cp-0", "member list")}},
		{Name: "three after a replacement", Cluster: fixtures.Kubeadm(3, 1).With(joined("cp-3", "cp-0", "cp-1", "cp-2", "cp-3"))},
		{Name: "only workers are upgraded", Cluster: fixtures.Kubeadm(1, 1), Want: wants{warning("1 of its 3")},
			Request: upgrade.Request{Managers: 3, Nodes: "!node-role.kubernetes.io/control-plane"}},
		{Name: "its own control plane asks for five", Cluster: fixtures.Kubeadm(3, 1).With(managedBy("cp-1")), Want: wants{blocker("3 of its 5")}},
		{Name: "another cluster's control plane", Cluster: fixtures.Kubeadm(3, 1).With(managedBy("elsewhere"))},
		{Name: "an API server is down", Want: wants{warning("kube-apiserver on cp-2")},
			Cluster: fixtures.Kubeadm(3, 1).With(func(c *fixtures.Cluster) { c.SetUnready(c.Pod("kube-apiserver-cp-2"), time.Hour, "") })},
		{Name: "hosted", Cluster: fixtures.Kubeadm(0, 3), Status: report.StatusSkipped},
		{Name: "nodes forbidden", Cluster: fixtures.Kubeadm(3, 1), Forbidden: []*snapshot.View{views.Nodes.View}, Status: report.StatusUnknown},
		{Name: "RKE2 with split roles", Cluster: rke2("etcd", "etcd", "etcd", "control-plane")},
		{Name: "Harvester lost one", Cluster: harvester(server, server, "", ""), Want: wants{blocker("2 of its 3", "before any reboot", "Do not delete Machines")}},
		{Name: "Harvester with a witness", Cluster: harvester(server, server, "etcd")},
		{Name: "Harvester of two nodes", Cluster: harvester(server, ""), Want: wants{warning("only manager")}},
		{Name: "Harvester never promoted", Cluster: harvester(server, "", ""), Want: wants{blocker("1 of its 3")}},
		{Name: "Harvester with pure workers", Cluster: harvester(server, workerOnly, workerOnly), Want: wants{warning("only manager")}},
		{Name: "OpenShift lost one", Cluster: openShift("HighlyAvailable", "master", "master", "worker"), Want: wants{blocker("2 of its 3")}},
		{Name: "OpenShift with an arbiter", Cluster: openShift("HighlyAvailableArbiter", "master", "master", "arbiter")},
		{Name: "OpenShift on two nodes", Cluster: openShift("DualReplica", "master", "master")},
		{Name: "OpenShift hosted", Cluster: openShift("External", "worker"), Status: report.StatusSkipped},
		{Name: "OpenShift's managers left out", Cluster: openShift("HighlyAvailable", "worker"), Status: report.StatusUnknown},
	}, managerCount)
}

func TestEtcdQuorum(t *testing.T) {
	withoutEtcd := func(c *fixtures.Cluster) { c.Remove("Pod", "etcd-cp-1"); c.Remove("Pod", "etcd-cp-2") }
	checktest.Run(t, []checktest.Case{
		{Name: "three of three", Cluster: fixtures.Kubeadm(3, 1)},
		{Name: "a lone member", Cluster: fixtures.Kubeadm(1, 1)},
		{Name: "two of two", Cluster: fixtures.Kubeadm(2, 1), Want: wants{blocker("2 of 2 voters", "may be 2 of 3")}},
		{Name: "two of three", Cluster: fixtures.Kubeadm(3, 1).With(down("cp-3")), Want: wants{blocker("2 of 3 voters", "cp-3: down")}},
		{Name: "four of five", Cluster: fixtures.Kubeadm(5, 1).With(down("cp-5"))},
		{Name: "three of five", Cluster: fixtures.Kubeadm(5, 1).With(down("cp-4", "cp-5")), Want: wants{blocker("3 of 5 voters")}},
		{Name: "a cordon costs no vote", Cluster: fixtures.Kubeadm(3, 1).With(func(c *fixtures.Cluster) { c.Cordon("cp-2") })},
		{Name: "etcd crashes on a Ready node", Want: wants{blocker("etcd-cp-2 is not Ready")},
			Cluster: fixtures.Kubeadm(3, 1).With(func(c *fixtures.Cluster) { c.SetUnready(c.Pod("etcd-cp-2"), time.Hour, "CrashLoopBackOff") })},
		{Name: "a manifest is gone", Cluster: fixtures.Kubeadm(3, 1).With(func(c *fixtures.Cluster) { c.Remove("Pod", "etcd-cp-3") }), Want: wants{blocker("no etcd pod")}},
		{Name: "two members may be left behind", Cluster: fixtures.Kubeadm(3, 1).With(joined("cp-3", "a", "b", "cp-1", "cp-2", "cp-3")), Want: wants{warning("Unless a and b")}},
		{Name: "one was replaced", Cluster: fixtures.Kubeadm(3, 1).With(joined("cp-3", "a", "cp-1", "cp-2", "cp-3")), Want: wants{info("Unless a")}},
		{Name: "external", Cluster: fixtures.Kubeadm(2, 1).With(withoutEtcd), Status: report.StatusSkipped},
		{Name: "no static pods at all", Cluster: roles("v1.34.3", "control-plane", "control-plane"), Want: wants{warning("If it runs on the managers")}},
		{Name: "pods forbidden", Cluster: fixtures.Kubeadm(2, 1), Forbidden: []*snapshot.View{views.Pods.View}, Status: report.StatusUnknown},
		{Name: "RKE2 learner", Cluster: rke2(server, server, server).With(notVoting("n3", "MemberIsLearner")), Want: wants{blocker("2 of 2 voters", "n3: a learner")}},
		{Name: "RKE2 unhealthy", Cluster: rke2(server, server, server).With(notVoting("n3", "Unhealthy")), Want: wants{blocker("2 of 3 voters")}},
		{Name: "RKE2 learner beside three voters", Cluster: rke2(server, server, server, server).With(notVoting("n4", "MemberIsLearner"))},
		{Name: "k3s without etcd", Cluster: roles("v1.33.5+k3s1", "control-plane", "control-plane"), Status: report.StatusSkipped},
		{Name: "Harvester's witness votes", Cluster: harvester(server, server, "etcd")},
		{Name: "Harvester's witness is down", Cluster: harvester(server, server, "etcd").With(down("n3")), Want: wants{blocker("n3: down")}},
		{Name: "Talos has no etcd pods", Cluster: talos("control-plane", "control-plane"), Want: wants{blocker("talosctl")}},
		{Name: "OpenShift on two nodes", Cluster: openShift("DualReplica", "master", "master")},
		{Name: "OpenShift on two nodes, one down", Cluster: openShift("DualReplica", "master", "master").With(down("n2")), Want: wants{blocker("1 of 2")}},
		{Name: "OpenShift lost one", Cluster: openShift("HighlyAvailable", "master", "master"), Want: wants{blocker("2 of 2")}},
	}, etcdQuorum)
}
