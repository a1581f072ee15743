package sim

import (
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

func TestNoNodeRule(t *testing.T) {
	given := setup{group: func(g *upgrade.NodeGroup, _ bool) {
		g.Nodes = g.Nodes[:1]
		g.Strategy = upgrade.Surge
		g.OnDemand = true
	}}
	homeless := wantCause[NoNodeForPod](t, given, func(c *fixtures.Cluster, bad bool) {
		addWeb(c, onHost(pick(bad, "worker-1", "worker-2")))
	})
	if len(homeless.NoRoom.Rejections) == 0 {
		t.Error("nothing says why the other nodes refuse the pod")
	}
}
