package sim

import (
	"testing"
	"time"

	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/fixtures"
)

func TestTerminatingRule(t *testing.T) {
	wantCause[StuckTerminating](t, setup{}, func(c *fixtures.Cluster, bad bool) {
		addWeb(c)
		c.Pod("web-0").DeletionTimestamp = ptr.To(c.Ago(pick(bad, time.Hour, time.Second)))
	})
}
