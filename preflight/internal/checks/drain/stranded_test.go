package drain

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// Two nodes come back together. If the two small pods spread over them first, what is left may be too little.
func TestPodsThatOnlySomeRollsStrand(t *testing.T) {
	packed := func(cpu string) *cluster {
		return workers(2, func(c *cluster) {
			c.AddDeployment("shop", "big", on("w1"), fixtures.Requests(cpu, "1Gi"))
			c.AddDeployment("shop", "small", on("w2", "w2"), fixtures.Requests("2", "1Gi"))
		})
	}
	together := upgrade.Request{MaxUnavailable: "2"}
	big := warning("shop/big will have no Ready pod")
	small := warning("shop/small will have no Ready pod")
	checktest.Run(t, []checktest.Case{
		{Name: "it depends on the order", Cluster: packed("3"), Request: together,
			Want: wants{big, small, warning("shop/big may be left with pods that can't run again")}},
		{Name: "any order fits", Cluster: packed("2"), Request: together, Want: wants{big, small}},
	}, downtime)
}

func TestAWorkloadThatLosesItsNodes(t *testing.T) {
	web := func(nodes []string, changes ...fixtures.Change) *cluster {
		return workers(3, func(c *cluster) { c.AddDeployment("shop", "web", nodes, changes...) })
	}
	pinned := func() *cluster { return web(on("w1"), selects(corev1.LabelHostname, "w1")) }
	crowded := func(changes ...fixtures.Change) *cluster {
		return web(on("w1", "w2"), append(changes, cpu("3"))...).With(func(c *cluster) { agent(c, "w3", cpu("2")) })
	}
	pause := func(t *template) { t.Spec.Containers[0].Image = "registry.k8s.io/pause:3.9" }
	surge := upgrade.Request{Strategy: "surge"}
	retire := upgrade.Request{Strategy: "retire", Nodes: corev1.LabelHostname + " in (w1,w2)"}
	blocked := wants{blocker("shop/web will be left with no pod that can run")}
	warned := wants{warning("shop/web will be left with pods that can't run again")}
	checktest.Run(t, []checktest.Case{
		{Name: "tied to a name that goes", Cluster: pinned(), Request: surge, Want: blocked},
		{Name: "tied to a name that stays", Cluster: pinned(), Want: wants{warning("as long as a node is out")}},
		{Name: "tied by an operator", Request: surge, Want: warned, Cluster: pinned().With(func(c *cluster) {
			operator := metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Shop", Name: "shop", Controller: new(true)}
			c.Find("Deployment", "web").SetOwnerReferences([]metav1.OwnerReference{operator})
		})},
		{Name: "no room on what remains", Request: retire, Want: blocked,
			Cluster: web(on("w1", "w2"), cpu("3")).With(func(c *cluster) { agent(c, "w3", cpu("2")) })},
		{Name: "placeholders", Request: retire, Want: warned, Cluster: crowded(pause, priority(-10))},
		{Name: "real work of a low priority", Request: retire, Want: blocked, Cluster: crowded(priority(-10))},
		{Name: "the pause image alone", Request: retire, Want: blocked, Cluster: crowded(pause)},
		{Name: "room for one of two", Cluster: web(on("w1", "w2"), cpu("3")), Request: retire, Want: warned},
		{Name: "room for both", Cluster: web(on("w1", "w2"), cpu("2")), Request: retire},
		{Name: "another scheduler may find room", Request: retire,
			Cluster: web(on("w1", "w2"), cpu("3"), spec(`schedulerName: other`)).With(func(c *cluster) { agent(c, "w3", cpu("2")) })},
		{Name: "a taint that the new nodes may lack", Request: surge, Want: warned, Cluster: web(on("w1")).With(func(c *cluster) {
			for _, node := range on("w1", "w2", "w3") {
				c.Node(node).Spec.Taints = []corev1.Taint{{Key: "old", Effect: corev1.TaintEffectNoSchedule}}
			}
		})},
	}, downtime)
}

