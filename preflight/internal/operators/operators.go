// Package operators lists the operator models of the rehearsal, and holds the small ones.
package operators

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/kubevirt"
	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/longhorn"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
)

// All lists the models. The first that claims a pod or a budget has it.
func All() []operator.Model {
	return []operator.Model{
		// Virtual machines and storage.
		kubevirt.Model,
		longhorn.Model,

		// Databases, brokers and guards.
		cloudNativePG,
		zalando,
		strimzi,
		rook,
		openShiftGuards,
	}
}

// Safeguard returns what to do about a closed budget that must never be loosened, or "" for any other budget.
func Safeguard(budget *policyv1.PodDisruptionBudget) string {
	switch {
	case guardsControlPlane(budget):
		return "Every manager must be healthy, and only one may be out at a time. Don't loosen this budget: " +
			"it keeps the control plane up, and etcd its quorum."
	case ownedByCeph(budget) || strings.HasPrefix(budget.Name, osdApp):
		return "Rook's operator must run, with managePodBudgets on, and Ceph must be healthy. " +
			"Don't loosen this budget: with more of its daemons down, Ceph may stop serving data."
	}
	return ""
}

func isScaledToZero(deployment *appsv1.Deployment) bool {
	return ptr.Deref(deployment.Spec.Replicas, 1) == 0
}

func notReady(cluster operator.Cluster, pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), cluster.Ready)
}

// name is an object's key.
type name struct{ namespace, name string }
