package settings

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/drain"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// strimzi returns three pods of this kind under a budget, and the Drain Cleaner's webhook.
func strimzi(kind, set, budget string, changes ...func(*cluster)) *cluster {
	return nodes("v1.34.3", 3, nil, func(c *cluster) {
		c.AddStatefulSet("shop", set, on("w1", "w2", "w3"), labelled("strimzi.io/kind", kind), labelled("strimzi.io/name", set))
		c.MaxUnavailable("shop", set, budget).Spec.Selector.MatchLabels = map[string]string{"strimzi.io/name": set}
		c.AddYAML(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: cleaner},
				webhooks: [{name: strimzi-drain-cleaner.strimzi.io}]}`)
		for _, change := range changes {
			change(c)
		}
	})
}

func kafka(budget string, changes ...func(*cluster)) *cluster {
	return strimzi("Kafka", "events-kafka", budget, changes...)
}

func TestStrimzi(t *testing.T) {
	cleaner := func(variable, value string, hosts ...string) func(*cluster) {
		return func(c *cluster) {
			c.AddDeployment("ops", "strimzi-drain-cleaner", hosts, func(t *template) {
				t.Spec.Containers[0].Env = []corev1.EnvVar{{Name: variable, Value: value}}
			})
		}
	}
	const deny = "STRIMZI_DENY_EVICTION"
	denied := wants{warning("code 500", "draining w1 may fail", "shop/events-kafka-2")}
	uninstalled := func(c *cluster) { c.Remove("ValidatingWebhookConfiguration", "cleaner") }
	leftBehind := func(c *cluster) {
		c.Set("ValidatingWebhookConfiguration", "cleaner", "webhooks", `[{name: strimzi-drain-cleaner.strimzi.io,
			failurePolicy: Ignore, clientConfig: {service: {namespace: ops, name: gone}}}]`)
	}
	elsewhere := func(c *cluster) {
		c.Set("ValidatingWebhookConfiguration", "cleaner", "webhooks", `[{name: strimzi-drain-cleaner.strimzi.io,
			namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: other}}}]`)
	}
	run(t, []checktest.Case{
		{Name: "the default mode is assumed", Cluster: kafka("1"), Want: denied},
		{Name: "it denies whatever the budget", Cluster: kafka("0", cleaner(deny, "true", "w1")), Want: denied},
		{Name: "under a drain that retries", Cluster: kafka("1"), Request: upgrade.Request{Upgrader: "cluster-api"}},
		{Name: "with no drain", Cluster: kafka("1"), Request: upgrade.Request{Strategy: "restart"}},
		{Name: "the legacy mode", Cluster: kafka("1", cleaner(deny, "false", "w1"))},
		{Name: "the legacy mode, by its budget", Cluster: kafka("0")},
		{Name: "no cleaner", Cluster: kafka("1", uninstalled)},
		{Name: "no cleaner, and a budget for one", Cluster: kafka("0", uninstalled), Want: wants{blocker("is not installed")}},
		{Name: "a cleaner without pods", Cluster: kafka("0", cleaner(deny, "false")), Want: wants{blocker("shop/events-kafka")}},
		{Name: "a cleaner that is down", Want: wants{blocker("not running")},
			Cluster: kafka("0", cleaner(deny, "false", "w1"), unready("strimzi-drain-cleaner", time.Hour))},
		{Name: "a webhook that was left behind", Cluster: kafka("0", leftBehind), Want: wants{blocker("is not installed")}},
		{Name: "which denies nothing", Cluster: kafka("1", leftBehind)},
		{Name: "its Service was not read", Cluster: kafka("0", leftBehind), LeftOut: []*snapshot.View{views.Services.View}},
		{Name: "a cleaner that skips Kafka", Cluster: kafka("0", cleaner("STRIMZI_DRAIN_KAFKA", "false", "w1")),
			Want: wants{blocker("leave its pods alone")}},
		{Name: "a cleaner for another namespace", Cluster: kafka("1", elsewhere)},
		{Name: "ZooKeeper", Cluster: strimzi("Kafka", "events-zookeeper", "0")},
		{Name: "Connect", Cluster: strimzi("KafkaConnect", "events-connect", "0"), Want: wants{blocker("shop/events-connect")}},
		{Name: "Connect in a pod set", Want: wants{blocker("shop/events-connect")},
			Cluster: strimzi("KafkaConnect", "events-connect", "0", func(c *cluster) {
				c.Remove("StatefulSet", "events-connect")
				c.Remove("PodDisruptionBudget", "events-connect")
				for i := range 3 {
					owner := &c.Pod(fmt.Sprint("events-connect-", i)).OwnerReferences[0]
					owner.APIVersion = "core.strimzi.io/v1beta2"
					owner.Kind = "StrimziPodSet"
				}
				c.MinAvailable("shop", "events-connect", "3").Spec.Selector.MatchLabels = map[string]string{"strimzi.io/name": "events-connect"}
			})},
		{Name: "Connect with room", Cluster: strimzi("KafkaConnect", "events-connect", "1")},
	})
}

// database returns shop/acid, whose primary is on the first host.
func database(hosts []string, changes ...func(*cluster)) *cluster {
	return nodes("v1.34.3", 2, map[string]string{"lifecycle": "ready"}, func(c *cluster) {
		c.AddStatefulSet("shop", "acid", hosts, labelled("cluster-name", "acid"), labelled("spilo-role", "replica"))
		c.Pod("acid-0").Labels = labels.Merge(c.Pod("acid-0").Labels, labels.Set{"spilo-role": "master"})
		c.AddBudget("shop", "primary", policyv1.PodDisruptionBudgetSpec{
			Selector:     &metav1.LabelSelector{MatchLabels: map[string]string{"cluster-name": "acid", "spilo-role": "master"}},
			MinAvailable: ptr.To(intstr.FromInt32(1)),
		})
		for _, change := range changes {
			change(c)
		}
	})
}

func TestZalando(t *testing.T) {
	pair := on("w1", "w2")
	window := func(text string) func(*cluster) {
		return func(c *cluster) {
			c.AddYAML(`{apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {namespace: shop, name: acid},
				spec: {maintenanceWindows: [%q]}}`, text)
		}
	}
	configured := func(settings string) func(*cluster) {
		return func(c *cluster) {
			c.AddYAML(`{apiVersion: acid.zalan.do/v1, kind: OperatorConfiguration, metadata: {namespace: ops, name: default},
				configuration: %s}`, settings)
		}
	}
	readiness := func(label string) func(*cluster) {
		return func(c *cluster) {
			c.AddYAML(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ops, name: postgres-operator},
				data: {node_readiness_label: %q}}`, label)
		}
	}
	wednesday := upgrade.Request{Now: time.Date(2025, 10, 15, 9, 0, 30, 0, time.UTC)}
	waits := func(until string) wants { return wants{warning("shop/acid", "maintenance windows", "opens "+until)} }
	sunday := window("Sun:01:00-03:00")
	run(t, []checktest.Case{
		{Name: "in a window", Cluster: database(pair, window("Wed:08:00-10:00")), Request: wednesday},
		{Name: "in its last minute", Cluster: database(pair, window("08:00-09:00")), Request: wednesday},
		{Name: "on Sunday", Cluster: database(pair, sunday), Request: wednesday, Want: waits("Sun 19 Oct 01:00")},
		{Name: "each night", Cluster: database(pair, window("01:00-03:00")), Request: wednesday, Want: waits("Thu 16 Oct 01:00")},
		{Name: "just missed", Cluster: database(pair, window("Wed:01:00-03:00")), Request: wednesday, Want: waits("Wed 22 Oct")},
		{Name: "the operator's own windows", Cluster: database(pair, configured(`{maintenance_windows: ["Sat:01:00-03:00"]}`)),
			Request: wednesday, Want: waits("Sat 18 Oct")},
		{Name: "windows are off", Cluster: database(pair, sunday, configured("{enable_maintenance_windows: false}")), Request: wednesday},
		{Name: "a lone primary is moved at any time", Cluster: database(on("w1"), sunday), Request: wednesday},
		{Name: "a replica is moved off a cordoned node first", Cluster: database(on("w1", "w1"))},
		{Name: "the nodes have the readiness label", Cluster: database(pair, readiness("lifecycle:ready")),
			Want: wants{blocker("node_readiness_label", "w1 has lifecycle=ready")}},
		{Name: "they have another", Cluster: database(pair, configured("{kubernetes: {node_readiness_label: {lifecycle: new}}}"))},
		{Name: "Karpenter never cordons for it", Cluster: database(pair), Request: upgrade.Request{Upgrader: "karpenter"},
			Want: wants{blocker("shop/primary", "cordons nothing before then")}},
	})
}

