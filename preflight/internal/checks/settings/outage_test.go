package settings

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// unready makes every pod with this app label unready.
func unready(app string, since time.Duration) func(*cluster) {
	return func(c *cluster) {
		for _, object := range c.Objects {
			if object.GetObjectKind().GroupVersionKind().Kind == views.Pods.Kind && object.GetLabels()["app"] == app {
				c.SetUnready(c.Pod(object.GetName()), since, "")
			}
		}
	}
}

func TestAnOperatorThatIsDownReleasesNothing(t *testing.T) {
	operators := []struct {
		name  string
		label fixtures.Change
		build func() *cluster
	}{
		{"postgres-operator", labelled("name", "postgres-operator"), func() *cluster { return database(on("w1", "w2")) }},
		{"cnpg", labelled("app.kubernetes.io/name", "cloudnative-pg"), cloudNativePG},
		{"strimzi", labelled("strimzi.io/kind", "cluster-operator"), func() *cluster { return kafka("0") }},
		{"virt-controller", labelled("kubevirt.io", "virt-controller"), func() *cluster {
			return nodes("v1.34.3", 2, nil, func(c *cluster) {
				c.SetCPU("w1", fixtures.Broadwell)
				c.SetCPU("w2", fixtures.Broadwell)
				c.AddKubeVirt("kubevirt", "v1.5.2")
				c.AddVM("shop", "ledger", "w1")
				c.AddVM("shop", "payroll", "w2")
			})
		}},
	}
	for _, o := range operators {
		t.Run(o.name, func(t *testing.T) {
			runsOn := func(hosts ...string) *cluster {
				return o.build().With(func(c *cluster) { c.AddDeployment("ops", o.name, hosts, o.label) })
			}
			run(t, []checktest.Case{
				{Name: "out of sight", Cluster: o.build()},
				{Name: "running", Cluster: runsOn("w1")},
				{Name: "starting", Cluster: runsOn("w1").With(unready(o.name, time.Minute))},
				{Name: "beside one that runs", Cluster: runsOn().With(func(c *cluster) {
					c.AddDeployment("other", o.name, on("w1"), o.label)
				})},
				{Name: "scaled to nothing", Cluster: runsOn(), Want: wants{blocker("ops/"+o.name, "scaled to 0")}},
				{Name: "long unready", Cluster: runsOn("w1").With(unready(o.name, time.Hour)),
					Want: wants{blocker("is not running", "no Ready pod")}},
			})
			expectNoRelease(t, runsOn())
		})
	}
}

func TestLonghornNeedsOneManager(t *testing.T) {
	longhorn := func(down ...string) *cluster {
		return nodes("v1.34.3", 2, nil, func(c *cluster) {
			c.AddLonghorn("w1", "w2")
			template := fixtures.Template("longhorn-manager")
			set := &appsv1.DaemonSet{
				TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "DaemonSet"},
				ObjectMeta: metav1.ObjectMeta{Namespace: "longhorn-system", Name: "longhorn-manager"},
				Spec:       appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
			}
			c.Add(set)
			for _, node := range on("w1", "w2") {
				c.AddPod(set.Namespace, "manager-"+node, node, template, set)
			}
			for _, node := range down {
				c.SetUnready(c.Pod("manager-"+node), time.Hour, "CrashLoopBackOff")
			}
		})
	}
	run(t, []checktest.Case{
		{Name: "one is down", Cluster: longhorn("w1")},
		{Name: "all are down", Cluster: longhorn("w1", "w2"), Want: wants{blocker("Longhorn's manager is not running")}},
	})
}

// cloudNativePG returns shop/orders, with a primary on w1 and a replica on w2.
func cloudNativePG() *cluster {
	return nodes("v1.34.3", 2, nil, func(c *cluster) {
		c.AddStatefulSet("shop", "orders", on("w1", "w2"), labelled("cnpg.io/cluster", "orders"), labelled("role", "replica"))
		primary := map[string]string{"cnpg.io/cluster": "orders", "role": "primary"}
		c.Pod("orders-0").Labels = labels.Merge(c.Pod("orders-0").Labels, primary)
		c.MinAvailable("shop", "orders-primary", "1").Spec.Selector.MatchLabels = primary
	})
}
