package drain

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func minimum(value string, nodes ...string) *cluster {
	return workers(3, func(c *cluster) {
		c.AddDeployment("shop", "web", nodes)
		c.MinAvailable("shop", "web", value)
	})
}

func maximum(value string, nodes ...string) *cluster {
	return workers(3, func(c *cluster) {
		c.AddDeployment("shop", "web", nodes)
		c.MaxUnavailable("shop", "web", value)
	})
}

func budgetOf(c *cluster, name string) *policyv1.PodDisruptionBudget {
	return c.Find("PodDisruptionBudget", name).(*policyv1.PodDisruptionBudget)
}

func TestBudgetArithmetic(t *testing.T) {
	runStalls(t, []checktest.Case{
		{Name: "one replica under minAvailable 1", Cluster: minimum("1", "w2"),
			Want: wants{blocker("pdb-headroom", "needs 1 of 1 pod", "draining w2 will never finish", "scale deployment/web --replicas=2")}},
		{Name: "one replica under maxUnavailable 1", Cluster: maximum("1", "w2")},
		{Name: "80% rounds up to every pod", Cluster: minimum("80%", "w1", "w2", "w3"), Want: wants{blocker("needs 3 of 3", "--replicas=5")}},
		{Name: "66% leaves one", Cluster: minimum("66%", "w1", "w2", "w3")},
		{Name: "maxUnavailable 0", Cluster: maximum("0", "w1", "w2"), Want: wants{blocker(`"maxUnavailable":1`)}},
		{Name: "1% rounds up to one", Cluster: maximum("1%", "w1", "w2")},
		{Name: "no pods", Cluster: minimum("1")},
		{Name: "neither limit", Cluster: minimum("1", "w1", "w2").With(func(c *cluster) { budgetOf(c, "web").Spec.MinAvailable = nil }),
			Want: wants{blocker("neither minAvailable nor maxUnavailable")}},
		{Name: "pods outside the upgraded pool", Cluster: minimum("1", "w2"), Request: upgrade.Request{Nodes: corev1.LabelHostname + "=w1"}},
		{Name: "no drain", Cluster: minimum("1", "w2"), Request: upgrade.Request{Strategy: "restart"}},
		{Name: "GKE deletes the pod after its timeout", Cluster: minimum("1", "w2"), Request: upgrade.Request{Platform: "gke"},
			Want: wants{warning("GKE deletes the pods anyway")}},
		{Name: "EKS fails", Cluster: minimum("1", "w2"), Request: upgrade.Request{Platform: "eks"}, Want: wants{blocker("will fail after 15 minutes")}},
		{Name: "TKGI names the instance", Cluster: minimum("1", "w2").With(func(c *cluster) { c.Node("w2").Labels["bosh.id"] = "abc" }),
			Want: wants{blocker("BOSH instance worker/abc")}},
		{Name: "every blocker is listed", Cluster: minimum("1", "w1").With(func(c *cluster) {
			c.AddDeployment("shop", "cart", on("w3"))
			c.MinAvailable("shop", "cart", "1")
		}), Want: wants{blocker("shop/web", "w1"), blocker("shop/cart", "w3")}},
		{Name: "a status that is behind", Cluster: maximum("1", "w1", "w2").With(func(c *cluster) { budgetOf(c, "web").Generation = 2 }),
			Want: wants{warning("pdb-headroom", "stored status", "observedGeneration 1")}},
		{Name: "a status that is closed for no reason", Cluster: maximum("1", "w1", "w2").With(func(c *cluster) { budgetOf(c, "web").Status.DisruptionsAllowed = 0 }),
			Want: wants{warning("stored status")}},
		{Name: "budgets not readable", Cluster: minimum("1", "w2"), Forbidden: []*snapshot.View{views.Budgets.View}, Status: report.StatusUnknown},
		{Name: "the budget counts pods that are not in the input", Cluster: minimum("2", "w1", "w2", "w3").With(func(c *cluster) {
			c.Remove("Pod", "web-2")
			c.Remove("ReplicaSet", "web-rs")
		}), Want: wants{warning("pods of this budget that were not read")}},
	})
}

