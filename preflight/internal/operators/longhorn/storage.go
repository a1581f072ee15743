// Package longhorn works out whether Longhorn lets each node drain, under its drain policy.
package longhorn

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/outage"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Views is what Analyze reads, beside nodes and pods.
var Views = []*snapshot.View{
	views.LonghornVolumes.View, views.LonghornReplicas.View, views.LonghornSettings.View,
	views.LonghornNodes.View, views.LonghornInstanceManagers.View, views.LonghornAttachments.View, views.Volumes.View,
	views.ManagedCharts.View,
}

// The values of the setting node-drain-policy.
const (
	BlockLast    = "block-if-contains-last-replica"
	AllowStopped = "allow-if-replica-is-stopped"
	EvictLast    = "block-for-eviction-if-contains-last-replica"
	EvictAll     = "block-for-eviction"
	AlwaysAllow  = "always-allow"
)

const componentLabel, instanceManager = "longhorn.io/component", "instance-manager"

// Storage is a cluster's Longhorn installation.
type Storage struct {
	Namespace string
	// Policy is the drain policy, or "" where the settings could not be read.
	Policy string
	// Volumes are in the order of their names.
	Volumes []*Volume
	Gaps    []Gap

	snapshot *snapshot.Snapshot
	hop      *upgrade.Hop
	// managed tells, for each node that has an instance manager, whether one runs.
	managed map[string]bool
	// stored holds the volumes that the drain policy looks at, and engines those that stay attached, by node.
	stored   map[string][]*Volume
	engines  map[string][]*operator.Hold
	allDisks []disk
	// down is nil where a manager runs, or no budget needs one.
	down *outage.Outage
}

// Volume is a volume with its replicas.
type Volume struct {
	*views.LonghornVolume
	Replicas []*views.LonghornReplica
}

// Title names the volume, and the claim by which its user knows it.
func (v *Volume) Title() string {
	if claim := v.Status.Kubernetes; claim.Claim != "" {
		return v.Name + " (claim " + claim.Namespace + "/" + claim.Claim + ")"
	}
	return v.Name
}

// HealthyNodes names the nodes that hold a good copy, in order.
func (v *Volume) HealthyNodes() []string {
	var nodes []string
	for _, replica := range v.Replicas {
		if replica.Healthy() {
			nodes = append(nodes, replica.Spec.Node)
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// InUse tells whether the volume is attached, or about to be.
func (v *Volume) InUse() bool {
	return v.Status.State == "attached" || v.Status.State == "attaching" || v.Status.State == "creating"
}

// isStrictLocal tells whether the volume can be attached only on the node of its one replica.
func (v *Volume) isStrictLocal() bool { return v.Spec.DataLocality == "strict-local" }

func isInstanceManager(pod *corev1.Pod) bool { return pod.Labels[componentLabel] == instanceManager }

// Namespace returns where Longhorn is installed, or "" if nothing in the snapshot shows it.
func Namespace(s *snapshot.Snapshot) string {
	if volumes := views.LonghornVolumes.List(s); len(volumes) > 0 {
		return volumes[0].Namespace
	}
	if nodes := views.LonghornNodes.List(s); len(nodes) > 0 {
		return nodes[0].Namespace
	}
	pods := views.Pods.List(s)
	if i := slices.IndexFunc(pods, isInstanceManager); i >= 0 {
		return pods[i].Namespace
	}
	if views.LonghornVolumes.Present(s) {
		return DefaultNamespace
	}
	return ""
}

// DefaultNamespace is where Longhorn's chart, and Harvester, install it.
const DefaultNamespace = "longhorn-system"

// Analyze reads the installation. What holds a drain is found by playing the roll.
func Analyze(s *snapshot.Snapshot, hop *upgrade.Hop) *Storage {
	st := &Storage{
		Namespace: cmp.Or(Namespace(s), DefaultNamespace), snapshot: s, hop: hop,
		managed: map[string]bool{},
	}
	st.Policy = st.drainPolicy()
	for _, manager := range views.LonghornInstanceManagers.In(s, st.Namespace) {
		st.managed[manager.Spec.Node] = st.managed[manager.Spec.Node] || manager.Status.State == "running"
	}
	replicas := map[string][]*views.LonghornReplica{}
	for _, replica := range views.LonghornReplicas.In(s, st.Namespace) {
		replicas[replica.Spec.Volume] = append(replicas[replica.Spec.Volume], replica)
	}
	for _, volume := range views.LonghornVolumes.In(s, st.Namespace) {
		st.Volumes = append(st.Volumes, &Volume{volume, replicas[volume.Name]})
	}
	st.Gaps = st.findGaps()
	return st
}

func (st *Storage) drainPolicy() string {
	switch policy := st.setting("node-drain-policy"); {
	case st.setting("allow-node-drain-with-last-healthy-replica") == "true":
		return AlwaysAllow
	case policy == BlockLast && st.harvesterLoosensPolicy():
		return AllowStopped
	case policy != "":
		return policy
	case !views.LonghornSettings.CompleteIn(st.snapshot, st.Namespace):
		return ""
	case st.hop.Volumes.AllowsStopped:
		return AllowStopped
	}
	return BlockLast
}

// harvesterLoosensPolicy tells whether the upgrade replaces Longhorn's default policy before it drains a node. One to
// Harvester 1.4.0 or later does, unless the values of the harvester chart name a policy.
func (st *Storage) harvesterLoosensPolicy() bool {
	if !st.hop.Volumes.LoosensPolicy {
		return false
	}
	chart := views.ManagedCharts.Get(st.snapshot, "fleet-local", "harvester")
	return chart == nil || chart.Spec.Values.Longhorn.DefaultSettings.NodeDrainPolicy == ""
}

// Evicts tells whether the policy has Longhorn move replicas off a cordoned node.
func (st *Storage) Evicts() bool { return st.Policy == EvictLast || st.Policy == EvictAll }

func (st *Storage) setting(name string) string {
	return views.LonghornSettings.Get(st.snapshot, st.Namespace, name).Effective()
}

func (st *Storage) percentage(name string, fallback float64) float64 {
	if percent, err := strconv.ParseFloat(st.setting(name), 64); err == nil {
		return percent / 100
	}
	return fallback / 100
}

// guarded tells whether a node's instance manager runs, and so has a budget. Without those objects, all are taken to.
func (st *Storage) guarded(node string) bool { return len(st.managed) == 0 || st.managed[node] }
