package views

import (
	storagev1 "k8s.io/api/storage/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// VolumeAttachments keeps which volume is attached to which node. The driver's own data can hold credentials.
var VolumeAttachments = snapshot.Define(snapshot.View{
	Group: "storage.k8s.io", Version: "v1", Kind: "VolumeAttachment", Resource: "volumeattachments",
}, func(attachment *storagev1.VolumeAttachment, _ snapshot.Trim) bool {
	attachment.Spec.Source.InlineVolumeSpec = nil
	attachment.Status = storagev1.VolumeAttachmentStatus{Attached: attachment.Status.Attached}
	return true
})
