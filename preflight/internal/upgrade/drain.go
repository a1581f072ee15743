package upgrade

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Drain is how an upgrader empties a node.
type Drain struct {
	// Force evicts pods that have no controller; DeleteEmptyDir, pods with an emptyDir.
	Force, DeleteEmptyDir bool
	// Timeout is zero where the drain waits for ever.
	Timeout time.Duration
	// DeletesAfterTimeout is set where the remaining pods are then removed, and the upgrade goes on.
	DeletesAfterTimeout bool
	// GracePeriod replaces the pods' own, where it is not zero.
	GracePeriod time.Duration
	// Repeats is set where the drain looks again until the node is empty.
	Repeats bool
	// RetriesErrors is set where it also tries again after an answer on which kubectl drain gives up, such as a 500.
	RetriesErrors bool
	// DeletesPods is set where it deletes pods and doesn't evict them, so that no budget is asked.
	DeletesPods bool
	// IgnoresStuckPods is set where it soon stops waiting for a deleted pod to go. IgnoresUnreachable is the same
	// for the pods of a node whose kubelet is silent.
	IgnoresStuckPods, IgnoresUnreachable bool
	// NeedsOpenBudgets is set where it doesn't even begin while a budget of any pod on the node allows nothing.
	NeedsOpenBudgets bool
	// Concurrent is set where it is known to ask for all of a node's evictions at the same moment.
	Concurrent bool
	// Except returns nil for a pod that is evicted as usual. It may be nil.
	Except func(*corev1.Pod) *Exception
	// Doubt is set where the drain may give way although these flags say that it doesn't. It completes "it depends on …".
	Doubt string
}

// Exception is a pod that a drain doesn't evict. The zero value is one that is simply left to go down with its node.
type Exception struct {
	// Reason is set where the drain waits for the pod to end by itself. It names the finding.
	Reason string
	// Mark completes a sentence that begins with the pod's name.
	Mark string
	// Doubt is set where the wait will end even if the pod doesn't. It completes "it depends on …".
	Doubt  string
	Remedy report.Remedy
}

// Left is the exception of a pod that goes down with its node.
var Left = &Exception{}

// ForcedDrain evicts every kind of pod, and gives up after the timeout unless that is zero.
func ForcedDrain(timeout time.Duration) Drain {
	return Drain{Force: true, DeleteEmptyDir: true, Timeout: timeout}
}

// ExceptionFor returns nil for a pod that is evicted as usual, and for nil.
func (d *Drain) ExceptionFor(pod *corev1.Pod) *Exception {
	if d.Except == nil || pod == nil {
		return nil
	}
	return d.Except(pod)
}
