package views

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Views of Cluster API. Their structs have the fields of every API version, from v1alpha3 to v1beta2.
var (
	CAPIMachines = snapshot.Define[CAPIMachine](withRollSettings(clusterAPI("cluster.x-k8s.io", "Machine",
		"machine.cluster.x-k8s.io/exclude-*", "pre-drain.delete.hook.*", "pre-terminate.delete.hook.*")), nil)

	CAPIClusters = snapshot.Define[CAPICluster](clusterAPI("cluster.x-k8s.io", "Cluster"), nil)

	MachineDeployments = snapshot.Define[MachineDeployment](withRollSettings(clusterAPI("cluster.x-k8s.io",
		"MachineDeployment")), nil)

	KubeadmControlPlanes = snapshot.Define[KubeadmControlPlane](
		withRollSettings(clusterAPI("controlplane.cluster.x-k8s.io", "KubeadmControlPlane")), nil)

	// MachineTemplates has a view for each infrastructure provider whose boot image can be read.
	MachineTemplates = []snapshot.Of[MachineTemplate]{
		machineTemplates("AWS"), machineTemplates("Azure"), machineTemplates("GCP"), machineTemplates("Metal3"),
		machineTemplates("OpenStack"), machineTemplates("VSphere"),
	}
)

// CAPIPaused is the annotation that stops Cluster API from acting on one object.
const CAPIPaused = "cluster.x-k8s.io/paused"

func clusterAPI(group, kind string, annotations ...string) snapshot.View {
	return snapshot.View{
		Group: group, Version: "v1beta1", Kind: kind, Resource: strings.ToLower(kind) + "s", Namespaced: true, Custom: true,
		Annotations: append(annotations, CAPIPaused),
	}
}

// RollSettings is what an upgrader's objects say of how nodes are drained, and how many at once.
const RollSettings snapshot.Revision = "the settings of the roll"

func withRollSettings(view snapshot.View) snapshot.View {
	view.Revisions = []snapshot.Revision{RollSettings}
	return view
}

func machineTemplates(provider string) snapshot.Of[MachineTemplate] {
	return snapshot.Define[MachineTemplate](clusterAPI("infrastructure.cluster.x-k8s.io", provider+"MachineTemplate"), nil)
}

// CAPIMachine is a host of a Cluster API cluster, which need not be the cluster that holds the object.
type CAPIMachine struct {
	metav1.ObjectMeta `json:"metadata"`
	APIVersion        string `json:"apiVersion,omitempty"`
	Spec              struct {
		ClusterName             string `json:"clusterName,omitempty"`
		ProviderID              string `json:"providerID,omitempty"`
		NodeVolumeDetachTimeout string `json:"nodeVolumeDetachTimeout,omitempty"`
		NodeDrainTimeout        string `json:"nodeDrainTimeout,omitempty"`
		Deletion                struct {
			NodeDrainTimeoutSeconds        int32 `json:"nodeDrainTimeoutSeconds,omitempty"`
			NodeVolumeDetachTimeoutSeconds int32 `json:"nodeVolumeDetachTimeoutSeconds,omitempty"`
		} `json:"deletion,omitzero"`
	} `json:"spec"`
	Status struct {
		CAPIStatus `json:",inline"`
		NodeRef    struct {
			Name string `json:"name,omitempty"`
		} `json:"nodeRef,omitzero"`
		Addresses []MachineAddress `json:"addresses,omitempty"`
		// V1Beta2 is there from Cluster API 1.9 on.
		V1Beta2 *struct{} `json:"v1beta2,omitempty"`
	} `json:"status"`
}

// IsManager tells whether the Machine was made for the control plane or for etcd.
func (m *CAPIMachine) IsManager() bool {
	_, controlPlane := m.Labels["cluster.x-k8s.io/control-plane"]
	return controlPlane || m.Labels["rke.cattle.io/control-plane-role"] == "true" ||
		m.Labels["rke.cattle.io/etcd-role"] == "true"
}

// CAPIStatus is what Machines and Clusters both report.
type CAPIStatus struct {
	Phase          string     `json:"phase,omitempty"`
	FailureReason  string     `json:"failureReason,omitempty"`
	FailureMessage string     `json:"failureMessage,omitempty"`
	Conditions     Conditions `json:"conditions,omitempty"`
	Deprecated     struct {
		V1Beta1 struct {
			FailureReason  string `json:"failureReason,omitempty"`
			FailureMessage string `json:"failureMessage,omitempty"`
		} `json:"v1beta1,omitzero"`
	} `json:"deprecated,omitzero"`
}

// Failure returns the terminal error, from wherever the API version keeps it, or "".
func (s *CAPIStatus) Failure() string {
	old := s.Deprecated.V1Beta1
	return strings.Trim(cmp.Or(s.FailureReason, old.FailureReason)+": "+cmp.Or(s.FailureMessage, old.FailureMessage), ": ")
}

// CAPICluster is a cluster that Cluster API manages.
type CAPICluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Paused bool `json:"paused,omitempty"`
	} `json:"spec"`
	Status CAPIStatus `json:"status"`
}

// KindRef refers to an object in the same namespace.
type KindRef struct {
	Kind string `json:"kind,omitempty"`
	Name string `json:"name,omitempty"`
}

// MachineDeployment rolls a group of Cluster API Machines.
type MachineDeployment struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ClusterName string `json:"clusterName,omitempty"`
		Paused      bool   `json:"paused,omitempty"`
		Replicas    *int32 `json:"replicas,omitempty"`
		// Strategy is under Rollout from v1beta2 on.
		Strategy RolloutStrategy `json:"strategy,omitzero"`
		Rollout  struct {
			Strategy RolloutStrategy `json:"strategy,omitzero"`
		} `json:"rollout,omitzero"`
		Template struct {
			Spec struct {
				InfrastructureRef KindRef `json:"infrastructureRef"`
				Version           string  `json:"version,omitempty"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

// RolloutStrategy says how a MachineDeployment replaces its Machines.
type RolloutStrategy struct {
	Type          string `json:"type,omitempty"`
	RollingUpdate struct {
		MaxSurge       *intstr.IntOrString `json:"maxSurge,omitempty"`
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	} `json:"rollingUpdate,omitzero"`
}

// SurgeStrategy says whether a control plane adds a Machine before it removes one.
type SurgeStrategy struct {
	RollingUpdate struct {
		MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
	} `json:"rollingUpdate,omitzero"`
}

// KubeadmControlPlane says how many managers a Cluster API cluster is meant to have, and what they boot.
type KubeadmControlPlane struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas *int32 `json:"replicas,omitempty"`
		// RolloutStrategy is under Rollout from v1beta2 on.
		RolloutStrategy SurgeStrategy `json:"rolloutStrategy,omitzero"`
		Rollout         struct {
			Strategy SurgeStrategy `json:"strategy,omitzero"`
		} `json:"rollout,omitzero"`
		MachineTemplate struct {
			InfrastructureRef KindRef `json:"infrastructureRef,omitzero"`
			Spec              struct {
				InfrastructureRef KindRef `json:"infrastructureRef,omitzero"`
			} `json:"spec,omitzero"`
		} `json:"machineTemplate,omitzero"`
	} `json:"spec"`
}

// MachineTemplate is an infrastructure provider's description of new Machines.
type MachineTemplate struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Template struct {
			Spec BootConfig `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}
