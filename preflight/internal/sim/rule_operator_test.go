package sim

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
)

// keeper is an operator that gives one answer for the pods in the namespace shop.
type keeper operator.Answer

func (keeper) Claims(pod *corev1.Pod) bool                         { return pod.Namespace == "shop" }
func (keeper) Holds(*policyv1.PodDisruptionBudget) bool            { return true }
func (k keeper) Start(operator.Cluster) operator.Play              { return k }
func (k keeper) Release(*corev1.Pod, *corev1.Node) operator.Answer { return operator.Answer(k) }

func TestOperatorRule(t *testing.T) {
	hold := &operator.Hold{Kind: operator.NeverReleases, Reason: "no-standby"}
	given := setup{operator: func(bad bool) operator.Operator { return keeper{Hold: pick(bad, hold, nil)} }}
	held := wantCause[OperatorHold](t, given, func(c *fixtures.Cluster, _ bool) {
		addWeb(c)
		c.MaxUnavailable("shop", "web", "0") // The operator answers for it, so it holds nothing.
	})
	if held.Hold != hold {
		t.Errorf("got %+v, want the operator's own hold", held.Hold)
	}
}
