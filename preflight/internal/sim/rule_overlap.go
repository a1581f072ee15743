package sim

import (
	"strings"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Overlap is a running pod that more than one budget selects, which the Eviction API refuses.
type Overlap struct {
	Budgets []*policyv1.PodDisruptionBudget
}

// Kind implements cause.Cause.
func (Overlap) Kind() cause.Kind { return "overlap" }

type overlapRule struct{}

func (overlapRule) kinds() []cause.Kind { return []cause.Kind{Overlap{}.Kind()} }

func (overlapRule) holds(_ *play, a *attempt) bool {
	// The Eviction API looks at no budget for a Pending pod, and one that is backing off is likely to stay so.
	return a.pod.phase == running && len(a.pod.budgets) > 1 && !a.pod.backsOff()
}

func (overlapRule) identify(_ *play, a *attempt) (StallKey, cause.Doubt) {
	var names []string
	for _, b := range a.pod.budgets {
		names = append(names, b.object.Namespace+"/"+b.object.Name)
	}
	first := views.Budgets.Ref(a.pod.budgets[0].object)
	return StallKey{Kind: Overlap{}.Kind(), Object: *first, Subject: strings.Join(names, ",")}, cause.Doubt{}
}

func (overlapRule) explain(_ *play, a *attempt, _ *Diagnosis) cause.Cause {
	var overlap Overlap
	for _, b := range a.pod.budgets {
		overlap.Budgets = append(overlap.Budgets, b.object)
	}
	return overlap
}
