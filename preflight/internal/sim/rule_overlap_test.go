package sim

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
)

func TestOverlapRule(t *testing.T) {
	overlap := wantCause[Overlap](t, setup{}, func(c *fixtures.Cluster, bad bool) {
		addWeb(c)
		spec := c.MaxUnavailable("shop", "web", "1").Spec
		c.AddBudget("shop", "again", spec)
		for _, name := range []string{"web-0", "web-1"} {
			if pod := c.Pod(name); !bad {
				// No budget is asked about a pod that is Pending.
				c.SetUnready(pod, time.Hour, "ImagePullBackOff")
				pod.Status.Phase = corev1.PodPending
			}
		}
	})
	if len(overlap.Budgets) != 2 {
		t.Errorf("got %+v, want both budgets", overlap)
	}
}
