package sim

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

func TestValidationRule(t *testing.T) {
	given := setup{group: func(g *upgrade.NodeGroup, _ bool) {
		g.Validates = func(pod *corev1.Pod) bool { return pod.Namespace == "shop" }
	}}
	fails := wantCause[ValidationFails](t, given, func(c *fixtures.Cluster, bad bool) {
		c.AddDeployment(pick(bad, "shop", "lab"), "web", []string{""}, fixtures.Requests("64", "1Gi"))
	})
	if fails.Unready.Links[0][0].Why != FitsNowhere {
		t.Errorf("got %+v, want a pod that fits nowhere", fails)
	}
}
