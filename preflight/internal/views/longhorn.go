package views

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Views of Longhorn's kinds, in v1beta1 or v1beta2.
var (
	LonghornVolumes          = snapshot.Define[LonghornVolume](withRebuilding(longhornView("Volume", "volumes")), nil)
	LonghornReplicas         = snapshot.Define[LonghornReplica](longhornView("Replica", "replicas"), nil)
	LonghornNodes            = snapshot.Define[LonghornNode](longhornView("Node", "nodes"), nil)
	LonghornInstanceManagers = snapshot.Define[LonghornInstanceManager](longhornView("InstanceManager",
		"instancemanagers"), nil)
	LonghornAttachments = snapshot.Define[LonghornAttachment](longhornView("VolumeAttachment",
		"volumeattachments"), nil)

	// LonghornSettings keeps only the settings that checks read; a backup target's address can hold a credential.
	LonghornSettings = snapshot.Define(withRebuilding(longhornView("Setting", "settings")),
		func(setting *Setting, _ snapshot.Trim) bool {
			return slices.Contains(longhornSettings, setting.Name)
		})
)

var longhornSettings = []string{
	"allow-node-drain-with-last-healthy-replica",
	"detach-manually-attached-volumes-when-cordoned",
	"node-drain-policy",
	"offline-replica-rebuilding",
	"replica-soft-anti-affinity",
	"storage-minimal-available-percentage",
	"storage-over-provisioning-percentage",
}

func longhornView(kind, resource string) snapshot.View {
	return snapshot.View{
		Group: "longhorn.io", Version: "v1beta2", Kind: kind, Resource: resource, Namespaced: true, Custom: true,
	}
}

func withRebuilding(view snapshot.View) snapshot.View {
	view.Revisions = []snapshot.Revision{"offline rebuilding"}
	return view
}

// LonghornVolume is a replicated volume.
type LonghornVolume struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Size              LenientInt `json:"size,omitempty"`
		Replicas          int        `json:"numberOfReplicas,omitempty"`
		AccessMode        string     `json:"accessMode,omitempty"`
		DataLocality      string     `json:"dataLocality,omitempty"`
		Migratable        bool       `json:"migratable,omitempty"`
		Standby           bool       `json:"Standby,omitempty"`
		SoftAntiAffinity  string     `json:"replicaSoftAntiAffinity,omitempty"`
		OfflineRebuilding string     `json:"offlineRebuilding,omitempty"`
		NodeSelector      []string   `json:"nodeSelector,omitempty"`
		DiskSelector      []string   `json:"diskSelector,omitempty"`
	} `json:"spec"`
	Status struct {
		State           string             `json:"state,omitempty"`
		Robustness      string             `json:"robustness,omitempty"`
		Node            string             `json:"currentNodeID,omitempty"`
		ActualSize      LenientInt         `json:"actualSize,omitempty"`
		RestoreRequired bool               `json:"restoreRequired,omitempty"`
		Conditions      LonghornConditions `json:"conditions,omitempty"`
		Kubernetes      struct {
			Namespace string `json:"namespace,omitempty"`
			Claim     string `json:"pvcName,omitempty"`
		} `json:"kubernetesStatus"`
	} `json:"status"`
}

// LonghornReplica is one copy of a volume's data.
type LonghornReplica struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Volume      string `json:"volumeName,omitempty"`
		Node        string `json:"nodeID,omitempty"`
		HealthyAt   string `json:"healthyAt,omitempty"`
		FailedAt    string `json:"failedAt,omitempty"`
		DesireState string `json:"desireState,omitempty"`
	} `json:"spec"`
	Status struct {
		State string `json:"currentState,omitempty"`
	} `json:"status"`
}

// Healthy tells whether the replica holds a good copy, running or not.
func (r *LonghornReplica) Healthy() bool { return r.Spec.HealthyAt != "" && r.Spec.FailedAt == "" }

// LonghornNode is a node's disks.
type LonghornNode struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		AllowScheduling   bool     `json:"allowScheduling,omitempty"`
		EvictionRequested bool     `json:"evictionRequested,omitempty"`
		Tags              []string `json:"tags,omitempty"`
		Disks             map[string]struct {
			AllowScheduling   bool       `json:"allowScheduling,omitempty"`
			EvictionRequested bool       `json:"evictionRequested,omitempty"`
			Reserved          LenientInt `json:"storageReserved,omitempty"`
			Tags              []string   `json:"tags,omitempty"`
		} `json:"disks,omitempty"`
	} `json:"spec"`
	Status struct {
		Disks map[string]struct {
			Conditions LonghornConditions `json:"conditions,omitempty"`
			Available  LenientInt         `json:"storageAvailable,omitempty"`
			Maximum    LenientInt         `json:"storageMaximum,omitempty"`
			Scheduled  LenientInt         `json:"storageScheduled,omitempty"`
		} `json:"diskStatus,omitempty"`
	} `json:"status"`
}

// LonghornInstanceManager is the process that runs a node's engines and replicas.
type LonghornInstanceManager struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Node string `json:"nodeID,omitempty"`
	} `json:"spec"`
	Status struct {
		State string `json:"currentState,omitempty"`
	} `json:"status"`
}

// LonghornAttachment lists who asked for the volume of the same name to be attached.
type LonghornAttachment struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Tickets map[string]struct {
			Type string `json:"type,omitempty"`
		} `json:"attachmentTickets,omitempty"`
	} `json:"spec"`
}

// LonghornConditions is a list in v1beta2, and a map by type in v1beta1.
type LonghornConditions Conditions

// UnmarshalJSON implements json.Unmarshaler.
func (c *LonghornConditions) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		return snapshot.Unmarshal(data, (*Conditions)(c))
	}
	var byType map[string]Condition
	err := snapshot.Unmarshal(data, &byType)
	for _, key := range slices.Sorted(maps.Keys(byType)) {
		*c = append(*c, byType[key])
	}
	return err
}

// Get returns the condition of one type, which v1beta1 may spell in lower case.
func (c LonghornConditions) Get(conditionType string) Condition {
	for _, condition := range c {
		if strings.EqualFold(condition.Type, conditionType) {
			return condition
		}
	}
	return Condition{}
}

// LenientInt is a whole number that may come as a string, or as a float after a trip through YAML.
type LenientInt int64

// UnmarshalJSON implements json.Unmarshaler.
func (n *LenientInt) UnmarshalJSON(data []byte) error {
	text := string(bytes.Trim(data, `"`))
	if text == "" || text == "null" {
		return nil
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) || math.Abs(value) >= math.MaxInt64 {
		return errors.New("not a number")
	}
	*n = LenientInt(value)
	return nil
}
