package workloads

import (
	"testing"
	"time"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
)

func TestHealth(t *testing.T) {
	const crash = "CrashLoopBackOff"
	unready := func(since time.Duration, trouble string) *cluster {
		return workers(func(c *cluster) {
			pair(c)
			c.SetUnready(c.Pod("web-1"), since, trouble)
		})
	}
	down := func(name string, nodes int, trouble string, changes ...fixtures.Change) *cluster {
		return workers(func(c *cluster) {
			_, pods := daemons(c, name, everywhere, changes...)
			for _, pod := range pods[:nodes] {
				c.SetUnready(pod, time.Hour, trouble)
			}
		})
	}
	// The plugin is healthy only on w3, which is tainted.
	fenced := func(changes ...fixtures.Change) *cluster {
		return down("cilium", 2, crash).With(func(c *cluster) {
			merge(&c.Node("w3").Spec, `taints: [{key: managers, effect: NoSchedule}]`)
			pair(c, changes...)
		})
	}
	beside := func(dead, healthy string, changes ...fixtures.Change) *cluster {
		installs := spec(`hostNetwork: true, volumes: [{name: a, hostPath: {path: /etc/cni/net.d}}]`)
		return down(dead, 3, crash, append(changes, installs)...).With(func(c *cluster) { daemons(c, healthy, everywhere, installs) })
	}
	lacking := func(observed int64) *cluster {
		return workers(func(c *cluster) {
			set := c.AddStatefulSet("shop", "db", on("w1"))
			set.Generation = 2
			set.Spec.Replicas = new(int32(3))
			set.Status.ObservedGeneration = observed
		})
	}
	checktest.Run(t, cases{
		{Name: "all is well", Cluster: workers(func(c *cluster) { pair(c) })},
		{Name: "a pod that is starting", Cluster: unready(time.Minute, "")},
		{Name: "a pod that has long been unready", Cluster: unready(time.Hour, ""), Want: wants{warning("1 of 2 pods", "60 minutes")}},
		{Name: "a pod that crashes", Cluster: unready(time.Minute, crash), Want: wants{warning("Deployment shop/web", crash)}},
		{Name: "a Pending pod", Want: wants{warning("0 of 1 pod", "Pending")},
			Cluster: workers(func(c *cluster) { c.AddDeployment("shop", "web", on("")) })},
		{Name: "a rollout that is stuck", Want: wants{warning("1 more that doesn't")}, Cluster: workers(func(c *cluster) {
			set := pair(c)
			c.SetUnready(c.AddPod("shop", "web-new", "w2", set.Spec.Template, set), time.Hour, crash)
		})},
		{Name: "no pod at all", Want: wants{warning("0 of 2 pods", "is forbidden")}, Cluster: workers(func(c *cluster) {
			complains(pair(c), `pods "web-" is forbidden: no`)
			c.Remove("Pod", "web-0")
			c.Remove("Pod", "web-1")
		})},
		{Name: "pods that were never made", Cluster: lacking(2), Want: wants{warning("1 of 3 pods", "describe StatefulSet/db")}},
		{Name: "a StatefulSet's refused pod", Want: wants{warning("2 of 3 pods", "is forbidden")}, Cluster: workers(func(c *cluster) {
			failsToCreate(c, shortStatefulSet(c), `pods "db-2" is forbidden: no`, time.Minute)
		})},
		{Name: "a workload that was just scaled", Cluster: lacking(1)},
		{Name: "a workload at zero", Cluster: workers(func(c *cluster) { c.AddDeployment("shop", "web", nil) })},
		{Name: "a Job's pod", Cluster: workers(func(c *cluster) {
			pod := c.AddPod("shop", "report", "w1", fixtures.Template("report"), nil)
			ownedBy(pod, "batch/v1", "Job", "report")
			c.SetUnready(pod, time.Hour, crash)
		})},

		{Name: "a DaemonSet that is down", Cluster: down("logs", 3, crash), Want: wants{warning("down on 3 of 3 nodes")}},
		{Name: "a DaemonSet on a node that is down", Cluster: down("logs", 0, "").With(func(c *cluster) { c.Disconnect("w1") })},
		{Name: "the network everywhere", Cluster: down("cilium", 3, crash), Want: wants{blocker("ops/cilium", "every node")}},
		{Name: "an unknown network everywhere", Want: wants{blocker("every node")},
			Cluster: down("mesh", 3, crash, spec(`hostNetwork: true, volumes: [{name: a, hostPath: {path: /etc/cni/net.d/}}]`))},
		{Name: "the network on one node", Cluster: down("cilium", 1, crash), Want: wants{warning("network plugin", "1 of 3")}},
		{Name: "the network wherever pods may run", Cluster: fenced(), Want: wants{blocker("ops/cilium", "shop/web-0")}},
		{Name: "pods that tolerate the healthy node", Cluster: fenced(spec(`tolerations: [{operator: Exists}]`)),
			Want: wants{warning("2 of 3")}},
		{Name: "pods on the host's network", Cluster: fenced(spec(`hostNetwork: true`)), Want: wants{warning("2 of 3")}},
		{Name: "one healthy worker", Cluster: fenced().With(func(c *cluster) { c.Node("w3").Spec.Taints = nil }),
			Want: wants{warning("2 of 3")}},
		{Name: "a network that is only unready", Cluster: down("calico-node", 3, ""), Want: wants{warning("3 of 3")}},
		{Name: "a healthy node that pods don't select", Want: wants{blocker("shop/web-0")},
			Cluster: fenced(spec(`tolerations: [{operator: Exists}], nodeSelector: {pool: a}`)).With(func(c *cluster) {
				c.Node("w1").Labels["pool"] = "a"
				c.Node("w2").Labels["pool"] = "a"
			})},
		{Name: "a pod that is tied to the one broken node", Want: wants{warning("1 of 3")},
			Cluster: down("cilium", 1, crash).With(func(c *cluster) { pair(c, spec(`nodeSelector: {kubernetes.io/hostname: w1}`)) })},
		{Name: "a Windows node", Want: wants{blocker("shop/web-0")}, Cluster: fenced().With(func(c *cluster) {
			c.Node("w3").Spec.Taints = nil
			c.Node("w3").Labels["kubernetes.io/os"] = "windows"
		})},

		{Name: "a network that another may have replaced", Cluster: beside("aws-node", "cilium"), Want: wants{warning("not certain")}},
		{Name: "beside a plugin of any name", Cluster: beside("kube-router", "mesh"), Want: wants{warning("not certain", "ops/mesh")}},
		{Name: "beside a chained plugin", Cluster: beside("calico-node", "istio-cni-node"), Want: wants{blocker("ops/calico-node")}},
		{Name: "Cilium on a cloud's plugin", Cluster: beside("cilium", "azure-cns"), Want: wants{blocker("ops/cilium")}},
		{Name: "thin Multus", Cluster: beside("kube-multus-ds", "canal"), Want: wants{warning("not certain")}},
		{Name: "thick Multus", Want: wants{blocker("multus")},
			Cluster: beside("kube-multus-ds", "canal", spec(`containers: [{name: a, image: "multus-cni:v4-thick"}]`))},
		{Name: "a pod has started since", Want: wants{warning("shop/web-0 was made after")},
			Cluster: beside("cilium", "aws-node").With(func(c *cluster) {
				pair(c)
				c.Pod("web-0").CreationTimestamp = c.Ago(time.Minute)
			})},
	}, health)
}
