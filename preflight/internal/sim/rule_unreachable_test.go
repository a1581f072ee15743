package sim

import (
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
)

func TestUnreachableRule(t *testing.T) {
	wantCause[NodeUnreachable](t, setup{}, func(c *fixtures.Cluster, bad bool) {
		c.AddPod("shop", "lone", "worker-1", fixtures.Template("lone"), nil)
		if bad {
			c.Disconnect("worker-1")
		}
	})
}