func TestUnreadyPods(t *testing.T) {
	unready := func(c *cluster, since time.Duration, waiting string, pods ...string) *cluster {
		for _, name := range pods {
			c.SetUnready(c.Pod(name), since, waiting)
		}
		return c
	}
	crashing := func() *cluster {
		return unready(maximum("1", "w1", "w2"), time.Minute, "CrashLoopBackOff", "web-0", "web-1")
	}
	runStalls(t, []checktest.Case{
		{Name: "crash loops have spent the budget", Cluster: crashing(), Want: wants{blocker("CrashLoopBackOff", `"unhealthyPodEvictionPolicy":"AlwaysAllow"`)}},
		{Name: "AlwaysAllow", Cluster: crashing().With(func(c *cluster) { budgetOf(c, "web").Spec.UnhealthyPodEvictionPolicy = ptr.To(policyv1.AlwaysAllow) })},
		{Name: "a lone unready pod under maxUnavailable 1", Cluster: unready(maximum("1", "w1"), time.Hour, "", "web-0"), Want: wants{blocker("unready for 60 minutes")}},
		{Name: "long unready", Cluster: unready(minimum("2", "w1", "w2", "w3"), time.Hour, "", "web-2"), Want: wants{blocker("draining w1")}},
		{Name: "only starting", Cluster: unready(minimum("2", "w1", "w2", "w3"), time.Minute, "", "web-2"), Want: wants{warning("only starting")}},
		{Name: "the unready pod goes first", Cluster: unready(minimum("2", "w1", "w2", "w3"), time.Hour, "", "web-0"), Want: wants{warning("whether a new pod turns Ready")}},
	})
}

func TestOwnersWithoutScale(t *testing.T) {
	add := func(c *cluster, node, apiVersion, kind string) *corev1.Pod {
		return ownedBy(c.AddPod("shop", "other", node, fixtures.Template("web"), nil), apiVersion, kind, "other")
	}
	runStalls(t, []checktest.Case{
		{Name: "a Job's pod breaks maxUnavailable", Cluster: maximum("1", "w1", "w2").With(func(c *cluster) { add(c, "w3", "batch/v1", "Job") }),
			Want: wants{blocker("can't be computed", "Job shop/other", `"minAvailable":`)}},
		{Name: "unless the Job is cleared away when it ends", Cluster: maximum("1", "w1", "w2").With(func(c *cluster) {
			add(c, "w3", "batch/v1", "Job")
			c.AddYAML(`{apiVersion: batch/v1, kind: Job, metadata: {namespace: shop, name: other}, spec: {ttlSecondsAfterFinished: 60}}`)
		}), Want: wants{warning("a Job ending")}},
		{Name: "an integer minAvailable needs no scale", Cluster: minimum("1", "w1", "w2").With(func(c *cluster) { add(c, "w3", "batch/v1", "Job") })},
		{Name: "a protected Job may end in time", Request: upgrade.Request{Platform: "eks"}, Cluster: workers(2, func(c *cluster) {
			add(c, "w1", "batch/v1", "Job")
			c.MinAvailable("shop", "web", "1")
		}), Want: wants{warning("may fail after 15 minutes", "a Job ending")}},
		{Name: "a CronJob will break it", Cluster: maximum("1", "w1", "w2").With(func(c *cluster) {
			c.AddYAML(`{apiVersion: batch/v1, kind: CronJob, metadata: {namespace: shop, name: export},
				spec: {schedule: "@daily", jobTemplate: {spec: {template: {metadata: {labels: {app: web}}}}}}}`)
		}), Want: wants{warning("CronJob export")}},
		{Name: "the status shows an owner with no scale", Cluster: workers(2, func(c *cluster) {
			add(c, "w1", "example.com/v1", "Machine")
			c.MaxUnavailable("shop", "web", "1").Status = policyv1.PodDisruptionBudgetStatus{}
		}), Want: wants{blocker("Machine shop/other has no scale")}},
		{Name: "an unknown controller may let go", Cluster: workers(2, func(c *cluster) {
			add(c, "w1", "example.com/v1", "Machine")
			c.MinAvailable("shop", "web", "1")
		}), Want: wants{warning("what the controller of Machine shop/other does")}},
		{Name: "only bare pods", Cluster: workers(2, func(c *cluster) {
			c.AddPod("shop", "lone", "w1", fixtures.Template("web"), nil)
			c.MaxUnavailable("shop", "web", "1")
		}), Want: wants{blocker("only pods without a controller"), warning("deleted for good")}},
	})
}

