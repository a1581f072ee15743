package eviction

import (
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/utils/ptr"
)

func TestAdmits(t *testing.T) {
	always := &policyv1.PodDisruptionBudgetSpec{UnhealthyPodEvictionPolicy: ptr.To(policyv1.AlwaysAllow)}
	usual := &policyv1.PodDisruptionBudgetSpec{}
	for name, test := range map[string]struct {
		spec        *policyv1.PodDisruptionBudgetSpec
		counts      Counts
		ready, want bool
	}{
		"one to spare":                       {usual, Counts{1, 3, 2}, true, true},
		"none to spare":                      {usual, Counts{0, 2, 2}, true, false},
		"unready, and the budget is met":     {usual, Counts{0, 2, 2}, false, true},
		"unready, and the budget is not met": {usual, Counts{0, 1, 2}, false, false},
		"unready, and nothing is desired":    {usual, Counts{0, 0, 0}, false, false},
		"unready under AlwaysAllow":          {always, Counts{0, 1, 2}, false, true},
		"ready under AlwaysAllow":            {always, Counts{0, 2, 2}, true, false},
	} {
		if got := Admits(test.spec, test.counts, test.ready); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
