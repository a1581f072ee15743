package upgrade

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// NodeCount stands for the number of nodes in a Supply's limits.
const NodeCount corev1.ResourceName = "nodes"

// Supply is a source of new nodes for pods that fit nowhere: a NodePool, or a node group under an autoscaler.
type Supply struct {
	// Autoscaler is what a sentence calls the program, and Name the pool.
	Autoscaler, Name string
	// Closed says why it can add no node at all. It completes a sentence that begins with Name.
	Closed string
	// Limits cap the capacity of the Members and the new nodes together.
	Limits  corev1.ResourceList
	Members []*corev1.Node
	// Offers returns the kinds of node that it might make for such a pod. If it is nil, nothing is known of them.
	Offers func(*corev1.PodSpec) []*Offer
	// Dedicated is set where it serves only certain pods, and is sure to give each a node of its own.
	Dedicated func(*corev1.Pod) bool
}

// Offer is one kind of node that a Supply can make. The same kind is always the same pointer.
type Offer struct {
	// Node has the new node's labels, taints and resources.
	Node *corev1.Node
	// Like is a node of the cluster whose DaemonSet pods the new one gets too. It may be nil.
	Like *corev1.Node
	// Guess is set where the pool's settings allow such a node, and nothing shows that its provider has one.
	Guess bool
}

// Supplier is a Platform that adds nodes for Pending pods.
type Supplier interface {
	Supplies(*snapshot.Snapshot, *Hop) []*Supply
}

// CapacityOf returns what a node counts for against a limit.
func CapacityOf(node *corev1.Node, name corev1.ResourceName) float64 {
	if name == NodeCount {
		return 1
	}
	amount, stated := node.Status.Capacity[name]
	if !stated {
		amount = node.Status.Allocatable[name]
	}
	return amount.AsApproximateFloat64()
}
