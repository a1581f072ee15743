package sim

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// expiry is when a NoExecute taint deletes a pod, with no regard to its budget.
type expiry uint8

const (
	never expiry = iota
	soon         // Before a drain would be called stuck.
	late         // Later than that.
)

// readExpiry is called once the pod has its first state.
func (w *World) readExpiry(p *pod) {
	node := p.first.node
	if node == nil || p.surplus || p.staysOnNode() || p.claimedBy >= 0 {
		return
	}
	deadline, limited := toleratedUntil(p.source, node.Object)
	// A pod that has long outlived its time shows that nothing enforces the taint.
	if !limited || w.snapshot.CapturedAt.Sub(deadline) > patience {
		return
	}
	p.expiry = soon
	if w.since(deadline) < -patience {
		p.expiry = late
	}

	outOfService := slices.ContainsFunc(node.Object.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeOutOfService
	})
	if !node.Unreachable || outOfService {
		return
	}
	// With no kubelet to confirm it, the deleted pod stays. Only a ReplicaSet makes another in the meantime.
	if p.expiry == soon && p.owner.kind == replicaSet && p.owner.template != nil {
		p.first.phase = terminating
		p.first.ready = false
		p.surplus = true
		p.owner.expiring++
	}
	p.expiry = never
}

// toleratedUntil returns when the first of the node's NoExecute taints deletes the pod. It is false if none does.
func toleratedUntil(source *corev1.Pod, node *corev1.Node) (deadline time.Time, limited bool) {
	for i := range node.Spec.Taints {
		taint := &node.Spec.Taints[i]
		if taint.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		grace, ends := toleratedFor(source.Spec.Tolerations, taint)
		if !ends {
			continue
		}
		from := source.CreationTimestamp.Time
		if taint.TimeAdded != nil && taint.TimeAdded.After(from) {
			from = taint.TimeAdded.Time
		}
		if end := from.Add(grace); !limited || end.Before(deadline) {
			deadline = end
			limited = true
		}
	}
	return deadline, limited
}

// toleratedFor goes by the first toleration that matches, as the controller does.
func toleratedFor(tolerations []corev1.Toleration, taint *corev1.Taint) (grace time.Duration, ends bool) {
	const century = 100 * 365 * 24 * 60 * 60
	for i := range tolerations {
		if !views.Tolerates(tolerations[i:i+1], taint) {
			continue
		}
		seconds := tolerations[i].TolerationSeconds
		if seconds == nil || *seconds > century {
			return 0, false
		}
		return time.Duration(*seconds) * time.Second, true
	}
	return 0, true
}

// expire deletes a pod whose toleration runs out, and tells whether it did.
func (p *play) expire(q *pod) bool {
	if q.fresh || q.expiry == never || q.expiry == late && !p.optimistic() {
		return false
	}
	p.displace(q, false)
	return true
}
