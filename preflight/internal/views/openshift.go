package views

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Views of OpenShift's own configuration.
var (
	// ClusterVersions holds the one ClusterVersion, named "version".
	ClusterVersions = snapshot.Define[ClusterVersion](snapshot.View{
		Group: "config.openshift.io", Version: "v1", Kind: "ClusterVersion", Resource: "clusterversions", Custom: true,
	}, nil)

	// Infrastructures holds the one Infrastructure, named "cluster".
	Infrastructures = snapshot.Define[Infrastructure](snapshot.View{
		Group: "config.openshift.io", Version: "v1", Kind: "Infrastructure", Resource: "infrastructures", Custom: true,
	}, nil)

	ClusterOperators = snapshot.Define[ClusterOperator](snapshot.View{
		Group: "config.openshift.io", Version: "v1", Kind: "ClusterOperator", Resource: "clusteroperators", Custom: true,
	}, nil)

	// APIRequestCounts keeps callers only for the APIs that are due for removal.
	APIRequestCounts = snapshot.Define(snapshot.View{
		Group: "apiserver.openshift.io", Version: "v1", Kind: "APIRequestCount", Resource: "apirequestcounts", Custom: true,
	}, func(count *APIRequestCount, _ snapshot.Trim) bool { return count.Status.RemovedInRelease != "" })

	// AdminGates lists what an administrator must acknowledge before an update; AdminAcks, what was acknowledged.
	AdminGates = ConfigMap("openshift-config-managed", "admin-gates", "ack-*")
	AdminAcks  = ConfigMap("openshift-config", "admin-acks", "ack-*")
)

// ClusterVersion is OpenShift's record of its own upgrades.
type ClusterVersion struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Channel   string `json:"channel,omitempty"`
		Overrides []struct {
			Kind      string `json:"kind"`
			Name      string `json:"name"`
			Unmanaged bool   `json:"unmanaged"`
		} `json:"overrides,omitempty"`
	} `json:"spec"`
	Status struct {
		Desired struct {
			Version string `json:"version"`
		} `json:"desired"`
		// History has the newest entry first.
		History []struct {
			State          string      `json:"state"`
			Version        string      `json:"version"`
			StartedTime    LenientTime `json:"startedTime,omitzero"`
			CompletionTime LenientTime `json:"completionTime,omitzero"`
		} `json:"history"`
		Conditions       Conditions `json:"conditions"`
		AvailableUpdates []struct {
			Version string `json:"version"`
		} `json:"availableUpdates,omitempty"`
		ConditionalUpdates []struct {
			Release struct {
				Version string `json:"version"`
			} `json:"release"`
			Conditions Conditions `json:"conditions,omitempty"`
		} `json:"conditionalUpdates,omitempty"`
	} `json:"status"`
}

// Infrastructure says what an OpenShift cluster runs on.
type Infrastructure struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		// ControlPlaneTopology is HighlyAvailable, HighlyAvailableArbiter, DualReplica, SingleReplica or External.
		// Early releases leave it empty.
		ControlPlaneTopology string `json:"controlPlaneTopology,omitempty"`
		InfrastructureName   string `json:"infrastructureName,omitempty"`
		Platform             string `json:"platform,omitempty"`
	} `json:"status"`
}

// ClusterOperator is one OpenShift component's report on itself.
type ClusterOperator struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions Conditions `json:"conditions,omitempty"`
		Versions   []struct {
			Name    string `json:"name"`
			Version string `json:"version"`
		} `json:"versions,omitempty"`
	} `json:"status"`
}

// APIRequestCount counts a day's requests to one resource.version.group.
type APIRequestCount struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		// RemovedInRelease is a Kubernetes minor.
		RemovedInRelease string `json:"removedInRelease,omitempty"`
		RequestCount     int64  `json:"requestCount"`
		Last24h          []struct {
			ByNode []struct {
				ByUser []APICaller `json:"byUser,omitempty"`
			} `json:"byNode,omitempty"`
		} `json:"last24h,omitempty"`
	} `json:"status"`
}

// APICaller is one client's share of an APIRequestCount.
type APICaller struct {
	Username     string `json:"username"`
	UserAgent    string `json:"userAgent"`
	RequestCount int64  `json:"requestCount"`
}

// FromInsights tells whether an Insights archive was read. Those blank some fields and mask some values.
func FromInsights(s *snapshot.Snapshot) bool { return slices.Contains(s.Formats, "insights") }
