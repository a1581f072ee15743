package settings

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

func TestStrimzi(t *testing.T) {
	strimzi := func(kind, set, budget string) *cluster {
		return nodes("v1.34.3", 3, nil, func(c *cluster) {
			c.AddStatefulSet("shop", set, on("w1", "w2", "w3"), labelled("strimzi.io/kind", kind), labelled("strimzi.io/name", set))
			c.MaxUnavailable("shop", set, budget).Spec.Selector.MatchLabels = map[string]string{"strimzi.io/name": set}
			c.AddYAML(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: cleaner},
				webhooks: [{name: strimzi-drain-cleaner.strimzi.io}]}`)
		})
	}
	run(t, []checktest.Case{
		{Name: "the default mode", Cluster: strimzi("Kafka", "events-kafka", "1"), Want: wants{warning("code 500", "may fail")}},
		{Name: "under a drain that retries", Cluster: strimzi("Kafka", "events-kafka", "1"), Request: upgrade.Request{Upgrader: "cluster-api"}},
		{Name: "the legacy mode", Cluster: strimzi("Kafka", "events-kafka", "0")},
		{Name: "Connect", Cluster: strimzi("KafkaConnect", "events-connect", "0"), Want: wants{blocker("shop/events-connect")}},
	})
}

func TestZalando(t *testing.T) {
	database := func(window func(now time.Time) string) *cluster {
		return nodes("v1.34.3", 2, nil, func(c *cluster) {
			c.AddStatefulSet("shop", "acid", on("w1", "w2"), labelled("cluster-name", "acid"), labelled("spilo-role", "replica"))
			c.Pod("acid-0").Labels = labels.Merge(c.Pod("acid-0").Labels, labels.Set{"spilo-role": "master"})
			c.AddBudget("shop", "primary", policyv1.PodDisruptionBudgetSpec{
				Selector:     &metav1.LabelSelector{MatchLabels: map[string]string{"cluster-name": "acid", "spilo-role": "master"}},
				MinAvailable: ptr.To(intstr.FromInt32(1)),
			})
			c.AddYAML(`{apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {namespace: shop, name: acid},
				spec: {maintenanceWindows: [%q]}}`, window(c.Now.UTC()))
		})
	}
	today := func(now time.Time) string { return now.Format("Mon") + ":00:00-23:59" }
	run(t, []checktest.Case{
		{Name: "today", Cluster: database(today)},
		{Name: "every day", Cluster: database(func(time.Time) string { return "00:00-23:59" })},
		{Name: "tomorrow", Cluster: database(func(now time.Time) string { return today(now.AddDate(0, 0, 1)) }),
			Want: wants{warning("shop/acid", "maintenance windows")}},
		{Name: "Karpenter never cordons for it", Cluster: database(today), Request: upgrade.Request{Upgrader: "karpenter"},
			Want: wants{blocker("shop/primary", "cordons nothing before then")}},
	})
}

func TestRook(t *testing.T) {
	ceph := func(managed bool, name, selector, limit string, changes ...func(*cluster)) *cluster {
		return nodes("v1.34.3", 3, nil, func(c *cluster) {
			for i, node := range on("w1", "w2", "w3") {
				c.AddStatefulSet("ceph", fmt.Sprint("osd", i), on(node), selects(corev1.LabelHostname, node),
					labelled("app", "rook-ceph-osd"), labelled("ceph-osd-id", fmt.Sprint(i)), labelled("host", node))
			}
			for _, change := range changes {
				change(c)
			}
			c.AddYAML(`{apiVersion: ceph.rook.io/v1, kind: CephCluster, metadata: {namespace: ceph, name: ceph},
				spec: {disruptionManagement: {managePodBudgets: %t}}}`, managed)
			parsed, err := metav1.ParseToLabelSelector(selector)
			if err != nil {
				t.Fatal(err)
			}
			c.AddBudget("ceph", name, policyv1.PodDisruptionBudgetSpec{Selector: parsed, MaxUnavailable: ptr.To(intstr.Parse(limit))})
		})
	}
	dead := func(c *cluster) { c.SetUnready(c.Pod("osd0-0"), 72*time.Hour, "CrashLoopBackOff") }
	run(t, []checktest.Case{
		{Name: "an old budget for each OSD", Cluster: ceph(true, "rook-ceph-osd-0", "ceph-osd-id=0", "0")},
		{Name: "that nothing manages", Cluster: ceph(false, "rook-ceph-osd-0", "ceph-osd-id=0", "0"), Want: wants{blocker("rook-ceph-osd-0")}},
		{Name: "a dead OSD closes the others", Cluster: ceph(true, "rook-ceph-osd-host-w2", "host=w2", "0", dead),
			Want: wants{blocker("rook-ceph-osd-0 is down")}},
		{Name: "a dead OSD that Ceph has healed from", Cluster: ceph(true, "rook-ceph-osd", "app=rook-ceph-osd,ceph-osd-id notin (0)", "1", dead)},
	})
}
