package whatif

import (
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// completeNode adds what the kubelet and the node controller would. A new node that doesn't state its size is like
// the one with which it shares the most labels.
func (c *change) completeNode(s *snapshot.Snapshot, node *corev1.Node, at metav1.Time) error {
	if !node.Spec.Unschedulable {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable })
	}
	if c.before != nil {
		return nil
	}
	like := mostAlike(views.Nodes.List(s), node)
	if like == nil {
		return errors.New("the cluster has no node to take its version from")
	}
	status := &node.Status
	status.Allocatable = withAmounts(status.Allocatable, status.Capacity)
	if len(status.Allocatable) == 0 {
		c.note("it is taken to be as large as %s", like.Name)
	}
	for _, name := range []corev1.ResourceName{
		corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods, corev1.ResourceEphemeralStorage,
	} {
		if amount, has := like.Status.Allocatable[name]; has {
			status.Allocatable = withAmounts(status.Allocatable, corev1.ResourceList{name: amount})
		}
	}
	status.Capacity = withAmounts(status.Capacity, status.Allocatable)
	if status.NodeInfo.KubeletVersion == "" {
		status.NodeInfo = like.Status.NodeInfo
	}
	status.Conditions = []corev1.NodeCondition{
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: at, LastTransitionTime: at},
	}
	node.Labels = labels.Merge(snapshot.KeepKeys(like.Labels, []string{corev1.LabelOSStable, corev1.LabelArchStable}), node.Labels)
	// A manifest that was copied from another node has that one's hostname.
	node.Labels[corev1.LabelHostname] = node.Name
	return nil
}

func mostAlike(nodes []*corev1.Node, node *corev1.Node) *corev1.Node {
	var best *corev1.Node
	most := -1
	for _, other := range nodes {
		score := 0
		for key, value := range node.Labels {
			if labels.Set(other.Labels).Has(key) && other.Labels[key] == value {
				score += 2
			}
		}
		if views.IsManager(other) == views.IsManager(node) {
			score++
		}
		if score > most {
			best = other
			most = score
		}
	}
	return best
}

// settleNode starts and stops the pods of DaemonSets on a node that is new, or has other labels or taints.
func (c *cluster) settleNode(each *change, node *corev1.Node) {
	c.load()
	var made, deleted int
	for _, stored := range views.DaemonSets.List(c.snapshot) {
		set := withDefaults(stored).(*appsv1.DaemonSet)
		d := c.newDaemons(set, set)
		d.settleOn(node, false)
		if d.made+d.deleted > 0 {
			d.record()
		}
		made += d.made
		deleted += d.deleted
	}
	if made+deleted > 0 {
		each.note("DaemonSets make %s on it, and delete %d", words.Count(made, "pod"), deleted)
	}
}
