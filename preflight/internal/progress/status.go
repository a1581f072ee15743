package progress

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// Views is what this package reads.
var Views = []*snapshot.View{
	views.Nodes.View, views.Pods.View, views.Budgets.View, views.MachineConfigPools.View, views.Machines.View,
	views.CAPIMachines.View, views.ClusterVersions.View, views.HarvesterUpgrades.View,
}

// A Stage is how far a node has come.
type Stage string

// The stages. All but the first and the last are in progress.
const (
	ToCome    Stage = "to come"
	Draining  Stage = "draining"
	Upgrading Stage = "upgrading"
	Returning Stage = "not ready"
	Done      Stage = "done"
)

// Status is an upgrade at one moment.
type Status struct {
	Target string
	Nodes  []Node
	// WaitsFor is what the platform has yet to do beside the nodes, or "".
	WaitsFor string
}

// A Node is one node's part in it.
type Node struct {
	Name     string
	Stage    Stage
	Cordoned bool
	// Version is what it runs. Behind is set unless it has the target's, and its pool's config.
	Version upgrade.Version
	Behind  bool
	// WaitsFor completes "it waits for …". It is empty where the node is done, or only waits for its turn.
	WaitsFor string
	// Since is when the stage began, where the cluster has recorded that.
	Since    time.Time
	PodsLeft int
}

// InProgress tells whether it is the node's turn.
func (n Node) InProgress() bool { return n.Stage != ToCome && n.Stage != Done }

// Names lists the nodes of which something is true.
func (s Status) Names(which func(Node) bool) []string {
	var names []string
	for _, node := range s.Nodes {
		if which(node) {
			names = append(names, node.Name)
		}
	}
	return names
}

// At is the test for one stage, for Names.
func At(stage Stage) func(Node) bool { return func(n Node) bool { return n.Stage == stage } }

// Complete tells whether the upgrade has ended.
func (s Status) Complete() bool {
	return len(s.Nodes) > 0 && len(s.Names(At(Done))) == len(s.Nodes) && s.WaitsFor == ""
}

// Read tells where the hop's nodes stand. Where the hop's target is only assumed, it takes the one that the
// cluster is on its way to.
func Read(s *snapshot.Snapshot, hop *upgrade.Hop) Status {
	g := goalOf(s, hop)
	pools := views.PoolsOfNodes(s)
	// Karpenter closes a node with a taint of its own, and never cordons it.
	drains := drainsOf(s, func(node *corev1.Node) bool {
		return node.Spec.Unschedulable || views.BeingRemoved(node) && !g.VersionOf(node).Reaches(g.NodeTarget)
	})
	status := Status{Target: g.Target.Text, WaitsFor: g.WaitsFor}
	for _, node := range hop.Nodes {
		pool, drain := pools[node.Name], drains[node.Name]
		arrived := g.VersionOf(node).Reaches(g.NodeTarget) && !Behind(node, pool)
		n := Node{Name: node.Name, Stage: ToCome, Cordoned: drain != nil, Version: g.VersionOf(node), Behind: !arrived}
		switch told := machineConfig(node, "desiredConfig") != machineConfig(node, "currentConfig"); {
		case !views.NodeReady(node):
			n.Stage, n.WaitsFor = Returning, "its kubelet to report Ready"
			n.Since = views.NodeCondition(node, corev1.NodeReady).LastTransitionTime.Time
		// Without a given target, a drain may be for a change that no version shows, such as a new kernel.
		case drain != nil && drain.Pods > 0 && (!arrived || hop.TargetAssumed):
			n.Stage, n.WaitsFor, n.Since, n.PodsLeft = Draining, drain.waitsFor(), cordonedAt(node), drain.Pods
		case arrived:
			n.Stage = Done
		case pool != nil && told:
			n.Stage, n.WaitsFor = Upgrading, describeDaemon(node)
		case drain != nil:
			n.Stage, n.WaitsFor = Upgrading, "its upgrade; it runs "+g.VersionOf(node).Text
		case pool != nil && pool.Spec.Paused:
			n.WaitsFor = "pool " + pool.Name + ", which is paused"
		}
		status.Nodes = append(status.Nodes, n)
	}
	return status
}

func (d *Drain) waitsFor() string {
	var causes []string
	for _, hold := range d.Holds {
		status := hold.Budget.Status
		causes = append(causes,
			fmt.Sprintf("budget %s (%d healthy, %d needed)",
				words.Name(hold.Budget), status.CurrentHealthy, status.DesiredHealthy))
	}
	if len(d.Overdue) > 0 {
		causes = append(causes, words.List(words.Names(d.Overdue))+" to terminate")
	}
	if len(causes) == 0 {
		return words.Count(d.Pods, "pod") + " to leave"
	}
	return words.List(causes)
}

func describeDaemon(node *corev1.Node) string {
	text := "its machine-config daemon to apply " + machineConfig(node, "desiredConfig")
	if reason := machineConfig(node, "reason"); reason != "" {
		text += " (" + machineConfig(node, "state") + ": " + words.Clip(reason) + ")"
	}
	return text
}

func cordonedAt(node *corev1.Node) time.Time {
	for _, taint := range node.Spec.Taints {
		if taint.Key == corev1.TaintNodeUnschedulable && taint.TimeAdded != nil {
			return taint.TimeAdded.Time
		}
	}
	return time.Time{}
}
