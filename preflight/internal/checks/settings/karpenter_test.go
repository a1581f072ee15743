package settings

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// pool returns nodes of the NodePool general, which admits their instance type only.
func pool(count int, changes ...func(*cluster)) *cluster {
	own := map[string]string{"karpenter.sh/nodepool": "general", corev1.LabelInstanceTypeStable: "small"}
	return nodes("v1.34.3", count, own, func(c *cluster) {
		c.AddYAML(`{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: general}, spec: {template: {spec: {
			requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [small]}]}}}}`)
		for i := 1; i <= count; i++ {
			c.AddYAML(`{apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: claim-%d}, status: {nodeName: w%[1]d}}`, i)
		}
		for _, change := range changes {
			change(c)
		}
	})
}

func set(path, value string) func(*cluster) {
	return func(c *cluster) { c.Set("NodePool", "general", path, value) }
}

func budgets(list string) func(*cluster) { return set("spec.disruption.budgets", list) }

func grace(c *cluster) { c.Set("NodeClaim", "claim-1", "spec.terminationGracePeriod", "2h") }

// large adds a pod to w1 and to w2 that fits on no other node.
func large(changes ...fixtures.Change) func(*cluster) {
	return func(c *cluster) { c.AddStatefulSet("shop", "web", on("w1", "w2"), append(changes, cpu("3"))...) }
}

func TestKarpentersBudgets(t *testing.T) {
	dead := func(c *cluster) { c.Disconnect("w3") }
	activeNow := func(c *cluster) {
		budgets(fmt.Sprintf(`[{nodes: "0", schedule: "0 %d * * *", duration: 3h}]`, c.Now.UTC().Hour()))(c)
	}
	run(t, []checktest.Case{
		{Name: "a tenth rounds up", Cluster: pool(2)},
		{Name: "none", Cluster: pool(2, budgets(`[{nodes: "5"}, {nodes: "0"}]`)), Want: wants{blocker("never allow", "will not replace")}},
		{Name: "none for consolidation", Cluster: pool(2, budgets(`[{nodes: "0", reasons: [Empty, Underutilized]}]`))},
		{Name: "none for drift", Cluster: pool(2, budgets(`[{nodes: "0%", reasons: [Drifted]}]`)), Want: wants{blocker("Drifted")}},
		{Name: "none for some hours", Cluster: pool(2, activeNow), Want: wants{warning("will replace none before")}},
		{Name: "windows that leave no gap", Want: wants{blocker("never allow")}, Cluster: pool(2,
			budgets(`[{nodes: "0", schedule: "0 0 * * *", duration: 13h}, {nodes: "0", schedule: "0 12 * * *", duration: 13h}]`))},
		{Name: "a schedule that is not valid", Cluster: pool(2, budgets(`[{nodes: "1", schedule: "61 * * * *", duration: 1h}]`)),
			Want: wants{blocker("not valid")}},
		{Name: "a pool that is retired spends none", Cluster: pool(2, budgets(`[{nodes: "0"}]`)), Request: upgrade.Request{Strategy: "retire"}},
		{Name: "a node that never finished starting", Want: wants{blocker("claim-2", "StartupTaintsExist")}, Cluster: pool(2, func(c *cluster) {
			c.Set("NodeClaim", "claim-2", "status.conditions", "[{type: Initialized, status: Unknown, reason: StartupTaintsExist}]")
		})},
		{Name: "spent by a dead node", Cluster: pool(3, dead), Want: wants{blocker("is spent", "w3 counts against it")}},
		{Name: "room beside a dead node, whose pods are not waited for", Cluster: pool(3, func(c *cluster) {
			c.AddDeployment("shop", "web", on("w3"))
		}, dead, budgets(`[{nodes: "2"}]`))},
		{Name: "spent by a node that is going", Want: wants{warning("come back or go")}, Cluster: pool(3, func(c *cluster) {
			c.Node("w3").DeletionTimestamp = ptr.To(c.Ago(time.Minute))
		})},
	})
}

