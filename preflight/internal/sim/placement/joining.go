package placement

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// startupTaint matches the keys of the taints that a new node has until its kubelet, cloud and agents are ready.
var startupTaint = regexp.MustCompile(`(not-?ready|/uninitialized|/unregistered|/network-unavailable)$|` +
	`^(startup-taint|ignore-taint)\.cluster-autoscaler\.kubernetes\.io/|^readiness\.k8s\.io/`)

func isStartupTaint(taint corev1.Taint) bool { return startupTaint.MatchString(taint.Key) }

// HasStartupTaint tells whether the node keeps pods away as one does that is still joining.
func (n *Node) HasStartupTaint() bool { return slices.ContainsFunc(n.taints, isStartupTaint) }

// FitOnceStarted returns the emptiest of some nodes that would take a pod but for their start-up taints, or nil.
func (c *Cluster) FitOnceStarted(pod *Pod, nodes []*Node) *Node {
	var best *Node
	for _, node := range nodes {
		if !node.Present || pod.Only != nil || best != nil && len(node.Pods) >= len(best.Pods) {
			continue
		}
		c.Work++
		c.resolve(pod.Shape.group)
		started := &Node{Object: node.Object, taints: slices.DeleteFunc(slices.Clone(node.taints), isStartupTaint)}
		if c.reachOf(pod.Shape).refuses(started).filter == Fits && c.refuses(pod.Shape, node).filter == Fits {
			best = node
		}
	}
	return best
}
