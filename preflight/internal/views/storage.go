package views

import (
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
	Group: "storage.k8s.io", Version: "v1", Kind: "StorageClass", Resource: "storageclasses",
	Annotations: defaultClassAnnotations,
}, func(class *storagev1.StorageClass, _ snapshot.Trim) bool {
	class.Parameters = nil
	class.MountOptions = nil
	return true
})

// IsDefaultStorageClass tells whether a claim that names no class may be given this one.
func IsDefaultStorageClass(class *storagev1.StorageClass) bool {
	return class.Annotations[defaultClassAnnotations[0]] == "true" ||
		class.Annotations[defaultClassAnnotations[1]] == "true"
}

// CSIDrivers keeps whether each driver's volumes must be attached to a node.
var CSIDrivers = snapshot.Define(snapshot.View{
	Group: "storage.k8s.io", Version: "v1", Kind: "CSIDriver", Resource: "csidrivers",
}, func(driver *storagev1.CSIDriver, _ snapshot.Trim) bool {
	driver.Spec = storagev1.CSIDriverSpec{AttachRequired: driver.Spec.AttachRequired}
	return true
})