func TestOverlap(t *testing.T) {
	second := func(c *cluster) {
		c.AddBudget("shop", "all", policyv1.PodDisruptionBudgetSpec{Selector: matching(), MaxUnavailable: ptr.To(intstr.FromInt32(5))})
	}
	runStalls(t, []checktest.Case{
		{Name: "two open budgets", Cluster: maximum("1", "w1", "w2").With(second), Want: wants{blocker("pdb-overlap", "shop/all and shop/web", "every pod")}},
		{Name: "over pods that no drain evicts", Cluster: workers(2, func(c *cluster) {
			ownedBy(c.AddPod("shop", "web", "w1", fixtures.Template("web"), nil), "apps/v1", "DaemonSet", "web")
			c.MinAvailable("shop", "web", "1")
		}).With(second)},
	})
}

func TestOperators(t *testing.T) {
	guard := func(c *cluster, namespace, name string, limit int, pairs ...string) *policyv1.PodDisruptionBudget {
		return c.AddBudget(namespace, name, policyv1.PodDisruptionBudgetSpec{Selector: matching(pairs...), MinAvailable: ptr.To(intstr.FromInt(limit))})
	}
	postgres := func(clusterLabel, roleLabel, primary string, nodes ...string) *cluster {
		return workers(3, func(c *cluster) {
			for i, node := range nodes {
				role := map[bool]string{true: primary, false: "replica"}[i == 0]
				pod := c.AddPod("shop", fmt.Sprint("db-", i), node, fixtures.Template("db", labelled(clusterLabel, "db", roleLabel, role)), nil)
				volume(c, ownedBy(pod, "example.com/v1", "Cluster", "db"), corev1.LabelHostname, node)
			}
			guard(c, "shop", "db-primary", 1, clusterLabel, "db", roleLabel, primary)
			if len(nodes) > 2 {
				guard(c, "shop", "db", len(nodes)-2, clusterLabel, "db", roleLabel, "replica")
			}
		})
	}
	cnpg := func(nodes ...string) *cluster {
		return postgres("cnpg.io/cluster", "cnpg.io/instanceRole", "primary", nodes...)
	}
	guards := func() *cluster {
		return workers(3, func(c *cluster) {
			for _, node := range on("w1", "w2", "w3") {
				c.AddPod("openshift-etcd", "guard-"+node, node, fixtures.Template("guard"), nil)
			}
			guard(c, "openshift-etcd", "etcd-guard-pdb", 2, "app", "guard")
		})
	}
	runStalls(t, []checktest.Case{
		{Name: "CloudNativePG switches over", Cluster: cnpg("w1", "w2", "w3"), Want: wants{info("db-primary", "its operator will let")}},
		{Name: "CloudNativePG with one instance", Cluster: cnpg("w1"), Want: wants{blocker("pdb-headroom", "db-primary", "spec.instances")}},
		{Name: "CloudNativePG with its replica down", Cluster: cnpg("w1", "w2").With(func(c *cluster) { c.SetUnready(c.Pod("db-1"), time.Hour, "CrashLoopBackOff") }),
			Want: wants{blocker("no replica to switch over to", "shop/db-1 is in CrashLoopBackOff")}},
		{Name: "CloudNativePG with two replicas tied to one node", Cluster: cnpg("w2", "w1", "w1"), Want: wants{blocker("needs 1 replica", "fits nowhere")}},
		{Name: "Zalando switches over", Cluster: postgres("cluster-name", "spilo-role", "master", "w1", "w2"), Want: wants{info("db-primary")}},
		{Name: "guard pods come back", Cluster: guards()},
		{Name: "a guard is down already", Request: upgrade.Request{Platform: "openshift"}, Cluster: guards().With(func(c *cluster) { c.SetUnready(c.Pod("guard-w3"), time.Hour, "") }), Want: wants{blocker("etcd-guard-pdb")}},
	})
}
