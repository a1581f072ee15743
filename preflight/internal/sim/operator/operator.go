// Package operator is how the rehearsal meets operators that hold a budget at zero, or refuse an eviction, on purpose.
//
// A pod is always named by the snapshot's own object, which goes on standing for its replacements.
package operator

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Model describes one operator.
type Model struct {
	Name string
	// Views is what New reads, beside nodes, pods and budgets.
	Views []*snapshot.View
	// New indexes the snapshot, once. It returns nil where the operator has nothing in the cluster.
	New func(*snapshot.Snapshot, *upgrade.Hop) Operator
}

// Operator is a model's reading of one snapshot. It never changes.
type Operator interface {
	// Claims tells whether the operator decides how this pod leaves its node. It is asked about every pod.
	Claims(*corev1.Pod) bool
	// Holds tells whether the operator manages this budget, whose arithmetic the rehearsal then leaves to Release.
	Holds(*policyv1.PodDisruptionBudget) bool
	// Start begins one play of the roll. There can be hundreds, so it should copy nothing large.
	Start(Cluster) Play
}

// Play is the operator during one play of the roll.
type Play interface {
	// Release is asked for a claimed pod once its node is cordoned and any ordinary budget lets it go, and again
	// whenever something has moved, until the answer has no Hold. A hold that outlasts everything else is a stall.
	Release(pod *corev1.Pod, node *corev1.Node) Answer
}

// Watcher is a Play that also follows the nodes.
type Watcher interface {
	// Cordoned is called when a node's turn begins, before any pod is asked about.
	Cordoned(*corev1.Node)
	// Upgraded is called when it ends. Successor is the node itself, or the new one that takes its place.
	// It is nil where no one node does: under Karpenter, and for a node that is retired.
	Upgraded(node, successor *corev1.Node)
}

// Fate is what becomes of a claimed pod.
type Fate int

// The fates.
const (
	Replaced Fate = iota // It is evicted, and one like it goes through the scheduler.
	Moved                // Release has moved it with Cluster.Move.
	Returns              // It is evicted, and one like it starts when its node is back.
	Ends                 // It is evicted, and nothing replaces it.
)

// Answer says whether an operator lets a pod go.
type Answer struct {
	// Hold is nil when it does.
	Hold *Hold
	// More are further holds on the same pod, each a stall of its own.
	More []*Hold
	// Fate applies then, and also when the rehearsal goes on past a hold; Moved then counts as Ends.
	Fate Fate
}

// The kinds of hold.
const (
	NeverReleases   cause.Kind = "operator-never-releases" // As it is set up, the operator can't let the pod go.
	WaitsForPods    cause.Kind = "operator-waits-for-pods" // It waits for other pods, which don't turn Ready.
	VMStays         cause.Kind = "vm-stays"                // A VM can't migrate.
	VMNeedsCPU      cause.Kind = "vm-needs-cpu"            // No other node's CPU can take a VM.
	VolumeNeedsNode cause.Kind = "volume-needs-node"       // A volume's replica or engine must stay on the node.
)

// Kinds lists the kinds of hold.
func Kinds() []cause.Kind {
	return []cause.Kind{NeverReleases, WaitsForPods, VMStays, VMNeedsCPU, VolumeNeedsNode}
}

// Hold says why an operator doesn't let go. Holds with one Kind, Reason and Object are one stall.
type Hold struct {
	// Kind decides which check reports the stall.
	Kind cause.Kind
	// Reason, Object, Evidence and Remedy are those of the finding.
	Reason   string
	Object   *report.Object
	Evidence []string
	Remedy   report.Remedy
	// Cause is the first half of the message; the rehearsal adds ", so draining NODE will never finish".
	Cause string
	// Doubt is empty when the hold is certain. Otherwise it completes "it depends on …".
	Doubt string
	// GivesWay is set where the platform ends the wait itself. It completes "it will …", as in "be shut down".
	GivesWay string
	// Closes is set where the hold keeps further budgets closed, beside that of the pod. It picks them.
	Closes func(*policyv1.PodDisruptionBudget) bool
	// WaitsFor lists pods that the operator wants Ready. The rehearsal adds why they aren't.
	WaitsFor []*corev1.Pod
	// Refusal, from Cluster.Move, is added to the evidence with its doubt.
	Refusal *Refusal
}

// Cluster is the state of a play.
type Cluster interface {
	// Nodes lists the nodes that exist now. It allocates. New nodes are copies of those that they replace,
	// under another name.
	Nodes() []*corev1.Node
	// Schedulable tells whether the node exists, is Ready and is not cordoned now.
	Schedulable(node string) bool
	// NodeOf names the pod's node now, or "" if it has none.
	NodeOf(*corev1.Pod) string
	// Ready tells whether the pod is Ready now.
	Ready(*corev1.Pod) bool
	// PodsOn lists the pods that are on a node now.
	PodsOn(node string) []*corev1.Pod
	// Optimistic tells whether a doubt turns out well in this roll. Asking has the roll played both ways.
	Optimistic() bool
	// Move starts a second pod like this one on another node, by the scheduler's filters and the namespace's quota,
	// and then removes the first. It changes nothing when it refuses.
	Move(*corev1.Pod, Target) (*corev1.Node, *Refusal)
}

// Target narrows where a pod may move.
type Target struct {
	// Refuses says in a few words why a node won't do, such as "lacks avx512f", or returns "". It may be nil.
	Refuses func(*corev1.Node) string
	// IgnoreQuota is for platforms that raise the quota during a move.
	IgnoreQuota bool
}

// Refusal says why a pod can't move.
type Refusal struct {
	// Quota is set when a ResourceQuota refuses the second pod.
	Quota bool
	// ByTarget is set when Target.Refuses turned down every other node that is not ruled out for good by a taint.
	ByTarget bool
	// Doubt is set when the move may work all the same.
	Doubt cause.Doubt
	// Target is what was asked for, from which the simulator explains the refusal.
	Target Target
}
