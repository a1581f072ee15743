package sim

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

func TestParts(t *testing.T) {
	inPool := func(pool string) fixtures.Change {
		return func(t *corev1.PodTemplateSpec) { t.Spec.NodeSelector = map[string]string{"pool": pool} }
	}
	avoidsWeb := func(t *corev1.PodTemplateSpec) {
		web := &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}
		t.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: web, TopologyKey: corev1.LabelTopologyZone}},
		}}
	}
	for name, test := range map[string]struct {
		tie  func(*fixtures.Cluster)
		want int
	}{
		"nothing in common":          {func(*fixtures.Cluster) {}, 2},
		"a pod that may go anywhere": {func(c *fixtures.Cluster) { c.AddDeployment("ops", "any", []string{"a-1"}) }, 1},
		"one that nothing replaces":  {func(c *fixtures.Cluster) { c.AddPod("ops", "any", "a-1", fixtures.Template("any"), nil) }, 2},
		"anti-affinity":              {func(c *fixtures.Cluster) { c.AddDeployment("shop", "shy", []string{"b-1"}, inPool("b"), avoidsWeb) }, 1},
		"a budget over both": {func(c *fixtures.Cluster) {
			c.AddBudget("shop", "all", policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}})
		}, 1},
		"a quota over both": {func(c *fixtures.Cluster) {
			c.AddYAML(`{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: shop, name: pods}, spec: {hard: {pods: "9"}}}`)
		}, 1},
	} {
		c := fixtures.New("v1.34.3")
		for _, node := range []string{"a-1", "a-2", "b-1", "b-2"} {
			c.AddNode(node).Labels["pool"] = node[:1]
		}
		c.AddDeployment("shop", "web", []string{"a-1"}, inPool("a"))
		c.AddDeployment("shop", "db", []string{"b-2"}, inPool("b"))
		if got := len(prepare(t, c.With(test.tie), upgrade.Request{}).Parts()); got != test.want {
			t.Errorf("%s: %d parts, want %d", name, got, test.want)
		}
	}
}

func TestAWaitingDaemonBelongsWithItsNode(t *testing.T) {
	c := fixtures.New("v1.34.3")
	c.AddNode("a")
	node := c.AddNode("b")
	agent := c.AddPod("ops", "agent", "", fixtures.Template("agent"), nil)
	agent.OwnerReferences = []metav1.OwnerReference{
		{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "agent", Controller: ptr.To(true)},
	}
	aim := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: "In", Values: []string{node.Name}}
	agent.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{aim}}},
		},
	}}
	parts := prepare(t, c, upgrade.Request{}).Parts()
	if len(parts) != 2 || parts[0].HasUnsettledPods() || !parts[1].HasUnsettledPods() {
		t.Errorf("the parts are %+v, want the pod in the second alone", parts)
	}
}