func TestRook(t *testing.T) {
	const host = "topology-location-host"
	ceph := func(changes ...func(*cluster)) *cluster {
		return nodes("v1.34.3", 3, nil, func(c *cluster) {
			for i, node := range on("w1", "w2", "w2", "w3") {
				c.AddStatefulSet("ceph", fmt.Sprint("osd", i), on(node), selects(corev1.LabelHostname, node),
					labelled("app", "rook-ceph-osd"), labelled("ceph-osd-id", fmt.Sprint(i)), labelled(host, node))
			}
			c.AddYAML(`{apiVersion: ceph.rook.io/v1, kind: CephCluster, metadata: {namespace: ceph, name: ceph},
				spec: {disruptionManagement: {managePodBudgets: true}}}`)
			for _, change := range changes {
				change(c)
			}
		})
	}
	budget := func(name, selector string, limit int32) func(*cluster) {
		return func(c *cluster) {
			parsed, err := metav1.ParseToLabelSelector(selector)
			if err != nil {
				t.Fatal(err)
			}
			c.AddBudget("ceph", name, policyv1.PodDisruptionBudgetSpec{Selector: parsed, MaxUnavailable: ptr.To(intstr.FromInt32(limit))})
		}
	}
	usual := budget("rook-ceph-osd", "app=rook-ceph-osd", 1)
	perOSD := budget("rook-ceph-osd-0", "ceph-osd-id=0", 0)
	closeOthers := func(c *cluster) {
		budget("rook-ceph-osd-host-w2", host+"=w2", 0)(c)
		budget("rook-ceph-osd-host-w3", host+"=w3", 0)(c)
	}
	dead := func(c *cluster) { c.SetUnready(c.Pod("osd0-0"), 72*time.Hour, "CrashLoopBackOff") }
	unmanaged := func(c *cluster) { c.Set("CephCluster", "ceph", "spec.disruptionManagement.managePodBudgets", "false") }
	unread := func(c *cluster) { c.Remove("CephCluster", "ceph") }
	off := func(c *cluster) { c.AddDeployment("ceph", "rook-ceph-operator", nil) }
	scaledAway := func(c *cluster) { c.AddDeployment("ceph", "rook-ceph-osd-9", nil, labelled("app", "rook-ceph-osd")) }
	run(t, []checktest.Case{
		{Name: "a node's OSDs go together", Cluster: ceph(usual)},
		{Name: "but not where nothing manages the budget", Cluster: ceph(usual, unmanaged), Want: wants{blocker("ceph/rook-ceph-osd")}},
		{Name: "nor with the operator off", Cluster: ceph(usual, off), Want: wants{blocker("ceph/rook-ceph-osd")}},
		{Name: "nor with the operator down", Want: wants{blocker("ceph/rook-ceph-osd")},
			Cluster: ceph(usual, func(c *cluster) { c.AddDeployment("ceph", "rook-ceph-operator", on("w1")) },
				unready("rook-ceph-operator", time.Hour))},
		{Name: "a closed budget of Rook's is not to be loosened", Want: wants{blocker("operator must run", "Don't loosen")},
			Cluster: ceph(perOSD, off)},
		{Name: "nor is that of the monitors", Want: wants{blocker("rook-ceph-mon-pdb", "Don't loosen")},
			Cluster: ceph(func(c *cluster) {
				c.AddStatefulSet("ceph", "rook-ceph-mon-pdb", on("w1"))
				c.MinAvailable("ceph", "rook-ceph-mon-pdb", "1").OwnerReferences = []metav1.OwnerReference{{Kind: "CephCluster"}}
			})},
		{Name: "an old budget for each OSD", Cluster: ceph(perOSD)},
		{Name: "that nothing manages", Cluster: ceph(perOSD, unmanaged), Want: wants{blocker("rook-ceph-osd-0")}},
		{Name: "that shows no sign of Rook", Cluster: ceph(perOSD, unread), Want: wants{blocker("rook-ceph-osd-0")}},
		{Name: "a dead OSD closes the others", Cluster: ceph(dead, closeOthers), Want: wants{blocker("rook-ceph-osd-0 is down", "host-w3")}},
		{Name: "a dead OSD spends the usual budget", Cluster: ceph(dead, usual), Want: wants{blocker("rook-ceph-osd-0 is down")}},
		{Name: "an OSD without a pod", Cluster: ceph(scaledAway, closeOthers), Want: wants{blocker("rook-ceph-osd-9 is down")}},
		{Name: "Ceph recovers", Cluster: ceph(closeOthers), Want: wants{warning("Ceph recovers")}},
		{Name: "a dead OSD that Ceph has healed from", Cluster: ceph(dead, budget("rook-ceph-osd", "app=rook-ceph-osd,ceph-osd-id notin (0)", 1))},
		{Name: "the same with a raised limit", Cluster: ceph(dead, budget("rook-ceph-osd", "app=rook-ceph-osd", 2))},
	})
	expectNoRelease(t, ceph(dead, closeOthers))
}

