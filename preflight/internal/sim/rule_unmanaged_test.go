package sim

import (
	"testing"

	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

func TestUnmanagedRule(t *testing.T) {
	given := setup{request: upgrade.Request{DrainForce: ptr.To(false)}}
	wantCause[Unmanaged](t, given, func(c *fixtures.Cluster, bad bool) {
		addWeb(c)
		if bad {
			c.Pod("web-0").OwnerReferences = nil
		}
	})
}
