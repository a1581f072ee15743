package nodes

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/internal/marks"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
)

func TestLeftoversOfChaos(t *testing.T) {
	budget := func(namespace string, labels map[string]string) func(*fixtures.Cluster) {
		return func(c *fixtures.Cluster) {
			c.AddDeployment(namespace, "cart", []string{"worker-1"})
			c.MinAvailable(namespace, "cart", "1").Labels = labels
		}
	}
	namespace := func(labels map[string]string) *fixtures.Cluster {
		return cluster(func(c *fixtures.Cluster) {
			c.Add(&corev1.Namespace{
				TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
				ObjectMeta: metav1.ObjectMeta{Name: "trial", Labels: labels},
			})
		}).With(budget("trial", labels))
	}
	made := map[string]string{marks.MadeBy: "k3x7q"}
	marked := func(c *fixtures.Cluster) { c.Node("worker-1").Labels[marks.CordonedBy] = "k3x7q-abc" }
	checktest.Run(t, []checktest.Case{
		{
			Name: "its cordon", Cluster: cluster(marked).With(func(c *fixtures.Cluster) { c.Cordon("worker-1") }),
			Want: wants{checktest.Warning("chaos run k3x7q cordoned it", "chaos heal", "kubectl uncordon")},
		},
		{Name: "its cordon, lifted by hand", Cluster: cluster(marked)},
		{Name: "its namespace, once", Cluster: namespace(made), Want: wants{checktest.Warning("Namespace trial was made", "budget trial/cart")}},
		{Name: "an older release's namespace", Cluster: namespace(map[string]string{marks.Workload: "trial"}), Want: wants{checktest.Warning("Namespace trial")}},
		{Name: "its budget", Cluster: cluster(budget("shop", made)), Want: wants{checktest.Warning("shop/cart was made", "chaos heal")}},
		{
			Name: "its patch", Cluster: cluster(budget("shop", map[string]string{marks.PatchedBy + "abc": "k3x7q"})),
			Want: wants{checktest.Warning("shop/cart was patched")},
		},
		{Name: "somebody's own", Cluster: namespace(map[string]string{"team": "shop"})},
	}, nodeCordoned)
}
