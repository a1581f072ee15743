package admission

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Claims returns what keeps a new pod from ever getting these volumes, or nil. It is apart from Create because each
// pod of a StatefulSet has claims of its own.
func (c *Chain) Claims(namespace string, volumes []corev1.Volume) *Refusal {
	broken := c.BrokenClaim(namespace, volumes)
	if broken != nil {
		return broken
	}
	for i := range volumes {
		volume := &volumes[i]
		claim := views.EphemeralClaim(volume)
		if claim == nil {
			continue
		}
		refusal := Surest(c.claimRange(namespace, volume.Name, claim), c.claimClass(volume.Name, claim))
		if refusal != nil {
			return refusal
		}
	}
	return nil
}

// BrokenClaim is the part of Claims that also holds for a pod that is Pending already.
func (c *Chain) BrokenClaim(namespace string, volumes []corev1.Volume) *Refusal {
	for i := range volumes {
		source := volumes[i].PersistentVolumeClaim
		if source == nil {
			continue
		}
		claim := views.Claims.Get(c.snapshot, namespace, source.ClaimName)
		switch {
		case claim == nil:
		case claim.DeletionTimestamp != nil:
			return &Refusal{Kind: ClaimDeleted, Object: *views.Claims.Ref(claim)}
		case claim.Status.Phase == corev1.ClaimLost:
			return &Refusal{Kind: ClaimLost, Object: *views.Claims.Ref(claim), Detail: claim.Spec.VolumeName}
		}
	}
	return nil
}

func (c *Chain) claimRange(namespace, volume string, claim *corev1.PersistentVolumeClaimSpec) *Refusal {
	// A claim's request is held against both ends of the range.
	size := corev1.ResourceRequirements{Requests: claim.Resources.Requests, Limits: claim.Resources.Requests}
	for _, limitRange := range views.LimitRanges.In(c.snapshot, namespace) {
		for _, item := range limitRange.Spec.Limits {
			if item.Type != corev1.LimitTypePersistentVolumeClaim {
				continue
			}
			ends := &corev1.LimitRangeItem{Type: item.Type, Min: item.Min, Max: item.Max}
			if bound := broken(ends, volume, size); bound != nil {
				bound.Limit = nil
				return &Refusal{Kind: OutOfRange, Object: *views.LimitRanges.Ref(limitRange), Bound: bound}
			}
		}
	}
	return nil
}

func (c *Chain) claimClass(volume string, claim *corev1.PersistentVolumeClaimSpec) *Refusal {
	name := views.StorageClassName(c.snapshot, claim)
	if views.StorageClasses.Get(c.snapshot, "", name) != nil ||
		!c.listed(views.StorageClasses.View, "") || !views.Volumes.Complete(c.snapshot) {
		return nil
	}
	// A volume that was made by hand needs no class behind the name.
	if slices.ContainsFunc(views.Volumes.List(c.snapshot), func(v *corev1.PersistentVolume) bool {
		reusable := v.Spec.ClaimRef == nil || v.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRecycle
		return reusable && v.Spec.StorageClassName == name
	}) {
		return nil
	}
	return &Refusal{Kind: NoStorageClass, Object: named(views.StorageClasses.View, "", name), Detail: volume}
}
