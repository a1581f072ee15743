package settings

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

func TestPlans(t *testing.T) {
	plan := func(spec string, changes ...func(*cluster)) *cluster {
		return nodes("v1.34.3+rke2r1", 2, nil, func(c *cluster) {
			c.AddYAML(`{apiVersion: upgrade.cattle.io/v1, kind: Plan, metadata: {namespace: up, name: agents},
				spec: {upgrade: {image: rancher/rke2-upgrade}, nodeSelector: {}, concurrency: 1, %s}}`, spec)
			for _, change := range changes {
				change(c)
			}
		})
	}
	bare := func(c *cluster) { c.AddPod("shop", "debug", "w1", fixtures.Template("debug"), nil) }
	run(t, []checktest.Case{
		{Name: "only a cordon", Cluster: plan("cordon: true", closed())},
		{Name: "a drain, with the Job's deadline", Cluster: plan("drain: {}", closed()), Want: wants{blocker("fail after 15")}},
		{Name: "a timeout in nanoseconds", Cluster: plan("drain: {timeout: 300000000000}", closed()), Want: wants{blocker("fail after 5")}},
		{Name: "no deadline", Cluster: plan("drain: {}, jobActiveDeadlineSecs: 0", closed()), Want: wants{blocker("never finish")}},
		{Name: "no concurrency", Want: wants{blocker("takes no node")},
			Cluster: plan("cordon: true", func(c *cluster) { c.Set("Plan", "agents", "spec.concurrency", "0") })},
		{Name: "a pod that the drain doesn't select", Cluster: plan("drain: {podSelector: {matchLabels: {app: other}}}", closed()),
			Want: wants{warning("will not be evicted")}},
		{Name: "not forced", Cluster: plan("drain: {}", bare), Want: wants{blocker("shop/debug", "not forced")}},
		{Name: "forced", Cluster: plan("drain: {force: true}", bare), Want: wants{warning("deleted for good")}},
		{Name: "no eviction", Cluster: plan("drain: {disableEviction: true}", closed()), Want: wants{warning("without asking")}},
		{Name: "a Plan for the OS", Want: wants{blocker("never finish")},
			Cluster: plan("cordon: true", closed(), func(c *cluster) { c.Set("Plan", "agents", "spec.upgrade.image", "suse/os") })},
		{Name: "a node left out", Want: wants{warning("left out: w2")},
			Cluster: plan("cordon: true", func(c *cluster) { c.Node("w2").Labels["plan.upgrade.cattle.io/agents"] = "disabled" })},
		{Name: "a taint", Want: wants{warning("doesn't tolerate")}, Cluster: plan("cordon: true", func(c *cluster) {
			c.Node("w2").Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
		})},
	})
}

func TestAPlanForTheManagers(t *testing.T) {
	// The first nodes are managers, and the first of those are etcd's members. The Plan selects every node.
	servers := func(count, managers, members, concurrency int) *cluster {
		return nodes("v1.34.3+k3s1", count, nil, func(c *cluster) {
			for i := 1; i <= managers; i++ {
				c.Node(fmt.Sprint("w", i)).Labels["node-role.kubernetes.io/control-plane"] = "true"
			}
			for i := 1; i <= members; i++ {
				c.Node(fmt.Sprint("w", i)).Labels["node-role.kubernetes.io/etcd"] = "true"
			}
			c.AddYAML(`{apiVersion: upgrade.cattle.io/v1, kind: Plan, metadata: {namespace: up, name: servers},
				spec: {upgrade: {image: rancher/k3s-upgrade}, nodeSelector: {}, concurrency: %d}}`, concurrency)
		})
	}
	run(t, []checktest.Case{
		{Name: "one of three", Cluster: servers(3, 3, 3, 1)},
		{Name: "two of three", Cluster: servers(3, 3, 3, 2), Want: wants{blocker("2 of etcd's 3 members", `"concurrency":1`)}},
		{Name: "two of five", Cluster: servers(5, 5, 5, 2)},
		{Name: "three of five", Cluster: servers(5, 5, 5, 3), Want: wants{blocker("loses its quorum")}},
		{Name: "a lone member", Cluster: servers(1, 1, 1, 3)},
		{Name: "among workers", Cluster: servers(6, 3, 3, 2), Want: wants{warning("may restart 2")}},
		{Name: "RKE2 runs etcd by default", Cluster: servers(3, 3, 0, 3), Request: upgrade.Request{Platform: "rke2"},
			Want: wants{blocker("3 of etcd's 3 members")}},
		{Name: "unless its pods show otherwise", Request: upgrade.Request{Platform: "rke2"},
			Cluster: servers(3, 3, 0, 3).With(func(c *cluster) { c.AddStaticPod("kube-apiserver", "w1") }),
			Want:    wants{warning("taken to be external")}},
		{Name: "an external datastore", Cluster: servers(3, 3, 0, 3), Want: wants{warning("the API may not answer")}},
	})
}

