package sim

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

func TestZeroBudgetRule(t *testing.T) {
	given := setup{group: func(g *upgrade.NodeGroup, bad bool) { g.Drain.NeedsOpenBudgets = bad }}
	atZero := wantCause[BudgetAtZero](t, given, func(c *fixtures.Cluster, _ bool) {
		agent := c.AddPod("ops", "agent-1", "worker-1", fixtures.Template("agent"), nil)
		agent.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "agent", Controller: ptr.To(true)},
		}
		c.MinAvailable("ops", "agent", "1")
	})
	if !atZero.DaemonSet {
		t.Errorf("got %+v, want a DaemonSet's pod", atZero)
	}
}