// expectNoRelease fails if the report says of any budget that its operator will let go.
func expectNoRelease(t *testing.T, c *cluster) {
	t.Helper()
	judged := checktest.Case{Cluster: c}.Judge(t, drain.Checks()...)
	for _, finding := range judged.Findings {
		if strings.Contains(finding.Message, "its operator will let") {
			t.Errorf("the report says: %s", finding.Message)
		}
	}
}

// guarded returns OpenShift with a guard pod on each manager for each of these components.
func guarded(components ...string) *cluster {
	c := fixtures.OpenShift(2, "4.16.3")
	for _, component := range components {
		for _, node := range on("master-1", "master-2", "master-3") {
			c.AddPod("openshift-"+component, component+"-guard-"+node, node, fixtures.Template("guard"), nil)
		}
		c.MinAvailable("openshift-"+component, component+"-guard-pdb", "2").Spec.Selector.MatchLabels["app"] = "guard"
	}
	return c
}

func TestGuardBudgetsAreNeverLoosened(t *testing.T) {
	memberDown := guarded("etcd")
	memberDown.SetUnready(memberDown.Pod("etcd-guard-master-3"), time.Hour, "")
	memberGone := guarded("etcd")
	memberGone.Remove("Pod", "etcd-guard-master-3")
	for name, c := range map[string]*cluster{"a member is down": memberDown, "a member is gone": memberGone} {
		findings := checktest.Case{Cluster: c}.Judge(t, drain.Checks()...).Findings
		i := slices.IndexFunc(findings, func(f report.Finding) bool { return f.Severity == report.Blocker })
		if i < 0 {
			t.Fatalf("%s: no blocker among %v", name, findings)
		}
		remedy := findings[i].Remedy
		if len(remedy.Fixes)+len(remedy.Commands) > 0 || !strings.Contains(remedy.Text, "Don't loosen") {
			t.Errorf("%s: the remedy is %+v", name, remedy)
		}
	}
}