func TestTalos(t *testing.T) {
	talos := func(release string, build func(*cluster)) *cluster {
		return nodes("v1.33.5", 2, nil, func(c *cluster) {
			c.Node("w1").Status.NodeInfo.OSImage = "Talos (" + release + ")"
			c.Node("w2").Status.NodeInfo.OSImage = "Talos (" + release + ")"
			build(c)
		})
	}
	run(t, []checktest.Case{
		{Name: "Kubernetes", Cluster: talos("v1.11.2", closed()), Request: upgrade.Request{To: "1.34"},
			Want: wants{warning("upgrader-settings", "in an upgrade of Talos itself", "shop/web")}},
		{Name: "the OS", Cluster: talos("v1.13.2", closed()), Request: upgrade.Request{To: "1.14.0"}, Want: wants{blocker("shop/web", "fail after 5")}},
		{Name: "an OS that reboots regardless", Cluster: talos("v1.11.2", closed()), Request: upgrade.Request{To: "1.12.0"},
			Want: wants{warning("shop/web", "deletes the pods anyway")}},
		{Name: "an OS that still caps Kubernetes", Cluster: talos("v1.10.1", func(*cluster) {}), Request: upgrade.Request{To: "1.10.7"},
			Want: wants{warning("up to 1.33")}},
	})
}

func TestKOps(t *testing.T) {
	kops := func(build func(*cluster)) *cluster {
		return nodes("v1.34.3", 2, map[string]string{"kops.k8s.io/instancegroup": "nodes"}, build)
	}
	failing := func(class string) func(*cluster) {
		return func(c *cluster) {
			c.AddStatefulSet("kube-system", "dns", on("w2"), func(t *template) { t.Spec.PriorityClassName = class })
			c.SetUnready(c.Pod("dns-0"), time.Hour, "CrashLoopBackOff")
		}
	}
	run(t, []checktest.Case{
		{Name: "a critical pod fails", Cluster: kops(failing("system-cluster-critical")), Want: wants{blocker("kube-system/dns-0", "validation")}},
		{Name: "another pod fails", Cluster: kops(failing(""))},
		{Name: "a node is not Ready", Cluster: kops(func(c *cluster) { c.Disconnect("w2") }), Want: wants{blocker("w2 is not Ready")}},
		{Name: "no surge away from AWS", Cluster: kops(crowded), Want: wants{blocker("shop/web")}},
		{Name: "a surge on AWS", Cluster: kops(func(c *cluster) {
			crowded(c)
			c.Node("w1").Spec.ProviderID = "aws:///a/i-1"
		})},
	})
}

