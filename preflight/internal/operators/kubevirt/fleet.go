// Package kubevirt works out what a drain does to each VM: whether it migrates, stops or holds the node, and why.
package kubevirt

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/outage"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Views is what Analyze reads, beside nodes and pods.
var Views = []*snapshot.View{views.VMIs.View, views.KubeVirts.View, views.Quotas.View, views.HarvesterSettings.View}

// The eviction strategies.
const (
	None                  = "None"
	LiveMigrate           = "LiveMigrate"
	LiveMigrateIfPossible = "LiveMigrateIfPossible"
	External              = "External"
)

const (
	schedulableLabel = "kubevirt.io/schedulable"
	createdByLabel   = "kubevirt.io/created-by"
)

// Fleet is a cluster's VMs and their hosts.
type Fleet struct {
	// VMs are those that run, in the order of their names.
	VMs []*VM
	// Idle are the VMIs that run on no node, and for which Harvester refuses an upgrade all the same.
	Idle []*VM
	// Hosts are the nodes that run KubeVirt's agent, in name order.
	Hosts []*corev1.Node
	// Orphans are the launcher pods whose VMI is not in the snapshot.
	Orphans []*corev1.Pod
	// DefaultModel is the CPU model that the installation gives a VM without one, or "".
	DefaultModel string
	// CommonModels are the named models that every host offers.
	CommonModels []string

	snapshot      *snapshot.Snapshot
	hop           *upgrade.Hop
	matchesVendor bool
	cpus          map[string]*cpu
	needs         map[string]*Needs
	launched      map[*corev1.Pod]*VM
	orphans       map[*corev1.Pod]bool
	// down is nil where virt-controller runs.
	down *outage.Outage
}

// VM is a running VM with what the upgrade will do to it.
type VM struct {
	*views.VMI
	Node *corev1.Node
	// Pod is its launcher, or nil where that is not in the snapshot.
	Pod             *corev1.Pod
	Model, Strategy string
	Needs           *Needs
	// Inherits is set where the needs come from an earlier migration, and not from the current node.
	Inherits bool
	Fate

	selector    []selectorTerm
	tolerations []corev1.Toleration
	requests    corev1.ResourceList
	resources   []corev1.ResourceName
}

// IsLauncher tells whether the pod runs a VM.
func IsLauncher(pod *corev1.Pod) bool {
	return pod.Labels["kubevirt.io"] == "virt-launcher" && !views.PodFinished(pod)
}

func isHost(node *corev1.Node) bool { return node.Labels[schedulableLabel] != "" }

// Installed tells whether anything in the snapshot shows KubeVirt.
func Installed(s *snapshot.Snapshot) bool {
	return views.VMIs.Present(s) || views.KubeVirts.Present(s) ||
		slices.ContainsFunc(views.Nodes.List(s), isHost) || slices.ContainsFunc(views.Pods.List(s), IsLauncher)
}

// Analyze reads every running VM, and decides as much of its fate as no roll can change.
func Analyze(s *snapshot.Snapshot, hop *upgrade.Hop) *Fleet {
	f := &Fleet{
		snapshot: s, hop: hop,
		cpus: map[string]*cpu{}, needs: map[string]*Needs{}, launched: map[*corev1.Pod]*VM{}, orphans: map[*corev1.Pod]bool{},
	}
	if !Installed(s) {
		return f
	}
	f.readHosts()
	f.CommonModels = f.commonModels()
	strategy := f.readInstallation()
	launchers := f.readLaunchers()
	for _, vmi := range views.VMIs.List(s) {
		node := views.Nodes.Get(s, "", vmi.Status.NodeName)
		if node == nil || vmi.Finished() || vmi.DeletionTimestamp != nil {
			f.readIdle(vmi)
			continue
		}
		vm := &VM{
			VMI: vmi, Node: node, Pod: launchers[vmi],
			Model:    cmp.Or(vmi.Spec.Domain.CPU.Model, f.DefaultModel, HostModel),
			Strategy: cmp.Or(vmi.Spec.EvictionStrategy, strategy),
		}
		vm.readPlacement()
		vm.Needs = f.needsOf(vm)
		vm.Fate = f.fateOf(vm)
		f.VMs = append(f.VMs, vm)
		if vm.Pod != nil {
			f.launched[vm.Pod] = vm
		}
	}
	return f
}

func (f *Fleet) readHosts() {
	sorts := map[string]*cpu{}
	for _, node := range views.Nodes.List(f.snapshot) {
		described, key := describe(node)
		if sorts[key] == nil {
			sorts[key] = described
		}
		f.cpus[node.Name] = sorts[key]
		if isHost(node) {
			f.Hosts = append(f.Hosts, node)
		}
	}
}

// readInstallation returns the default eviction strategy, which is "" where the KubeVirt object could not be read.
func (f *Fleet) readInstallation() string {
	for _, installation := range views.KubeVirts.List(f.snapshot) {
		version := upgrade.ParseVersion(installation.Status.Version)
		f.matchesVendor = version.AtLeast("1.7.1") || version.AtLeast("1.6.4") && !version.AtLeast("1.7.0")
		f.DefaultModel = installation.Spec.Configuration.CPUModel
		return cmp.Or(installation.Spec.Configuration.EvictionStrategy, None)
	}
	return ""
}

// readLaunchers pairs each VMI with the launcher on its node. During a migration it has a second one elsewhere.
func (f *Fleet) readLaunchers() map[*views.VMI]*corev1.Pod {
	byUID := map[types.UID]*views.VMI{}
	for _, vmi := range views.VMIs.List(f.snapshot) {
		if vmi.UID != "" {
			byUID[vmi.UID] = vmi
		}
	}
	launchers := map[*views.VMI]*corev1.Pod{}
	for _, pod := range views.Pods.List(f.snapshot) {
		if !IsLauncher(pod) {
			continue
		}
		vmi := cmp.Or(byUID[types.UID(pod.Labels[createdByLabel])],
			views.VMIs.Get(f.snapshot, pod.Namespace, pod.Annotations["kubevirt.io/domain"]))
		switch {
		case vmi == nil && pod.DeletionTimestamp == nil:
			f.Orphans, f.orphans[pod] = append(f.Orphans, pod), true
		case vmi != nil && pod.Spec.NodeName == vmi.Status.NodeName:
			launchers[vmi] = pod
		}
	}
	return launchers
}

// describesCPU tells whether a key of a node selector is one that Needs covers.
func describesCPU(label string) bool {
	return slices.ContainsFunc([]string{migrationModelLabel, modelLabel, featureLabel, vendorLabel, tscLabel},
		func(prefix string) bool { return strings.HasPrefix(label, prefix) })
}
