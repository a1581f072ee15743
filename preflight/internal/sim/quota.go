package sim

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
)

// limit is one line of a ResourceQuota, in thousandths.
type limit struct {
	limitKey
	hard, used int64
	// forClaims is set where objects other than pods count too.
	forClaims bool
	// kept is the part of the snapshot's use that no upgrade takes away.
	kept int64
}

type limitKey struct {
	quota *corev1.ResourceQuota
	name  corev1.ResourceName
}

// charge is what one pod takes of a limit.
type charge struct {
	*limit
	amount int64
	// lasts is set where a pod that has ended, or is overdue to go, is still charged.
	lasts bool
}

func (w *World) chargesOf(whole *corev1.Pod) []charge {
	var charges []charge
	for _, c := range admission.Charges(w.snapshot, whole) {
		hard := c.Quota.Spec.Hard[c.Resource]
		if hard.Value() >= resource.MaxMilliValue {
			continue // A limit too large to count in thousandths is no limit.
		}
		key := limitKey{c.Quota, c.Resource}
		if w.limits[key] == nil {
			w.limits[key] = &limit{limitKey: key, hard: hard.MilliValue(), forClaims: c.ForClaims}
			if c.ForClaims && w.owners == nil {
				w.limits[key].countOtherClaims()
			}
		}
		charges = append(charges, charge{w.limits[key], c.Amount.MilliValue(), c.Lasts})
	}
	return charges
}

// countOtherClaims takes from the quota's status what the snapshot's pods don't account for.
func (l *limit) countOtherClaims() {
	if used := l.quota.Status.Used[l.name]; l.forClaims {
		l.used = max(l.used, used.MilliValue())
	}
}

func (s state) pays(c charge) bool { return c.lasts || s.phase < terminating }

// chargeQuotas adds a pod that exists to its quotas, or takes it off.
func (s state) chargeQuotas(delta int32) {
	for _, c := range s.charges {
		if s.pays(c) {
			c.used += int64(delta) * c.amount
		}
	}
}

// overQuota returns the charge that one more such pod would take past its limit, or nil.
func (v *variant) overQuota() *charge {
	for i := range v.charges {
		if c := &v.charges[i]; c.used+c.amount > c.hard {
			return c
		}
	}
	return nil
}

// countKeptUse is called when every pod is in its first state.
func (w *World) countKeptUse() {
	for _, l := range w.limits {
		l.kept = l.used
	}
	for _, q := range w.pods {
		if !q.exists() || len(q.charges) == 0 {
			continue
		}
		stays := q.phase == running && q.node != nil && q.owner.kind != job && !w.evicts(q) && !w.hop.Removes(q.node.Object)
		for _, c := range q.charges {
			if !stays && q.pays(c) {
				c.kept -= c.amount
			}
		}
	}
}

// quotaAgainst returns a quota that has no room for a pod's replacement when only that pod has gone, or nil. It is
// hopeless if there is none even when every pod that may go has gone.
func (q *pod) quotaAgainst(replacement *variant) (excess *QuotaExcess, hopeless bool) {
	for _, c := range replacement.charges {
		others := c.used
		for _, own := range q.first.charges {
			if own.limit == c.limit {
				others -= own.amount
			}
		}
		if others+c.amount <= c.hard {
			continue
		}
		excess = c.excess()
		excess.Used = others
		if c.kept+c.amount > c.hard {
			return excess, true
		}
	}
	return excess, false
}

// QuotaExcess is a line of a ResourceQuota that one more pod would exceed. The amounts are in thousandths.
type QuotaExcess struct {
	Quota            *corev1.ResourceQuota
	Resource         corev1.ResourceName
	Hard, Used, Need int64
}

// excess returns nil for nil.
func (c *charge) excess() *QuotaExcess {
	if c == nil {
		return nil
	}
	return &QuotaExcess{Quota: c.quota, Resource: c.name, Hard: c.hard, Used: c.used, Need: c.amount}
}
