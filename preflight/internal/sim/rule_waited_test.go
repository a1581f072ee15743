package sim

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

func TestWaitedRule(t *testing.T) {
	marked := &upgrade.Exception{Reason: "marked"}
	given := setup{group: func(g *upgrade.NodeGroup, bad bool) {
		g.Drain.Except = func(*corev1.Pod) *upgrade.Exception { return pick(bad, marked, upgrade.Left) }
	}}
	wantCause[WaitedFor](t, given, func(c *fixtures.Cluster, _ bool) { addWeb(c) })
}
