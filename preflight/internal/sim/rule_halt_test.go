package sim

import (
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func TestHaltRule(t *testing.T) {
	paused := &upgrade.Objection{Reason: "paused", Object: &report.Object{Kind: "Pool", Name: "workers"}}
	given := setup{group: func(g *upgrade.NodeGroup, bad bool) {
		g.Halts = map[string]*upgrade.Objection{pick(bad, "worker-2", "a node of another pool"): paused}
	}}
	halts := wantCause[UpgraderHalts](t, given, func(*fixtures.Cluster, bool) {})
	if halts.Halt != paused {
		t.Errorf("got %+v, want the upgrader's own objection", halts.Halt)
	}
}
