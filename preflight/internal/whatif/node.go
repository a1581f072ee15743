package whatif

import (
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// The labels and annotations that a node's own programs give it as it joins.
var (
	ownLabels      = []string{corev1.LabelOSStable, corev1.LabelArchStable}
	ownAnnotations = []string{"machineconfiguration.openshift.io/*"}
)

// completeNode adds what the kubelet and the node controller would. A new node that doesn't state its size is like
// the one with which it shares the most labels.
func (c *change) completeNode(s *snapshot.Snapshot, node *corev1.Node, at metav1.Time) error {
	if !node.Spec.Unschedulable {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			return t.Key == corev1.TaintNodeUnschedulable
		})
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
	node.Labels = labels.Merge(snapshot.KeepKeys(like.Labels, ownLabels), node.Labels)
	node.Annotations = labels.Merge(snapshot.KeepKeys(like.Annotations, ownAnnotations), node.Annotations)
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

// driversOn gives a new node the storage drivers, and their limits, of the node that it is most like.
func driversOn(s *snapshot.Snapshot, node *corev1.Node) []snapshot.Edit {
	drivers := views.CSINodes.Get(s, "", mostAlike(views.Nodes.List(s), node).Name)
	if drivers == nil {
		return nil
	}
	copied := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: node.Name}, Spec: drivers.Spec}
	return []snapshot.Edit{views.CSINodes.Put(copied)}
}

// evictByTaints moves the pods that a new NoExecute taint drives off a node.
func (c *cluster) evictByTaints(each *change, node *corev1.Node) {
	earlier := each.before.(*corev1.Node).Spec.Taints
	added := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool {
		same := func(other corev1.Taint) bool { return other.MatchTaint(&taint) && other.Value == taint.Value }
		return taint.Effect != corev1.TaintEffectNoExecute || slices.ContainsFunc(earlier, same)
	})
	if len(added) == 0 {
		return
	}
	var evicted []*pod
	for _, p := range c.pods {
		if !p.gone && p.object.Spec.NodeName == node.Name && isDrivenOff(p.object, added) {
			evicted = append(evicted, p)
		}
	}
	if len(evicted) > 0 {
		running := c.displace(evicted)
		each.note("its taint evicts %s, of which %d run elsewhere", words.Count(len(evicted), "pod"), running)
	}
}

// isDrivenOff counts only the tolerations that never run out. A static pod runs on, whatever becomes of its mirror.
func isDrivenOff(p *corev1.Pod, taints []corev1.Taint) bool {
	if _, static := p.Annotations[corev1.MirrorPodAnnotationKey]; static {
		return false
	}
	lasting := slices.DeleteFunc(slices.Clone(p.Spec.Tolerations), func(t corev1.Toleration) bool {
		return t.TolerationSeconds != nil
	})
	return slices.ContainsFunc(taints, func(taint corev1.Taint) bool { return !views.Tolerates(lasting, &taint) })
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