func TestTwoManagersCanHoldEachOthersGuards(t *testing.T) {
	c := guarded("etcd", "kube-apiserver")
	c.Set("MachineConfigPool", "master", "spec.maxUnavailable", "2")
	waits := func(budget string) checktest.Want { return warning(budget, "starts again only when", "fewer nodes") }
	run(t, []checktest.Case{
		{Name: "one at a time", Cluster: guarded("etcd", "kube-apiserver")},
		{Name: "two at once", Cluster: c, Want: wants{waits("etcd-guard-pdb"), waits("kube-apiserver-guard-pdb")}},
	})
}

func TestCloudNativePGWithUnreadReplicas(t *testing.T) {
	counting := func(replicas int32) *cluster {
		return cloudNativePG().With(func(c *cluster) {
			c.Remove("Pod", "orders-1")
			budget := c.MinAvailable("shop", "orders", "1")
			budget.Spec.Selector.MatchLabels = map[string]string{"cnpg.io/cluster": "orders", "role": "replica"}
			budget.Status.ExpectedPods = replicas
		})
	}
	run(t, []checktest.Case{
		{Name: "the budget counts none", Cluster: counting(0), Want: wants{blocker("no replica to switch over to")}},
		{Name: "it counts two", Cluster: counting(2), Want: wants{warning("were not read")}},
	})
}
