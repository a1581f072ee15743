package views

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Views of KubeVirt's kinds. A VM's cloud-init data and access credentials have no field here, so they are never kept.
var (
	KubeVirts       = snapshot.Define[KubeVirt](kubeVirtView("KubeVirt", "kubevirts"), nil)
	VirtualMachines = snapshot.Define[VirtualMachine](kubeVirtView("VirtualMachine", "virtualmachines"), nil)
	VMIs            = snapshot.Define[VMI](kubeVirtView("VirtualMachineInstance", "virtualmachineinstances"), nil)
)

func kubeVirtView(kind, resource string) snapshot.View {
	return snapshot.View{
		Group: "kubevirt.io", Version: "v1", Kind: kind, Resource: resource, Namespaced: true, Custom: true,
	}
}

// KubeVirt is the installation, with the defaults for every VM.
type KubeVirt struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Configuration struct {
			CPUModel         string `json:"cpuModel,omitempty"`
			EvictionStrategy string `json:"evictionStrategy,omitempty"`
		} `json:"configuration"`
	} `json:"spec"`
	Status struct {
		Version string `json:"observedKubeVirtVersion,omitempty"`
	} `json:"status"`
}

// VirtualMachine is a VM's definition. What it runs with now is in its VMI.
type VirtualMachine struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Template struct {
			Spec struct {
				NodeSelector map[string]string `json:"nodeSelector,omitempty"`
				Volumes      []VMIVolume       `json:"volumes,omitempty"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		VolumeRequests []struct{} `json:"volumeRequests,omitempty"`
	} `json:"status"`
}

// VMI is a running VM.
type VMI struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		NodeSelector     map[string]string   `json:"nodeSelector,omitempty"`
		Affinity         *corev1.Affinity    `json:"affinity,omitempty"`
		Tolerations      []corev1.Toleration `json:"tolerations,omitempty"`
		EvictionStrategy string              `json:"evictionStrategy,omitempty"`
		Domain           VMIDomain           `json:"domain"`
		Volumes          []VMIVolume         `json:"volumes,omitempty"`
	} `json:"spec"`
	Status struct {
		Phase         string     `json:"phase,omitempty"`
		NodeName      string     `json:"nodeName,omitempty"`
		Conditions    Conditions `json:"conditions,omitempty"`
		TopologyHints struct {
			TSCFrequency LenientInt `json:"tscFrequency,omitempty"`
		} `json:"topologyHints,omitzero"`
		MigrationState *struct {
			Failed     bool   `json:"failed,omitempty"`
			TargetNode string `json:"targetNode,omitempty"`
		} `json:"migrationState,omitempty"`
	} `json:"status"`
}

// Finished tells whether the VM has stopped.
func (v *VMI) Finished() bool { return v.Status.Phase == "Succeeded" || v.Status.Phase == "Failed" }

// VMIDomain is the virtual hardware that ties a VM to some hosts.
type VMIDomain struct {
	CPU struct {
		Model    string `json:"model,omitempty"`
		Features []struct {
			Name   string `json:"name"`
			Policy string `json:"policy,omitempty"`
		} `json:"features,omitempty"`
	} `json:"cpu"`
	Devices struct {
		HostDevices []VMIDevice `json:"hostDevices,omitempty"`
		Disks       []struct {
			Name  string    `json:"name"`
			CDROM *struct{} `json:"cdrom,omitempty"`
		} `json:"disks,omitempty"`
	} `json:"devices"`
}

// VMIDevice is a device of the host that is passed through.
type VMIDevice struct {
	Name string `json:"name"`
}

// VMIVolume says of a volume only what sort it is.
type VMIVolume struct {
	Name          string     `json:"name"`
	ContainerDisk *struct{}  `json:"containerDisk,omitempty"`
	Claim         VMIHotplug `json:"persistentVolumeClaim,omitzero"`
	DataVolume    VMIHotplug `json:"dataVolume,omitzero"`
}

// VMIHotplug is the part of a volume's source that says whether it can be plugged into a running VM.
type VMIHotplug struct {
	Hotpluggable bool `json:"hotpluggable,omitempty"`
}
