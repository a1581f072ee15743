package views

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// DeviceGroup is the API group of dynamic resource allocation. Clusters serve it by default only from 1.34.
const DeviceGroup = "resource.k8s.io"

// Views of dynamic resource allocation. None keeps a driver's configuration or a device's attributes.
var (
	DeviceClasses = snapshot.Define[DeviceClass](snapshot.View{
		Group: DeviceGroup, Version: "v1", Kind: "DeviceClass", Resource: "deviceclasses", Optional: true, Custom: true,
	}, nil)

	DeviceSlices = snapshot.Define[DeviceSlice](snapshot.View{
		Group: DeviceGroup, Version: "v1", Kind: "ResourceSlice", Resource: "resourceslices", Optional: true, Custom: true,
	}, nil)

	DeviceClaimTemplates = snapshot.Define[DeviceClaimTemplate](snapshot.View{
		Group: DeviceGroup, Version: "v1", Kind: "ResourceClaimTemplate", Resource: "resourceclaimtemplates", Optional: true,
		Namespaced: true, Custom: true,
	}, nil)
)

// DeviceClass selects devices, and may serve an extended resource with them.
type DeviceClass struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Selectors            []DeviceSelector `json:"selectors,omitempty"`
		ExtendedResourceName string           `json:"extendedResourceName,omitempty"`
	} `json:"spec"`
}

// DeviceSelector is an expression that a device must meet.
type DeviceSelector struct {
	CEL struct {
		Expression string `json:"expression"`
	} `json:"cel"`
}

// DeviceSlice is a ResourceSlice: some of the devices that one driver offers.
type DeviceSlice struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Driver string `json:"driver"`
		// NodeName is empty where the devices can be reached from several nodes.
		NodeName string   `json:"nodeName,omitempty"`
		Devices  []Device `json:"devices,omitempty"`
	} `json:"spec"`
}

// Device holds only what keeps a device from being counted as one whole unit.
type Device struct {
	AllowMultipleAllocations bool       `json:"allowMultipleAllocations,omitempty"`
	ConsumesCounters         []struct{} `json:"consumesCounters,omitempty"`
	Taints                   []struct{} `json:"taints,omitempty"`
}

// DeviceClaimTemplate is a ResourceClaimTemplate, from which each pod gets a claim of its own.
type DeviceClaimTemplate struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Spec struct {
			Devices struct {
				Requests    []DeviceRequest `json:"requests,omitempty"`
				Constraints []struct{}      `json:"constraints,omitempty"`
			} `json:"devices"`
		} `json:"spec"`
	} `json:"spec"`
}

// DeviceRequest asks for devices. Exactly is nil for a list of alternatives, and in the API's older versions.
type DeviceRequest struct {
	Exactly *struct {
		DeviceClassName string           `json:"deviceClassName"`
		Selectors       []DeviceSelector `json:"selectors,omitempty"`
		AllocationMode  string           `json:"allocationMode,omitempty"`
		Count           int64            `json:"count,omitempty"`
		AdminAccess     bool             `json:"adminAccess,omitempty"`
	} `json:"exactly,omitempty"`
}
