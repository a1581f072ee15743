// Package upgrade describes an upgrade: a hop from one version to the next, the node groups that it rolls, and the
// interfaces behind which platforms and upgraders keep what is particular to them.
package upgrade

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Platform is a distribution of Kubernetes, or a service that runs it. Embed Upstream for whatever it does as
// Kubernetes itself does. Package check has further, optional interfaces by which a platform adds to a check.
type Platform interface {
	// Traits returns what holds for every cluster of the platform.
	Traits() Traits
	// Views is what Detect, Running and Refine read, beside the nodes.
	Views() []*snapshot.View
	// Detect tells whether the snapshot comes from this platform.
	Detect(*snapshot.Snapshot) bool
	// Running returns the running release in the platform's own numbers. The target is what the user gave, if anything.
	Running(s *snapshot.Snapshot, kubernetes, target Version) Version
	// KubernetesOf returns the Kubernetes version that a release ships, which may not be known.
	KubernetesOf(release Version) Version
	// Next returns the minor release that follows this one.
	Next(release Version) Version
	// Path returns the legal hops to a target, the last of which is the target. It is empty if no path is known.
	Path(from, to Version) []Step
	// KubeletSkew says how many minors a kubelet may be behind an API server, and whose rule that is.
	KubeletSkew(kubelet, server int) (limit int, ruler string)
	// Refine sets the hop's traits that depend on this cluster or its version.
	Refine(*snapshot.Snapshot, *Hop)
	// Upgraders lists what may roll the platform's nodes. The first that recognises a node gets it, and the last is
	// assumed for the rest.
	Upgraders() []Upgrader
}

// Traits is what checks need to know of a platform, so that none has to ask for its name.
type Traits struct {
	// Name, and Alias if there is one, are what --platform takes.
	Name, Alias, Title string
	// VersionTitle is what the hop's versions are of, where that is not Title.
	VersionTitle string
	// APIGroups are the custom API groups that every cluster of the platform serves.
	APIGroups []string
	// InstanceLabel holds the name by which the platform's own tools know a node; InstanceFormat prints it.
	InstanceLabel, InstanceFormat string

	// Hosted is set where the control plane has no Nodes, and NeverHosted where it must have some.
	Hosted, NeverHosted bool
	// Managers is the size that the platform aims for once it has that many nodes, or 0.
	Managers int
	// RestoreManager gives the steps that bring a lost manager back, where they are not kubeadm's.
	RestoreManager []string
	Etcd           Etcd
	Certificates   Certificates
	Disk           Disk
	VMs            VMRules
	Volumes        VolumeRules

	// ControlPlaneTime and NodeTime replace a plan's general guesses, where the platform documents its own.
	ControlPlaneTime, NodeTime time.Duration

	// UpgradesAsOne is set where one operation moves both the control plane and the nodes.
	UpgradesAsOne bool
	// UpgradesAddons is set where the upgrade also moves the platform's add-ons, so that it may call any API.
	UpgradesAddons bool
	// RefusesDowngrades is set where even an earlier patch release is refused.
	RefusesDowngrades bool
	// RefusesUnreadyNodes is set where an upgrade doesn't start while a node is NotReady or cordoned.
	RefusesUnreadyNodes bool
	// MachineNamespace is set where the cluster holds its own Cluster API objects, and an upgrade doesn't start
	// unless they are in order.
	MachineNamespace string
	// InstalledFromISO is set where no node boots from a template.
	InstalledFromISO bool
	// CatchUp brings nodes that an earlier upgrade left behind to the running version, where that takes special steps.
	CatchUp report.Remedy
	// UpgradeComponents says how to upgrade a control-plane pod or kube-proxy that an upgrade passed over.
	UpgradeComponents string
}

