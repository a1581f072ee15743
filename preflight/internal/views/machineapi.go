package views

import (
	"encoding/json"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Views of OpenShift's Machine API.
var (
	Machines = snapshot.Define[Machine](snapshot.View{
		Group:      "machine.openshift.io",
		Version:    "v1beta1",
		Kind:       "Machine",
		Resource:   "machines",
		Namespaced: true,
		Custom:     true,
	}, nil)

	MachineSets = snapshot.Define[MachineSet](snapshot.View{
		Group:      "machine.openshift.io",
		Version:    "v1beta1",
		Kind:       "MachineSet",
		Resource:   "machinesets",
		Namespaced: true,
		Custom:     true,
	}, nil)
)

// Machine is a host that OpenShift's Machine API made or adopted.
type Machine struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              MachineSpec `json:"spec"`
	Status            struct {
		// Phase is Provisioning, Provisioned, Running, Deleting, Failed or empty.
		Phase        string           `json:"phase,omitempty"`
		NodeRef      NameRef          `json:"nodeRef,omitzero"`
		Addresses    []MachineAddress `json:"addresses,omitempty"`
		ErrorReason  string           `json:"errorReason,omitempty"`
		ErrorMessage string           `json:"errorMessage,omitempty"`
		Conditions   Conditions       `json:"conditions,omitempty"`
	} `json:"status"`
}

// IsManager tells whether the Machine was made for the control plane.
func (m *Machine) IsManager() bool {
	role := m.Labels["machine.openshift.io/cluster-api-machine-role"]
	return role == "master" || role == "arbiter"
}

// NameRef refers to an object. Its Name is empty where there is none.
type NameRef struct {
	Name string `json:"name,omitempty"`
}

// MachineAddress is one of a host's names or addresses.
type MachineAddress struct {
	Type    string `json:"type"`
	Address string `json:"address"`
}

// MachineSpec is what a Machine is made from.
type MachineSpec struct {
	ProviderSpec struct {
		Value BootConfig `json:"value,omitzero"`
	} `json:"providerSpec,omitzero"`
}

// MachineSet makes Machines from one template.
type MachineSet struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas *int32 `json:"replicas,omitempty"`
		Template struct {
			Metadata struct {
				Labels map[string]string `json:"labels,omitempty"`
			} `json:"metadata,omitzero"`
			Spec MachineSpec `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

// BootConfig holds the fields with which the providers of the Machine API and of Cluster API name a boot image.
type BootConfig struct {
	Kind string `json:"kind,omitempty"`
	AMI  struct {
		ID            string `json:"id,omitempty"`
		ARN           string `json:"arn,omitempty"`
		EKSLookupType string `json:"eksLookupType,omitempty"`
		Filters       []struct {
			Name   string   `json:"name"`
			Values []string `json:"values,omitempty"`
		} `json:"filters,omitempty"`
	} `json:"ami,omitzero"`
	Placement struct {
		Region string `json:"region,omitempty"`
	} `json:"placement,omitzero"`
	Disks []struct {
		Boot  bool   `json:"boot,omitempty"`
		Image string `json:"image,omitempty"`
	} `json:"disks,omitempty"`
	Image             ImageRef `json:"image,omitzero"`
	ImageFamily       string   `json:"imageFamily,omitempty"`
	ImageLookupFormat string   `json:"imageLookupFormat,omitempty"`
	Template          string   `json:"template,omitempty"`
	RootVolume        struct {
		SourceUUID string `json:"sourceUUID,omitempty"`
	} `json:"rootVolume,omitzero"`
	CustomDeploy struct {
		Method string `json:"method,omitempty"`
	} `json:"customDeploy,omitzero"`
	UserDataSecret NameRef `json:"userDataSecret,omitzero"`
	UserData       NameRef `json:"userData,omitzero"`
}

// UnmarshalJSON skips fields of another shape, since any provider may use these names for something else.
func (b *BootConfig) UnmarshalJSON(data []byte) error {
	type plain BootConfig
	return unmarshalLoosely(data, (*plain)(b))
}

// ImageRef is a provider's `image`: a name, or an object whose fields depend on the provider.
type ImageRef struct {
	Name       string `json:"name,omitempty"`
	ID         string `json:"id,omitempty"`
	ResourceID string `json:"resourceID,omitempty"`
	// URL is the file's name alone; the rest of an address can hold credentials.
	URL            string    `json:"url,omitempty"`
	SKU            string    `json:"sku,omitempty"`
	Version        string    `json:"version,omitempty"`
	Filter         *ImageRef `json:"filter,omitempty"`
	Marketplace    *ImageRef `json:"marketplace,omitempty"`
	ComputeGallery *ImageRef `json:"computeGallery,omitempty"`
	SharedGallery  *ImageRef `json:"sharedGallery,omitempty"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *ImageRef) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &r.Name) == nil {
		return nil
	}
	type plain ImageRef
	err := unmarshalLoosely(data, (*plain)(r))
	r.URL = fileName(r.URL)
	return err
}

func unmarshalLoosely(data []byte, into any) error {
	var mismatch *json.UnmarshalTypeError
	if err := json.Unmarshal(data, into); !errors.As(err, &mismatch) {
		return err
	}
	return nil
}
