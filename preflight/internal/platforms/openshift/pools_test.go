package openshift_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms/openshift"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

type cluster = fixtures.Cluster

func openShift(change func(*cluster)) *cluster { return fixtures.OpenShift(3, "4.14.34").With(change) }

func annotate(c *cluster, node string, pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		c.Node(node).Annotations[views.MachineConfigGroup+"/"+pairs[i]] = pairs[i+1]
	}
}

func label(c *cluster, node string, pools ...string) {
	for _, pool := range pools {
		c.AddPool(pool)
		c.Node(node).Labels["node-role.kubernetes.io/"+pool] = ""
	}
}

// newConfig gives the worker pool a config that no node has yet.
func newConfig(c *cluster, since time.Duration) {
	c.AddMachineConfig("rendered-worker-new", "none", "")
	c.Set("MachineConfigPool", "worker", "spec.configuration.name", "rendered-worker-new")
	c.Announce("MachineConfigPool", "worker", "Updating=True", since, "")
}

func cordonedWithinCapacity(version string) *cluster {
	c := fixtures.OpenShift(3, version)
	c.Cordon("worker-3")
	c.Set("MachineConfigPool", "worker", "spec.maxUnavailable", "67%")
	return c
}

func TestPoolConvergence(t *testing.T) {
	checktest.Run(t, []checktest.Case{
		{Name: "healthy", Cluster: openShift(func(c *cluster) { c.AddPool("empty") })},
		{Name: "not OpenShift", Cluster: fixtures.Kubeadm(1, 1), Status: report.StatusSkipped},
		{Name: "pools left out of a file", Cluster: openShift(func(*cluster) {}), LeftOut: []*snapshot.View{views.MachineConfigPools.View}, Status: report.StatusUnknown},
		{Name: "the workers' pool left out", Cluster: openShift(func(c *cluster) { c.Remove("MachineConfigPool", "worker") }),
			Status: report.StatusUnknown},
		{Name: "a file from elsewhere", Cluster: fixtures.Kubeadm(1, 1), LeftOut: []*snapshot.View{views.MachineConfigPools.View}, Status: report.StatusSkipped},
		{Name: "pools forbidden", Cluster: openShift(func(*cluster) {}), Forbidden: []*snapshot.View{views.MachineConfigPools.View}, Status: report.StatusUnknown},
		{Name: "relabelled and ignored", Cluster: openShift(func(c *cluster) { label(c, "worker-1", "edge") }),
			Want: []checktest.Want{checktest.Blocker("edge", "worker-1", "unexplained")}},
		{Name: "relabelled a moment ago", Cluster: openShift(func(c *cluster) {
			label(c, "worker-1", "edge")
			c.Announce("MachineConfigPool", "edge", "Updating=True", time.Minute, "")
		}), Want: []checktest.Want{checktest.Warning("still rolling")}},
		{Name: "relabelled under disk pressure", Cluster: openShift(func(c *cluster) {
			label(c, "worker-1", "edge")
			c.Set("MachineConfigPool", "edge", "spec.maxUnavailable", "2")
			c.SetCondition("worker-1", corev1.NodeDiskPressure, corev1.ConditionTrue, time.Hour)
		}), Want: []checktest.Want{checktest.Blocker("passes over", "DiskPressure=True")}},
		{Name: "a cordoned peer holds a rollout", Cluster: openShift(func(c *cluster) { newConfig(c, time.Hour); c.Cordon("worker-3") }),
			Want: []checktest.Want{checktest.Blocker("no capacity", "uncordon node/worker-3")}},
		{Name: "a cordon will hold the next rollout", Cluster: openShift(func(c *cluster) { c.Cordon("worker-3") }),
			Want: []checktest.Want{checktest.Blocker("will update no node", "worker-3")}},
		{Name: "a cordon within capacity", Cluster: cordonedWithinCapacity("4.14.34"),
			Want: []checktest.Want{checktest.Blocker("will never update worker-3", "uncordon node/worker-3")}},
		{Name: "the same before 4.13", Cluster: cordonedWithinCapacity("4.12.45"), Request: upgrade.Request{To: "4.12.60"},
			Want: []checktest.Want{checktest.Warning("will not finish")}},
		{Name: "the same into 4.13", Cluster: cordonedWithinCapacity("4.12.45"), Request: upgrade.Request{To: "4.13"},
			Want: []checktest.Want{checktest.Blocker("will never update worker-3")}},
		{Name: "the same while it is scaled away", Cluster: cordonedWithinCapacity("4.14.34").With(func(c *cluster) {
			c.Node("worker-3").Spec.Taints = []corev1.Taint{{Key: "ToBeDeletedByClusterAutoscaler"}}
		}), Want: []checktest.Want{checktest.Warning("will not finish")}},
		{Name: "percentages round down", Cluster: openShift(func(c *cluster) {
			c.Cordon("worker-3")
			c.Set("MachineConfigPool", "worker", "spec.maxUnavailable", "66%")
		}), Want: []checktest.Want{checktest.Blocker("maxUnavailable is 1")}},
		{Name: "a cordon in a pool that is not upgraded", Cluster: openShift(func(c *cluster) { c.Cordon("worker-3") }),
			Request: upgrade.Request{Nodes: "node-role.kubernetes.io/master"}},
		{Name: "unready for a minute", Cluster: openShift(func(c *cluster) {
			c.SetCondition("worker-1", corev1.NodeReady, corev1.ConditionFalse, time.Minute)
		}), Want: []checktest.Want{checktest.Warning("unless worker-1 recovers")}},
		{Name: "a node is at work", Cluster: openShift(func(c *cluster) {
			newConfig(c, 3*time.Hour)
			c.Cordon("worker-1")
			annotate(c, "worker-1", "desiredConfig", "rendered-worker-new", "state", "Working")
		}), Want: []checktest.Want{checktest.Warning("worker-1 is Working")}},
		{Name: "a node never came back", Cluster: openShift(func(c *cluster) {
			newConfig(c, 3*time.Hour)
			annotate(c, "worker-1", "desiredConfig", "rendered-worker-new", "state", "Working")
			c.SetCondition("worker-1", corev1.NodeReady, corev1.ConditionUnknown, 2*time.Hour)
		}), Want: []checktest.Want{checktest.Blocker("never came back")}},
		{Name: "a file was changed on a node", Cluster: openShift(func(c *cluster) {
			annotate(c, "worker-2", "state", "Degraded", "reason", "content mismatch for file /etc/chrony.conf")
		}), Want: []checktest.Want{checktest.Blocker("worker-2", "content mismatch")}},
		{Name: "rendering fails", Cluster: openShift(func(c *cluster) {
			c.Announce("MachineConfigPool", "worker", "RenderDegraded=True", time.Hour, "bad ignition")
		}), Want: []checktest.Want{checktest.Blocker("bad ignition")}},
		{Name: "the current config is gone", Cluster: openShift(func(c *cluster) { annotate(c, "master-1", "currentConfig", "rendered-master-lost") }),
			Want: []checktest.Want{checktest.Blocker("rendered-master-lost", "no such MachineConfig")}},
		{Name: "no config was collected", Cluster: openShift(func(c *cluster) { c.Remove("MachineConfig", fixtures.Rendered("worker")) })},
		{Name: "workers paused", Cluster: openShift(func(c *cluster) { newConfig(c, time.Hour); c.Set("MachineConfigPool", "worker", "spec.paused", "true") }),
			Want: []checktest.Want{checktest.Warning("paused", "3 of its 3 nodes")}},
		{Name: "managers paused", Cluster: openShift(func(c *cluster) { c.Set("MachineConfigPool", "master", "spec.paused", "true") }),
			Want: []checktest.Want{checktest.Blocker("paused")}},
		{Name: "two custom pools", Cluster: openShift(func(c *cluster) { label(c, "worker-1", "edge", "gpu") }), Want: []checktest.Want{checktest.Blocker("worker-1", "edge, gpu")}},
		{Name: "a manager in a custom pool from 4.14", Cluster: openShift(func(c *cluster) { label(c, "master-1", "infra") })},
		{Name: "a manager in a custom pool before", Cluster: fixtures.OpenShift(3, "4.13.9").With(func(c *cluster) { label(c, "master-1", "infra") }),
			Want: []checktest.Want{checktest.Blocker("master-1", "infra and master")}},
		{Name: "no pool", Cluster: openShift(func(c *cluster) { delete(c.Node("worker-1").Labels, "node-role.kubernetes.io/worker") }),
			Want: []checktest.Want{checktest.Warning("matches no pool")}},
		{Name: "an empty selector and a Windows node", Cluster: openShift(func(c *cluster) {
			c.AddPool("all")
			c.Set("MachineConfigPool", "all", "spec.nodeSelector", "{}")
			c.AddNode("win-1").Labels = map[string]string{corev1.LabelOSStable: "windows", "node-role.kubernetes.io/worker": ""}
		})},
	}, openshift.PoolConvergence)
}

var insights = snapshot.Meta{Formats: []string{"insights"}}

func TestMaskedLabelsAreNoStall(t *testing.T) {
	masked := openShift(func(c *cluster) {
		c.AddPool("edge")
		c.Set("MachineConfigPool", "edge", "spec.nodeSelector", "{matchLabels: {site: edge}}")
		c.JoinPool(c.Node("worker-1"), "edge")
		c.Node("worker-1").Labels["site"] = "xxxx"
	})
	checktest.Run(t, []checktest.Case{{Name: "Insights", Cluster: masked}}, checktest.Knowing(openshift.PoolConvergence, insights))
	checktest.Run(t, []checktest.Case{{Name: "elsewhere", Cluster: masked, Want: []checktest.Want{checktest.Blocker("worker-1")}}}, openshift.PoolConvergence)
}