// Etcd says where a platform runs etcd.
type Etcd struct {
	// OnManagers is set where every manager is a member, whether or not a pod or a role shows it.
	OnManagers bool
	// FencedPair is set where two members are the design, and one carries on when the other is down.
	FencedPair bool
	// Otherwise names the datastore of a cluster in which no Node has the etcd role, where that role is the sign.
	Otherwise string
}

// Certificates says how a platform keeps the certificates of its control plane.
type Certificates struct {
	// Renewal gives the steps that renew them, where they last a year.
	Renewal string
	// Rotated is set where the platform renews them by itself, late in their life.
	Rotated bool
	// SomeNeverRenewed is set where some of them expire although the API server's has been renewed.
	SomeNeverRenewed bool
	// Margin is the least life with which an upgrade starts.
	Margin time.Duration
}

// Disk is what a platform asks of each node's disk before it starts an upgrade. It is zero where nothing is asked.
type Disk struct {
	// Images is the size of what the upgrade adds, and Free what must be available beforehand.
	Images, Free int64
	// RefusesOverflow is set where it also refuses images that would start the kubelet's garbage collection.
	RefusesOverflow bool
}

// Ships tells whether every cluster of the platform serves the view's API.
func (t *Traits) Ships(view *snapshot.View) bool { return slices.Contains(t.APIGroups, view.Group) }

// Step is one hop of a path.
type Step struct {
	To Version
	// Skippable says on what condition a cluster may leave this hop out altogether. It is empty for most.
	Skippable string
	// WorkersWait says how the workers sit this hop out, where the platform has a procedure for that.
	WorkersWait string
}

// Upstream does what Kubernetes itself does.
type Upstream struct{}

// Views implements Platform.
func (Upstream) Views() []*snapshot.View { return nil }

// Running implements Platform.
func (Upstream) Running(_ *snapshot.Snapshot, kubernetes, _ Version) Version { return kubernetes }

// KubernetesOf implements Platform.
func (Upstream) KubernetesOf(release Version) Version { return release }

// Next implements Platform.
func (Upstream) Next(release Version) Version { return Minor(release.Major, release.Minor+1) }

// Path goes through each minor version.
func (Upstream) Path(from, to Version) []Step {
	if from.Major != to.Major || to.Minor < from.Minor {
		return nil
	}
	var steps []Step
	for minor := from.Minor + 1; minor < to.Minor; minor++ {
		steps = append(steps, Step{To: Minor(from.Major, minor)})
	}
	return append(steps, Step{To: to})
}

// KubeletSkew implements Platform.
func (Upstream) KubeletSkew(kubelet, _ int) (int, string) { return KubeletSkew(kubelet), "Kubernetes" }

// Refine implements Platform.
func (Upstream) Refine(*snapshot.Snapshot, *Hop) {}

// AnyNodeHas tells whether a node has one of these labels or annotations.
func AnyNodeHas(s *snapshot.Snapshot, keys ...string) bool {
	return slices.ContainsFunc(views.Nodes.List(s), func(node *corev1.Node) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return node.Labels[key]+node.Annotations[key] != "" })
	})
}

// AnyNodeRuns tells whether the name of a node's OS image contains this text.
func AnyNodeRuns(s *snapshot.Snapshot, osImage string) bool {
	return slices.ContainsFunc(views.Nodes.List(s), func(node *corev1.Node) bool {
		return strings.Contains(node.Status.NodeInfo.OSImage, osImage)
	})
}

// AnyVersionHas tells whether the API server's version, or a kubelet's, contains this text.
func AnyVersionHas(s *snapshot.Snapshot, part string) bool {
	return strings.Contains(s.ServerVersion, part) ||
		slices.ContainsFunc(views.Nodes.List(s), func(node *corev1.Node) bool {
			return strings.Contains(node.Status.NodeInfo.KubeletVersion, part)
		})
}

// ManagersInSight tells whether the control plane has Nodes.
func ManagersInSight(s *snapshot.Snapshot) bool {
	return slices.ContainsFunc(views.Nodes.List(s), views.IsManager)
}
