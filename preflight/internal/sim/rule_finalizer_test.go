package sim

import (
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
)

func TestFinalizerRule(t *testing.T) {
	wantCause[Finalizer](t, setup{}, func(c *fixtures.Cluster, bad bool) {
		addWeb(c)
		c.Pod("web-0").Finalizers = []string{pick(bad, "example.com/backup", "foregroundDeletion")}
	})
}
