package sim

import (
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
)

func TestHPARule(t *testing.T) {
	closed := wantCause[ClosedAtMinimum](t, setup{pessimistic: true}, func(c *fixtures.Cluster, bad bool) {
		c.AddDeployment("shop", "web", []string{"worker-1", "worker-1", "worker-2", "worker-2"})
		c.MinAvailable("shop", "web", "2")
		c.AddYAML(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {namespace: shop, name: web},
			spec: {minReplicas: %d, maxReplicas: 9, scaleTargetRef: {kind: Deployment, name: web}}}`, pick(bad, 2, 3))
	})
	if closed.Minimum != 2 || closed.Enough != 3 {
		t.Errorf("got %+v, want a minimum of 2 where 3 is enough", closed)
	}
}
