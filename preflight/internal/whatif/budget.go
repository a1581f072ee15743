package whatif

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// settleBudgets gives a new status to the budgets that changed, and to those whose pods did.
func settleBudgets(s *snapshot.Snapshot, hop *upgrade.Hop, changes []*change, moved []*corev1.Pod) *snapshot.Snapshot {
	changed := map[metav1.Object]*change{}
	for _, c := range changes {
		changed[c.after] = c
	}
	byNamespace := map[string][]*corev1.Pod{}
	for _, object := range moved {
		byNamespace[object.Namespace] = append(byNamespace[object.Namespace], object)
	}
	var stale []*policyv1.PodDisruptionBudget
	var cleared []snapshot.Edit
	for _, budget := range views.Budgets.List(s) {
		if changed[budget] == nil && !selectsAny(budget, byNamespace[budget.Namespace]) {
			continue
		}
		fresh := budget.DeepCopy()
		fresh.Generation = 0
		// All that is worth keeping is what the status says of controllers that we don't read.
		fresh.Status = policyv1.PodDisruptionBudgetStatus{
			ExpectedPods: budget.Status.ExpectedPods, Conditions: budget.Status.Conditions,
		}
		changed[fresh] = changed[budget]
		stale = append(stale, fresh)
		cleared = append(cleared, views.Budgets.Put(fresh))
	}
	if len(stale) == 0 {
		return s
	}
	s = s.With(cleared...)
	world := sim.New(s, hop, sim.Plugins{})
	var edits []snapshot.Edit
	for _, budget := range stale {
		settled := budget.DeepCopy()
		settled.Status = world.StatusOf(budget)
		edits = append(edits, views.Budgets.Put(settled))
		c := changed[budget]
		switch {
		case c == nil:
		case !selectsAny(budget, views.Pods.In(s, budget.Namespace)):
			c.note("it selects no pod in %s", budget.Namespace)
		default:
			c.note("with %s healthy, it allows %s", words.Count(settled.Status.CurrentHealthy, "pod"),
				words.Count(settled.Status.DisruptionsAllowed, "eviction"))
		}
	}
	return s.With(edits...)
}

func selectsAny(budget *policyv1.PodDisruptionBudget, pods []*corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	selected := func(p *corev1.Pod) bool { return selector.Matches(labels.Set(p.Labels)) }
	return err == nil && slices.ContainsFunc(pods, selected)
}
