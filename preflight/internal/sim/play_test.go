package sim

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/fixtures/random"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

const seeds = 80

var requests = []upgrade.Request{{}, {Strategy: "surge"}, {Strategy: "replace", Platform: "eks"}, {MaxUnavailable: "2"}}

func read(t testing.TB, c *fixtures.Cluster, request upgrade.Request) (*snapshot.Snapshot, *upgrade.Hop) {
	t.Helper()
	s := checktest.Case{Cluster: c}.Snapshot(t, Views()...)
	hop, err := platforms.NewHop(s, request)
	if err != nil {
		t.Fatal(err)
	}
	return s, hop
}

func prepare(t testing.TB, c *fixtures.Cluster, request upgrade.Request) *World {
	t.Helper()
	s, hop := read(t, c, request)
	return New(s, hop, Plugins{})
}

// The sums are made afresh here, so that they check the counts that the plays keep up.
func TestNoStepOverfillsANodeOrOverspendsABudget(t *testing.T) {
	evictions := 0
	for seed := range uint64(seeds) {
		c, _ := random.Cluster(seed)
		w := prepare(t, c, requests[seed%4])
		before := overfilled(w)
		w.beforeEviction = func(p *play, q *pod) {
			evictions++
			for _, problem := range overfilled(w) {
				if !slices.Contains(before, problem) {
					t.Fatalf("seed %d: %s", seed, problem)
				}
			}
			if len(q.budgets) != 1 || q.source == nil || !q.ready || p.waived[q.budgets[0]] || len(q.source.Finalizers) > 0 {
				return
			}
			healthy := int32(0)
			for _, other := range w.pods {
				if other != q && other.ready && slices.Contains(other.budgets, q.budgets[0]) {
					healthy++
				}
			}
			if _, desired, _ := q.budgets[0].numbers(); healthy < desired {
				t.Fatalf("seed %d: evicting %s leaves %d of the %d pods needed", seed, q.ref().Name, healthy, desired)
			}
		}
		for i := range uint64(6) {
			w.Play(t.Context(), Scenario{Seed: i, AnyPlacement: i%2 == 1})
		}
		for _, q := range w.pods {
			if q.state != q.first || q.holdsNode() != (q.Node != nil) {
				t.Fatalf("seed %d: the plays left %s changed", seed, q.ref().Name)
			}
		}
	}
	if evictions == 0 {
		t.Error("nothing was evicted")
	}
}

func overfilled(w *World) (problems []string) {
	for _, node := range w.cluster.Nodes {
		used := map[corev1.ResourceName]int64{corev1.ResourcePods: 1000 * int64(len(node.Pods))}
		for _, placed := range node.Pods {
			for name, amount := range resourcehelper.PodRequests(&corev1.Pod{Spec: *placed.Shape.Spec}, resourcehelper.PodResourcesOptions{}) {
				used[name] += amount.MilliValue()
			}
		}
		for name, amount := range used {
			if offered := node.Object.Status.Allocatable[name]; amount > offered.MilliValue() || !node.Present && amount > 0 {
				problems = append(problems, fmt.Sprintf("%s has too much %s", node.Object.Name, name))
			}
		}
	}
	return problems
}

// The differential test rolls these seeds in every run, and would be flaky if the scheduler had a say in them.
func TestDefaultSeedsHaveOneOutcome(t *testing.T) {
	for seed := range uint64(4) {
		c, _ := random.Cluster(seed)
		w := prepare(t, c, upgrade.Request{})
		outcomes := map[string]int{}
		for i := range uint64(1000) {
			outcome := "completes"
			scenario := Scenario{Seed: i, AnyPlacement: i%2 == 1, Pessimistic: i%4 > 1}
			if seen := w.Play(t.Context(), scenario).Sightings; len(seen) > 0 {
				outcome = fmt.Sprint(seen[0].Key.Object, " at ", seen[0].Node.Name)
			}
			outcomes[outcome]++
		}
		if len(outcomes) != 1 {
			t.Errorf("seed %d has the outcomes %v", seed, outcomes)
		}
	}
}