func TestNodesThatAreStillJoining(t *testing.T) {
	const starting = "node.cilium.io/agent-not-ready"
	green := func(age time.Duration, taint string, changes ...fixtures.Change) *cluster {
		return workers(3, func(c *cluster) {
			c.AddDeployment("shop", "web", on("w1", "w2"), changes...)
			c.Node("w3").CreationTimestamp = c.Ago(age)
			c.Node("w3").Spec.Taints = []corev1.Taint{{Key: taint, Effect: corev1.TaintEffectNoSchedule}}
		})
	}
	notReady := func(age time.Duration) *cluster {
		return green(age, corev1.TaintNodeNotReady).With(func(c *cluster) {
			c.SetCondition("w3", corev1.NodeReady, corev1.ConditionFalse, 20*time.Second)
		})
	}
	retire := upgrade.Request{Strategy: "retire", Nodes: corev1.LabelHostname + " in (w1,w2)"}
	wait := warning("workload-downtime", "w3", "Wait until")
	blocked := wants{blocker("no pod that can run")}
	checktest.Run(t, []checktest.Case{
		{Name: "its agent is starting", Cluster: green(time.Minute, starting), Request: retire, Want: wants{wait}},
		{Name: "its kubelet is starting", Cluster: notReady(20 * time.Second), Request: retire, Want: wants{wait}},
		{Name: "under a budget", Request: retire, Want: wants{wait, warning("drain-rehearsal", "finished joining", "Wait until")},
			Cluster: green(time.Minute, starting).With(func(c *cluster) { c.MaxUnavailable("shop", "web", "1") })},
		{Name: "its agent never started", Cluster: green(time.Hour, starting), Request: retire, Want: blocked},
		{Name: "it was Ready and failed", Cluster: notReady(5 * time.Minute), Request: retire, Want: blocked},
		{Name: "a taint that lasts", Cluster: green(time.Minute, "dedicated"), Request: retire, Want: blocked},
		{Name: "no room there either", Request: retire, Want: blocked,
			Cluster: green(time.Minute, starting, cpu("3")).With(func(c *cluster) { agent(c, "w3", cpu("2")) })},
	}, downtime, roll)
}

func TestPodsThatANewTaintKeepsOutAreNotBrieflyDown(t *testing.T) {
	const master = "node-role.kubernetes.io/master"
	tolerating := func(key string) *cluster {
		c := fixtures.New("v1.23.4")
		c.AddNode("w1")
		for _, name := range on("m1", "m2") {
			node := c.AddManager(name)
			node.Labels["tier"] = "top"
			node.Spec.Taints = []corev1.Taint{{Key: master, Effect: corev1.TaintEffectNoSchedule}}
		}
		c.AddDeployment("shop", "web", on("m1"), selects("tier", "top"), spec(`tolerations: [{operator: Exists, key: "`+key+`"}]`))
		return c
	}
	request := upgrade.Request{Platform: "kubeadm", To: "1.24"}
	checktest.Run(t, []checktest.Case{
		{Name: "only the old taint", Cluster: tolerating(master), Request: request, Want: wants{warning("can't run again")}},
		{Name: "any taint", Cluster: tolerating(""), Request: request, Want: wants{warning("no Ready pod")}},
	}, downtime)
}

func TestPodsThatCannotStartAreNotBrieflyDown(t *testing.T) {
	c := fixtures.New("v1.32.4")
	c.AddNode("w1")
	c.AddNode("w2")
	c.AddDeployment("shop", "web", on("w1", "w2"), spec(`volumes: [{name: a, gitRepo: {repository: a}}]`))
	checktest.Run(t, []checktest.Case{{
		Name: "a volume type that the target drops", Cluster: c, Request: upgrade.Request{To: "1.33"},
		Want: wants{warning("can't run again", "gitRepo", "init container")},
	}}, downtime)
}

func TestAStatefulSetThatLosesItsMajority(t *testing.T) {
	db := func(nodes ...string) *cluster {
		return workers(3, func(c *cluster) {
			c.AddStatefulSet("shop", "db", nodes)
			for i, node := range nodes {
				volume(c, c.Pod(fmt.Sprint("db-", i)), corev1.LabelHostname, node)
			}
		})
	}
	spread := func() *cluster { return db("w1", "w2", "w3") }
	together := upgrade.Request{MaxUnavailable: "2"}
	pending := warning("pods Pending")
	checktest.Run(t, []checktest.Case{
		{Name: "two on one node", Cluster: db("w1", "w1", "w2"), Want: wants{pending, warning("majority", "1 of 3", "w1")}},
		{Name: "one on each node", Cluster: spread(), Want: wants{pending}},
		{Name: "two nodes at once", Cluster: spread(), Request: together, Want: wants{pending, warning("majority")}},
		{Name: "two nodes at once, under a budget", Request: together, Want: wants{pending},
			Cluster: spread().With(func(c *cluster) { c.MaxUnavailable("shop", "db", "1") })},
		{Name: "all on one node", Cluster: db("w1", "w1", "w1"), Want: wants{warning("no Ready pod")}},
		{Name: "no state", Want: wants{pending, info("majority")}, Request: together, Cluster: workers(3, func(c *cluster) {
			c.AddStatefulSet("shop", "db", on("w1", "w2", "w3"), fixtures.OnePerNode)
		})},
	}, downtime)
}
