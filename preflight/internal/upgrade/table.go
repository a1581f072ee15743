// Package upgrade knows how each distribution rolls its nodes, and which one a snapshot comes from.
package upgrade

import (
	"fmt"
	"strings"
	"time"
)

// The platforms' names, as --platform takes them.
const (
	Generic   = "generic"
	Kubeadm   = "kubeadm"
	RKE2      = "rke2"
	K3s       = "k3s"
	Talos     = "talos"
	Harvester = "harvester"
	OpenShift = "openshift"
	TKGI      = "tkgi"
	EKS       = "eks"
	GKE       = "gke"
	AKS       = "aks"
)

// Strategy says what happens to a node in its turn.
type Strategy string

// The strategies.
const (
	InPlace Strategy = "in-place" // It is drained, and comes back.
	Surge   Strategy = "surge"    // A new node joins, then it is drained and removed.
	Replace Strategy = "replace"  // It is drained and removed, then a new node joins.
	Restart Strategy = "restart"  // It restarts without a drain.
)

// Profile is one platform's behaviour in an upgrade.
type Profile struct {
	Name, Title string
	// Hosted is set where the control plane has no Nodes.
	Hosted bool
	// Managers is the size that the platform aims for once it has that many nodes, or 0.
	Managers int
	Strategy Strategy
	// NameOrder is set where nodes are taken in name order. Elsewhere the platform picks.
	NameOrder bool
	// RefusesUnreadyNodes is set where an upgrade doesn't start while a node is NotReady or cordoned.
	RefusesUnreadyNodes bool
	// InstanceLabel holds the name by which the platform's own tools know a node; InstanceFormat prints it.
	InstanceLabel, InstanceFormat string
	Drain                         Drain
}

// Drain is how a platform empties a node.
type Drain struct {
	// Force evicts pods that have no controller; DeleteEmptyDir, pods with an emptyDir.
	Force, DeleteEmptyDir bool
	// Timeout is zero where the drain waits for ever.
	Timeout time.Duration
	// DeletesAfterTimeout is set where the remaining pods are then removed, and the upgrade goes on.
	DeletesAfterTimeout bool
	// GracePeriod replaces the pods' own, where it is not zero.
	GracePeriod time.Duration
	// Repeats is set where the drain looks again until the node is empty.
	Repeats bool
}

var forced = Drain{Force: true, DeleteEmptyDir: true}

// Profiles is the table of platform behaviour.
var Profiles = []Profile{
	{Name: Generic, Title: "Kubernetes", Strategy: InPlace, NameOrder: true, Drain: forced},
	{Name: Kubeadm, Title: "kubeadm", Strategy: InPlace, NameOrder: true, Drain: forced},
	{Name: RKE2, Title: "RKE2", Strategy: InPlace, Drain: forced},
	{Name: K3s, Title: "k3s", Strategy: InPlace, Drain: forced},
	{Name: Talos, Title: "Talos", Strategy: InPlace, Drain: Drain{Force: true, DeleteEmptyDir: true, Timeout: 5 * time.Minute}},
	{Name: Harvester, Title: "Harvester", Managers: 3, Strategy: InPlace, RefusesUnreadyNodes: true, Drain: forced},
	{Name: OpenShift, Title: "OpenShift", Managers: 3, Strategy: InPlace,
		Drain: Drain{Force: true, DeleteEmptyDir: true, Timeout: time.Hour}},
	{Name: TKGI, Title: "TKGI", Hosted: true, Strategy: InPlace, InstanceLabel: "bosh.id", InstanceFormat: "BOSH instance worker/%s",
		Drain: Drain{Force: true, DeleteEmptyDir: true, GracePeriod: 10 * time.Second}},
	{Name: EKS, Title: "EKS", Hosted: true, Strategy: Surge,
		Drain: Drain{Force: true, DeleteEmptyDir: true, Timeout: 15 * time.Minute, Repeats: true}},
	{Name: GKE, Title: "GKE", Hosted: true, Strategy: Surge,
		Drain: Drain{Force: true, DeleteEmptyDir: true, Timeout: time.Hour, DeletesAfterTimeout: true}},
	{Name: AKS, Title: "AKS", Hosted: true, Strategy: Surge,
		Drain: Drain{Force: true, DeleteEmptyDir: true, Timeout: 30 * time.Minute}},
}

// Lookup returns the profile of a platform.
func Lookup(name string) (Profile, error) {
	if name == "pks" {
		name = TKGI
	}
	for _, profile := range Profiles {
		if profile.Name == name {
			return profile, nil
		}
	}
	return Profile{}, fmt.Errorf("unknown platform %q; use auto, %s", name, strings.Join(Names(), ", "))
}

// Names lists the platforms.
func Names() []string {
	names := make([]string, len(Profiles))
	for i, profile := range Profiles {
		names[i] = profile.Name
	}
	return names
}
