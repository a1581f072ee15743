// Package views defines the views that checks read: built-in kinds trimmed to what matters, and custom resources as
// small structs. Whatever a view doesn't keep never reaches a snapshot or a report.
package views

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Views of the built-in kinds.
var (
	Nodes = snapshot.Define(snapshot.View{
		Version: "v1", Kind: "Node", Resource: "nodes", Annotations: nodeAnnotations,
		Revisions: []snapshot.Revision{ComponentFlags},
	}, trimNode)

	Namespaces = snapshot.Define[corev1.Namespace](snapshot.View{
		Version: "v1", Kind: "Namespace", Resource: "namespaces",
		Annotations: []string{"openshift.io/node-selector", "scheduler.alpha.kubernetes.io/*", SCCAnnotation},
	}, nil)

	Budgets = snapshot.Define(snapshot.View{
		Group: "policy", Version: "v1", Kind: "PodDisruptionBudget", Resource: "poddisruptionbudgets", Namespaced: true,
		Annotations: withDeployers(),
	}, trimBudget)

	Quotas = snapshot.Define[corev1.ResourceQuota](snapshot.View{
		Version: "v1", Kind: "ResourceQuota", Resource: "resourcequotas", Namespaced: true,
		Annotations: withDeployers(),
	}, nil)

	LimitRanges = snapshot.Define[corev1.LimitRange](snapshot.View{
		Version: "v1", Kind: "LimitRange", Resource: "limitranges", Namespaced: true,
	}, nil)

	PriorityClasses = snapshot.Define[schedulingv1.PriorityClass](snapshot.View{
		Group: "scheduling.k8s.io", Version: "v1", Kind: "PriorityClass", Resource: "priorityclasses",
	}, nil)

	Claims = snapshot.Define[corev1.PersistentVolumeClaim](snapshot.View{
		Version: "v1", Kind: "PersistentVolumeClaim", Resource: "persistentvolumeclaims", Namespaced: true,
		Annotations: []string{"volume.kubernetes.io/selected-node"},
	}, nil)

	Volumes = snapshot.Define(snapshot.View{
		Version: "v1", Kind: "PersistentVolume", Resource: "persistentvolumes", Revisions: []snapshot.Revision{VolumeTypes},
	}, trimVolume)

	CSINodes = snapshot.Define[storagev1.CSINode](snapshot.View{
		Group: "storage.k8s.io", Version: "v1", Kind: "CSINode", Resource: "csinodes",
	}, nil)
)

// VolumeTypes is the type of each PersistentVolume that is not a CSI, local or hostPath one.
const VolumeTypes snapshot.Revision = "volume types"

// CSINodeIDs is the annotation in which a kubelet lists the CSI drivers that have registered, as the keys of a JSON
// object.
const CSINodeIDs = "csi.volume.kubernetes.io/nodeid"

var nodeAnnotations = []string{
	"cluster-autoscaler.kubernetes.io/scale-down-disabled",
	"cluster.x-k8s.io/*",
	CSINodeIDs,
	"etcd.k3s.cattle.io/*",
	"etcd.rke2.cattle.io/*",
	"harvesterhci.io/drain-*",
	"harvesterhci.io/maintain-status",
	"harvesterhci.io/promote-status",
	"k3s.io/node-args",
	"karpenter.sh/*",
	"kubeadm.alpha.kubernetes.io/cri-socket",
	"machine.openshift.io/machine",
	"machineconfiguration.openshift.io/*",
	"rke2.io/node-args",
}

func trimNode(node *corev1.Node, _ snapshot.Trim) bool {
	node.Status.Images, node.Status.VolumesAttached, node.Status.VolumesInUse = totalImages(node.Status.Images), nil, nil
	node.Status.RuntimeHandlers, node.Status.Config = nil, nil
	trimNodeArguments(node)
	return true
}

// totalImages folds a node's images into one entry of their total size.
func totalImages(images []corev1.ContainerImage) []corev1.ContainerImage {
	var total int64
	for _, image := range images {
		total += image.SizeBytes
	}
	if total == 0 {
		return nil
	}
	return []corev1.ContainerImage{{SizeBytes: total}}
}

func trimBudget(budget *policyv1.PodDisruptionBudget, trim snapshot.Trim) bool {
	// In v1beta1 an empty selector matches no pod; in v1 it matches all of them.
	if s := budget.Spec.Selector; trim.Version == "v1beta1" && s != nil &&
		len(s.MatchLabels)+len(s.MatchExpressions) == 0 {
		budget.Spec.Selector = nil
	}
	shareSelector(budget.Spec.Selector, trim.Pool)
	return true
}

// trimVolume keeps only the type and the driver of the volume's source, since attributes and mount options can hold
// credentials.
func trimVolume(volume *corev1.PersistentVolume, _ snapshot.Trim) bool {
	source := volume.Spec.PersistentVolumeSource
	keepOnlyType(&source, &emptyPersistentSources)
	source.Local = volume.Spec.Local
	source.HostPath = volume.Spec.HostPath
	if flex := volume.Spec.FlexVolume; flex != nil {
		source.FlexVolume = &corev1.FlexPersistentVolumeSource{Driver: flex.Driver}
	}
	if csi := volume.Spec.CSI; csi != nil {
		source.CSI = &corev1.CSIPersistentVolumeSource{Driver: csi.Driver, VolumeHandle: csi.VolumeHandle}
	}
	volume.Spec.PersistentVolumeSource, volume.Spec.MountOptions = source, nil
	return true
}

// ConfigMap defines a view of some keys of one ConfigMap. Other ConfigMaps are never fetched.
func ConfigMap(namespace, name string, keys ...string) snapshot.Of[corev1.ConfigMap] {
	return snapshot.Define(snapshot.View{
		ID: "ConfigMap/" + namespace + "/" + name, Version: "v1", Kind: "ConfigMap", Resource: "configmaps",
		Namespaced: true, Namespace: namespace, Name: name,
	}, func(configMap *corev1.ConfigMap, _ snapshot.Trim) bool {
		configMap.Data, configMap.BinaryData = snapshot.KeepKeys(configMap.Data, keys), nil
		return true
	})
}

// Condition is the common part of every custom resource's conditions.
type Condition struct {
	Type               string      `json:"type"`
	Status             string      `json:"status"`
	Reason             string      `json:"reason,omitempty"`
	Message            string      `json:"message,omitempty"`
	LastTransitionTime LenientTime `json:"lastTransitionTime,omitzero"`
}

// Conditions is a custom resource's list of conditions.
type Conditions []Condition

// Get returns the condition of one type; its Status is empty if there is none.
func (c Conditions) Get(conditionType string) Condition {
	for _, condition := range c {
		if condition.Type == conditionType {
			return condition
		}
	}
	return Condition{}
}

// Is tells whether the condition is there with this status.
func (c Conditions) Is(conditionType, status string) bool {
	return c.Get(conditionType).Status == status
}

// LenientTime is a timestamp that a CRD declares as a plain string. One that doesn't parse is zero.
type LenientTime struct{ metav1.Time }

// UnmarshalJSON implements json.Unmarshaler.
func (t *LenientTime) UnmarshalJSON(data []byte) error {
	if t.Time.UnmarshalJSON(data) != nil {
		t.Time = metav1.Time{}
	}
	return nil
}