func TestKarpentersMarksAndGracePeriods(t *testing.T) {
	marked := func(value string) func(*cluster) {
		return func(c *cluster) {
			c.AddStatefulSet("shop", "web", on("w1"))
			annotate(c.Pod("web-0"), "karpenter.sh/do-not-disrupt", value)
			c.Pod("web-0").Status.StartTime = ptr.To(c.Ago(time.Hour))
		}
	}
	markedTemplate := func(nodes ...string) func(*cluster) {
		return func(c *cluster) {
			c.AddDeployment("shop", "web", nodes, func(t *template) { annotate(t, "karpenter.sh/do-not-disrupt", "true") })
		}
	}
	markedNode := func(c *cluster) { annotate(c.Node("w1"), "karpenter.sh/do-not-disrupt", "true") }
	inPool := set("spec.template.spec.terminationGracePeriod", "2h")
	run(t, []checktest.Case{
		{Name: "a marked pod", Cluster: pool(2, marked("true")), Want: wants{blocker("pod-eviction", "shop/web-0 is marked")}},
		{Name: "every replica and the template", Cluster: pool(2, markedTemplate("w1", "w2")),
			Want: wants{blocker("2 pods and the template", "annotate pod/web-0 pod/web-1 ", "patch deployment/web", "restarts the pods")}},
		{Name: "too many to name", Cluster: pool(2, markedTemplate(slices.Repeat(on("w1", "w2"), 11)...)),
			Want: wants{blocker("22 pods", "annotate pods --selector=")}},
		{Name: "a mark that is off", Cluster: pool(2, marked("false"))},
		{Name: "a mark that has run out", Cluster: pool(2, marked("30m"))},
		{Name: "a mark that will run out", Cluster: pool(2, marked("4h")), Want: wants{warning("for which the mark still holds")}},
		{Name: "a marked pod and the claim's limit", Cluster: pool(2, marked("true"), grace), Want: wants{warning("deletes the pods anyway")}},
		{Name: "a marked node, whatever the limit", Cluster: pool(2, markedNode, grace), Want: wants{blocker("Node w1 is marked")}},
		{Name: "a closed budget", Cluster: pool(2, closed()), Want: wants{blocker("pdb-headroom", "Karpenter will not replace w1")}},
		{Name: "the claim's limit ends it", Cluster: pool(2, closed(), grace), Want: wants{warning("deletes the pods anyway")}},
		{Name: "the pool's limit doesn't", Cluster: pool(2, closed(), inPool), Want: wants{blocker("shop/web")}},
		{Name: "the claim was not read", Want: wants{warning("NodeClaim, which was not read")},
			Cluster: pool(2, closed(), inPool, func(c *cluster) { c.Remove("NodeClaim", "claim-1") })},
		{Name: "a pod that tolerates its taint is not evicted", Cluster: pool(2, closed(toleratesAll)), Want: wants{warning("will not be evicted")}},
		{Name: "a budget at zero that the Eviction API would pass", Want: wants{blocker("allows no disruption", "never asked")},
			Cluster: pool(2, func(c *cluster) {
				c.AddStatefulSet("shop", "web", on("w1", "w3"))
				c.AddNode("w3")
				c.SetUnready(c.Pod("web-0"), time.Hour, "CrashLoopBackOff")
				c.MinAvailable("shop", "web", "1")
			}), Request: upgrade.Request{Nodes: "karpenter.sh/nodepool"}},
	})
}

func TestKarpentersNewNodes(t *testing.T) {
	limit := func(cores string) func(*cluster) { return set("spec.limits", `{cpu: "`+cores+`"}`) }
	tainted := set("spec.template.spec.taints", "[{key: new, effect: NoSchedule}]")
	tolerant := func(t *template) {
		t.Spec.Tolerations = []corev1.Toleration{{Key: "new", Operator: corev1.TolerationOpExists}}
	}
	labelNodes := func(key, value string) func(*cluster) {
		return func(c *cluster) {
			c.Node("w1").Labels[key] = value
			c.Node("w2").Labels[key] = value
		}
	}
	run(t, []checktest.Case{
		{Name: "a node for each pod", Cluster: pool(2, large())},
		{Name: "exactly at the limit", Cluster: pool(2, large(), limit("8"))},
		{Name: "over the limit", Cluster: pool(2, large(), limit("7")), Want: wants{blocker("shop/web", "cpu limit of 7")}},
		{Name: "over it until an empty node has gone", Cluster: pool(3, large(selects("tier", "web")), limit("8"),
			labelNodes("tier", "web"), set("spec.template.metadata.labels", "{tier: web}"))},
		{Name: "over it, with other sizes to choose from", Cluster: pool(2, large(), limit("7"), set("spec.template.spec.requirements", "[]")),
			Want: wants{warning("whether Karpenter adds a node")}},
		{Name: "another pool has room", Cluster: pool(2, large(), limit("7"), func(c *cluster) {
			c.AddYAML(`{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: spare}, spec: {template: {spec: {}}}}`)
		})},
		{Name: "a new taint", Cluster: pool(2, large(), tainted), Want: wants{blocker("tainted new:NoSchedule")}},
		{Name: "a new taint, and pods that gather on whichever node is last",
			Cluster: pool(3, tainted, func(c *cluster) { c.AddDeployment("shop", "web", on("w1", "w2")) }),
			Want:    wants{blocker("will not replace a node such as w", "in another order it stops at w")}},
		{Name: "a new taint that is tolerated", Cluster: pool(2, large(tolerant), tainted)},
		{Name: "a label that the template has lost", Cluster: pool(2, large(selects("tier", "web")), labelNodes("tier", "web")),
			Want: wants{blocker("node selector")}},
		{Name: "a label that the pool may choose", Cluster: pool(2, large(selects("tier", "web")), labelNodes("tier", "web"),
			set("spec.template.spec.requirements", "[{key: tier, operator: In, values: [batch, web]}]"))},
		{Name: "a zone that the pool has left", Want: wants{blocker("node selector")},
			Cluster: pool(2, large(selects(corev1.LabelTopologyZone, "a")), labelNodes(corev1.LabelTopologyZone, "a"),
				set("spec.template.spec.requirements", "[{key: topology.kubernetes.io/zone, operator: In, values: [b]}]"))},
		{Name: "a pool of a fixed size with no room to surge", Cluster: pool(2, set("spec.replicas", "2"), set("spec.limits", `{nodes: "2"}`)),
			Want: wants{blocker("spec.limits.nodes")}},
	})
}
