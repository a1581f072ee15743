package views

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Views of what decides whether Harvester and Rancher start to roll.
var (
	// OfferedReleases holds the releases that Harvester offers to upgrade to.
	OfferedReleases = snapshot.Define[OfferedRelease](snapshot.View{
		Group: "harvesterhci.io", Version: "v1beta1", Kind: "Version", Resource: "versions", Namespaced: true, Custom: true,
		Annotations: []string{MinFreeDisk},
	}, nil)

	RKEControlPlanes = snapshot.Define[RKEControlPlane](snapshot.View{
		Group:      "rke.cattle.io",
		Version:    "v1",
		Kind:       "RKEControlPlane",
		Resource:   "rkecontrolplanes",
		Namespaced: true,
		Custom:     true,
	}, nil)
)

// LocalFleet is the namespace in which Rancher keeps the Cluster API objects of the cluster that it runs on.
const LocalFleet = "fleet-local"

// MinFreeDisk is the annotation with the GiB that an offered release needs free on each node.
const MinFreeDisk = "harvesterhci.io/minFreeDiskSpaceGB"

// OfferedRelease is named after its release.
type OfferedRelease struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		MinUpgradableVersion string `json:"minUpgradableVersion,omitempty"`
	} `json:"spec"`
}

// RKEControlPlane is Rancher's report on the plans that it applies to a cluster's nodes.
type RKEControlPlane struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions Conditions `json:"conditions,omitempty"`
	} `json:"status"`
}
