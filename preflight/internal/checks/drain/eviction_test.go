package drain

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

func one(changes ...fixtures.Change) *cluster {
	return workers(2, func(c *cluster) { c.AddDeployment("shop", "web", on("w1"), changes...) })
}

func TestEviction(t *testing.T) {
	finalizer := func(name string) fixtures.Change { return func(t *template) { t.Finalizers = []string{name} } }
	emptyDir := func(t *template) {
		t.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	}
	grace := func(seconds int64) fixtures.Change {
		return func(t *template) { t.Spec.TerminationGracePeriodSeconds = &seconds }
	}
	bare := func(namespace string) *cluster {
		return workers(2, func(c *cluster) { c.AddPod(namespace, "debug", "w1", fixtures.Template("debug"), nil) })
	}
	marked := func(t *template) { t.Annotations = map[string]string{"karpenter.sh/do-not-disrupt": "true"} }
	karpenter := func(c *cluster) { c.Node("w1").Labels["karpenter.sh/nodepool"] = "default" }
	checktest.Run(t, []checktest.Case{
		{Name: "a finalizer", Cluster: one(finalizer("example.com/flush")), Want: wants{warning("shop/web-0", "example.com/flush")}},
		{Name: "the Job controller's finalizer", Cluster: one(finalizer("batch.kubernetes.io/job-tracking"))},
		{Name: "an overdue finalizer", Cluster: one(finalizer("example.com/flush")).With(func(c *cluster) { c.Pod("web-0").DeletionTimestamp = ptr.To(c.Ago(time.Hour)) }),
			Want: wants{blocker("is terminating and doesn't go")}},
		{Name: "a pod that is just ending", Cluster: one().With(func(c *cluster) { c.Pod("web-0").DeletionTimestamp = ptr.To(c.Ago(time.Second)) })},
		{Name: "an unreachable node", Cluster: one().With(func(c *cluster) { c.Disconnect("w1") }), Want: wants{blocker("no kubelet on w1")}},
		{Name: "an unreachable node with nothing to evict", Cluster: one().With(func(c *cluster) { agent(c, "w2"); c.Disconnect("w2") })},
		{Name: "a bare pod is lost", Cluster: bare("shop"), Want: wants{warning("deleted for good", "shop/debug")}},
		{Name: "a bare pod of the platform", Cluster: bare("openshift-marketplace"), Want: wants{info("deleted for good")}},
		{Name: "a bare pod without force", Cluster: bare("shop"), Request: upgrade.Request{DrainForce: ptr.To(false)}, Want: wants{blocker("--force")}},
		{Name: "emptyDir", Cluster: one(emptyDir)},
		{Name: "emptyDir that may not be deleted", Cluster: one(emptyDir), Request: upgrade.Request{DrainDeleteEmptyDir: ptr.To(false)}, Want: wants{blocker("--delete-emptydir-data")}},
		{Name: "grace beyond the timeout", Cluster: one(grace(86400)), Request: upgrade.Request{Platform: "aks"}, Want: wants{warning("30 minutes", "shop/web")}},
		{Name: "grace within it", Cluster: one(grace(600)), Request: upgrade.Request{Platform: "aks"}},
		{Name: "grace that the platform overrides", Cluster: one(grace(86400)), Request: upgrade.Request{Platform: "tkgi"}},
		{Name: "tolerates the cordon", Cluster: one(toleratesAll), Want: wants{warning("Deployment shop/web may land on the node")}},
		{Name: "tolerates the cordon of a drain that repeats", Cluster: one(toleratesAll), Request: upgrade.Request{Platform: "eks"}, Want: wants{warning("lands on the same node again")}},
		{Name: "do-not-disrupt under Karpenter", Cluster: one(marked).With(karpenter), Want: wants{blocker("Karpenter will not replace w1")}},
		{Name: "do-not-disrupt with a limit", Cluster: one(marked).With(karpenter).With(func(c *cluster) {
			c.AddYAML(`{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {terminationGracePeriod: 2h}}}}`)
		}), Want: wants{warning("terminationGracePeriod of 2h")}},
		{Name: "do-not-disrupt elsewhere", Cluster: one(marked)},
	}, podEviction)
}

func TestDowntime(t *testing.T) {
	deploy := func(nodes int, placed []string, changes ...fixtures.Change) *cluster {
		return workers(nodes, func(c *cluster) { c.AddDeployment("shop", "web", placed, changes...) })
	}
	local := func() *cluster {
		return one().With(func(c *cluster) { volume(c, c.Pod("web-0"), corev1.LabelHostname, "w1") })
	}
	critical := func(t *template) { t.Spec.PriorityClassName = "system-cluster-critical" }
	checktest.Run(t, []checktest.Case{
		{Name: "two replicas under a budget", Cluster: minimum("1", "w1", "w1")},
		{Name: "two replicas with room to stay apart", Cluster: deploy(4, on("w1", "w2"))},
		{Name: "each workload has its own finding", Cluster: one().With(func(c *cluster) { c.AddDeployment("shop", "cart", on("w2")) }),
			Want: wants{warning("shop/web will briefly"), warning("shop/cart will briefly")}},
		{Name: "the platform's are a note", Cluster: workers(2, func(c *cluster) { c.AddDeployment("kube-system", "dns", on("w1")) }), Want: wants{info("kube-system/dns")}},
		{Name: "both replicas on one node", Cluster: deploy(3, on("w2", "w2")), Want: wants{warning("2 replicas", "turn of w2")}},
		{Name: "a refused eviction is no downtime", Cluster: minimum("1", "w1")},
		{Name: "one replica on each node", Cluster: deploy(3, on("w1", "w2", "w3"), fixtures.OnePerNode), Want: wants{warning("pods Pending while a node is out", "anti-affinity")}},
		{Name: "a local volume in place", Cluster: local(), Want: wants{warning("as long as a node is out")}},
		{Name: "a local volume on a replaced node", Cluster: local(), Request: upgrade.Request{Strategy: "replace"}, Want: wants{warning("can't run again")}},
		{Name: "the only node of a zone is replaced", Request: upgrade.Request{Platform: "eks"}, Cluster: one().With(func(c *cluster) {
			zones(c, "a", "b")
			volume(c, c.Pod("web-0"), corev1.LabelTopologyZone, "a")
		}), Want: wants{warning("another zone"), warning("briefly")}},
		{Name: "the only node of a zone is reimaged", Request: upgrade.Request{Platform: "aks"}, Cluster: one().With(func(c *cluster) {
			zones(c, "a", "b")
			volume(c, c.Pod("web-0"), corev1.LabelTopologyZone, "a")
		}), Want: wants{warning("no Ready pod")}},
		{Name: "a local volume is not a zone's", Request: upgrade.Request{Strategy: "replace"},
			Cluster: local().With(func(c *cluster) { zones(c, "a", "b") }), Want: wants{warning("can't run again")}},
		{Name: "a critical pod without a host port", Cluster: deploy(2, on("w1", "w2", ""), critical, hostPort(corev1.ProtocolTCP)),
			Want: wants{warning("is critical", "host port 80"), warning("pods Pending")}},
		{Name: "Pending behind a cordon", Cluster: deploy(2, on("w1", ""), fixtures.OnePerNode).With(func(c *cluster) { c.Cordon("w2") }),
			Want: wants{warning("Pending pod already", "w2: cordoned"), warning("as long as a node is out")}},
		{Name: "a single node", Cluster: deploy(1, on("w1")), Want: wants{info("only node")}},
	}, downtime)
}
