// Package operators lists the operator models of the rehearsal, and holds the small ones.
package operators

import (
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
