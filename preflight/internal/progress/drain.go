// Package progress reads from a snapshot where a running upgrade stands.
// Checks say what will happen; this says what is.
package progress

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/eviction"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// A Drain is what is left on a cordoned node. The API doesn't show whether anybody is evicting it.
type Drain struct {
	// Pods counts those that a drain must remove.
	Pods int
	// Holds are the budgets that refuse an eviction now.
	Holds []Hold
	// Overdue are the pods that are still there after their grace period.
	Overdue []*corev1.Pod
}

// A Hold is a budget, and how many of the node's pods it keeps.
type Hold struct {
	Budget *policyv1.PodDisruptionBudget
	Pods   int
}

// Drains returns the drain of each cordoned node, by its name.
func Drains(s *snapshot.Snapshot) map[string]*Drain {
	return drainsOf(s, func(node *corev1.Node) bool { return node.Spec.Unschedulable })
}

func drainsOf(s *snapshot.Snapshot, closed func(*corev1.Node) bool) map[string]*Drain {
	drains := map[string]*Drain{}
	for _, node := range views.Nodes.List(s) {
		if closed(node) {
			drains[node.Name] = &Drain{}
		}
	}
	budgets := budgetIndex{s, map[*policyv1.PodDisruptionBudget]labels.Selector{}}
	for _, pod := range views.Pods.List(s) {
		drain := drains[pod.Spec.NodeName]
		if drain == nil || staysBehind(pod) {
			continue
		}
		drain.Pods++
		if pod.DeletionTimestamp == nil {
			for _, budget := range budgets.refusing(pod) {
				drain.hold(budget)
			}
		} else if pod.DeletionTimestamp.Time.Before(s.CapturedAt) {
			drain.Overdue = append(drain.Overdue, pod)
		}
	}
	return drains
}

func (d *Drain) hold(budget *policyv1.PodDisruptionBudget) {
	if i := slices.IndexFunc(d.Holds, func(h Hold) bool { return h.Budget == budget }); i >= 0 {
		d.Holds[i].Pods++
	} else {
		d.Holds = append(d.Holds, Hold{budget, 1})
	}
}

func staysBehind(pod *corev1.Pod) bool {
	return eviction.StaysOnNode(pod) || views.PodFinished(pod) && pod.DeletionTimestamp == nil
}

type budgetIndex struct {
	snapshot  *snapshot.Snapshot
	selectors map[*policyv1.PodDisruptionBudget]labels.Selector
}

// refusing follows the API server's rules for an eviction, with each budget's status as it stands.
func (b budgetIndex) refusing(pod *corev1.Pod) []*policyv1.PodDisruptionBudget {
	if pod.Status.Phase == corev1.PodPending {
		return nil
	}
	var over []*policyv1.PodDisruptionBudget
	for _, budget := range views.Budgets.In(b.snapshot, pod.Namespace) {
		selector, known := b.selectors[budget]
		if !known {
			selector, _ = metav1.LabelSelectorAsSelector(budget.Spec.Selector) // An invalid one matches nothing.
			b.selectors[budget] = selector
		}
		if selector != nil && selector.Matches(labels.Set(pod.Labels)) {
			over = append(over, budget)
		}
	}
	if len(over) == 1 && eviction.Admits(&over[0].Spec, eviction.Stored(over[0]), views.PodReady(pod)) {
		return nil
	}
	return over
}