func TestHostedPools(t *testing.T) {
	eks := func(build func(*cluster)) *cluster {
		return nodes("v1.34.3-eks-1", 2, map[string]string{"eks.amazonaws.com/nodegroup": "blue"}, build)
	}
	// Each pod can run on w1 only, and the second can't go until the first is back.
	pinned := func(c *cluster) {
		c.AddStatefulSet("shop", "a", on("w1"), labelled("set", "db"), selects(corev1.LabelHostname, "w1"))
		c.AddStatefulSet("shop", "b", on("w2"), labelled("set", "db"), selects(corev1.LabelHostname, "w2"))
		c.AddBudget("shop", "db", policyv1.PodDisruptionBudgetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"set": "db"}}, MinAvailable: ptr.To(intstr.FromInt32(1)),
		})
	}
	green := func(changes ...fixtures.Change) *cluster {
		return eks(func(c *cluster) {
			c.Node("w2").Labels["eks.amazonaws.com/nodegroup"] = "green"
			c.AddDeployment("shop", "web", on("w1", "w1"), changes...)
			c.MaxUnavailable("shop", "web", "1")
		})
	}
	retire := upgrade.Request{Strategy: "retire", Nodes: "eks.amazonaws.com/nodegroup=blue"}
	fargate := nodes("v1.34.3-eks-1", 2, map[string]string{"eks.amazonaws.com/compute-type": "fargate"}, func(c *cluster) {
		c.AddStatefulSet("kube-system", "dns", on("w1", "w2"), cpu("4"))
		c.MaxUnavailable("kube-system", "dns", "1")
		c.Pod("dns-0").Spec.SchedulerName = "fargate-scheduler"
		c.Pod("dns-1").Spec.SchedulerName = "fargate-scheduler"
	})
	run(t, []checktest.Case{
		{Name: "EKS surges", Cluster: eks(crowded)},
		{Name: "EKS gives new names", Cluster: eks(pinned), Want: wants{blocker("shop/db")}},
		{Name: "AKS keeps them", Cluster: nodes("v1.34.3", 2, map[string]string{"kubernetes.azure.com/agentpool": "user"}, pinned)},
		{Name: "AKS surges too", Cluster: nodes("v1.34.3", 2, map[string]string{"kubernetes.azure.com/agentpool": "user"}, crowded)},
		{Name: "Fargate starts a node for each pod", Cluster: fargate},
		{Name: "blue is retired", Cluster: green(), Request: retire},
		{Name: "blue is retired under a pod that needs it", Cluster: green(selects("eks.amazonaws.com/nodegroup", "blue")), Request: retire,
			Want: wants{blocker("shop/web")}},
	})
}

func TestDescheduler(t *testing.T) {
	with := func(policy string) *cluster {
		return nodes("v1.34.3-eks-1", 2, map[string]string{"eks.amazonaws.com/nodegroup": "blue"}, func(c *cluster) {
			c.AddDeployment("ops", "rebalance", on("w1"), func(t *template) { t.Spec.Containers[0].Image = "mirror.example/descheduler:v0.33.0" })
			c.AddYAML(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ops, name: rules}, data: {policy.yaml: %q}}`,
				"{kind: DeschedulerPolicy, "+policy+"}")
		})
	}
	unread := func(c *cluster) { c.Remove("ConfigMap", "rules") }
	profile := func(arguments string) string {
		return fmt.Sprintf("profiles: [{plugins: {deschedule: {enabled: [%s]}}, pluginConfig: [{name: %[1]s, args: {%s}}]}]", taintPlugin, arguments)
	}
	run(t, []checktest.Case{
		{Name: "it enforces every taint", Cluster: with(profile("")), Want: wants{warning("cordons all of blue", "ops/rules")}},
		{Name: "in the first format", Cluster: with("strategies: {" + taintPlugin + ": {enabled: true}}"), Want: wants{warning("descheduler")}},
		{Name: "it excludes the cordon", Cluster: with(profile("excludedTaints: [node.kubernetes.io/unschedulable]"))},
		{Name: "it includes only others", Cluster: with(profile("includedTaints: [spot]"))},
		{Name: "it minds no taint", Cluster: with("profiles: []")},
		{Name: "its policy was not read", Cluster: with("profiles: []").With(unread), Want: wants{warning("may evict")}},
		{Name: "nor is any node cordoned early", Cluster: with("profiles: []").With(unread), Request: upgrade.Request{Upgrader: "kubectl-drain"}},
		{Name: "it is off", Cluster: with(profile("")).With(func(c *cluster) { c.Remove("Deployment", "rebalance") })},
	})
}
