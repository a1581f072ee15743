package views

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// The annotations that make a StorageClass the default.
var defaultClassAnnotations = []string{
	"storageclass.kubernetes.io/is-default-class",
	"storageclass.beta.kubernetes.io/is-default-class",
}

// StorageClasses keeps where and when a class makes volumes. Its parameters and mount options can hold credentials.
var StorageClasses = snapshot.Define(snapshot.View{
	Group: "storage.k8s.io", Version: "v1", Kind: "StorageClass", Resource: "storageclasses", Optional: true,
	Annotations: defaultClassAnnotations,
}, func(class *storagev1.StorageClass, _ snapshot.Trim) bool {
	class.Parameters = nil
	class.MountOptions = nil
	return true
})

func isDefault(class *storagev1.StorageClass) bool {
	return class.Annotations[defaultClassAnnotations[0]] == "true" ||
		class.Annotations[defaultClassAnnotations[1]] == "true"
}

// CSIDrivers keeps whether each driver's volumes must be attached to a node.
var CSIDrivers = snapshot.Define(snapshot.View{
	Group: "storage.k8s.io", Version: "v1", Kind: "CSIDriver", Resource: "csidrivers", Optional: true,
}, func(driver *storagev1.CSIDriver, _ snapshot.Trim) bool {
	driver.Spec = storagev1.CSIDriverSpec{AttachRequired: driver.Spec.AttachRequired}
	return true
})

// EphemeralClaim returns the spec of the claim that each pod gets for a generic ephemeral volume, or nil.
func EphemeralClaim(volume *corev1.Volume) *corev1.PersistentVolumeClaimSpec {
	if volume.Ephemeral == nil || volume.Ephemeral.VolumeClaimTemplate == nil {
		return nil
	}
	return &volume.Ephemeral.VolumeClaimTemplate.Spec
}

// StorageClassName returns the class that a new claim gets, or "". Of several defaults the newest counts.
func StorageClassName(s *snapshot.Snapshot, claim *corev1.PersistentVolumeClaimSpec) string {
	if claim.StorageClassName != nil {
		return *claim.StorageClassName
	}
	newest := &storagev1.StorageClass{}
	for _, class := range StorageClasses.List(s) {
		if isDefault(class) && (newest.Name == "" || newest.CreationTimestamp.Before(&class.CreationTimestamp)) {
			newest = class
		}
	}
	return newest.Name
}
