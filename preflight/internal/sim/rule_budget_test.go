package sim

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
)

func TestBudgetRule(t *testing.T) {
	closed := wantCause[ClosedBudget](t, setup{}, func(c *fixtures.Cluster, bad bool) {
		addWeb(c)
		c.MinAvailable("shop", "web", pick(bad, "2", "1"))
	})
	if !closed.AtFirst || closed.Fault != NeedsAllPods {
		t.Errorf("got %+v, want a budget that needs all its pods from the start", closed)
	}
	spent := wantCause[ClosedBudget](t, setup{}, func(c *fixtures.Cluster, bad bool) {
		addWeb(c, func(t *corev1.PodTemplateSpec) {
			if bad {
				t.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "worker-1"}
			}
		})
		c.MinAvailable("shop", "web", "1")
	})
	if spent.AtFirst || spent.Fault != PodsUnready || spent.Unready.Links[0][0].Why != FitsNowhere {
		t.Errorf("got %+v, want a budget that waits for a pod that fits nowhere", spent)
	}
}
