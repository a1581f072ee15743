package operators

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// openShiftGuards knows that a control-plane operator makes its guard pod again when the node is back, though the pod
// has no controller. The guards' budgets are ordinary ones.
var openShiftGuards = operator.Model{
	Name: "OpenShift's guard pods",
	New:  func(*snapshot.Snapshot, *upgrade.Hop) operator.Operator { return guards{} },
}

// guardsControlPlane knows the budgets of the guard pods, and that of the Deployment which older releases had for etcd.
func guardsControlPlane(budget *policyv1.PodDisruptionBudget) bool {
	return strings.HasPrefix(budget.Namespace, "openshift-") &&
		(strings.HasSuffix(budget.Name, "-guard-pdb") || budget.Name == "etcd-quorum-guard")
}

type guards struct{}

func (guards) Claims(pod *corev1.Pod) bool {
	return strings.HasPrefix(pod.Namespace, "openshift-") && pod.Labels["app"] == "guard"
}

func (guards) Holds(*policyv1.PodDisruptionBudget) bool { return false }

func (g guards) Start(operator.Cluster) operator.Play { return g }

func (guards) Release(*corev1.Pod, *corev1.Node) operator.Answer {
	return operator.Answer{Fate: operator.Returns}
}
