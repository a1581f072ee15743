package shop_test

import (
	"context"
	"os"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/report"
	"github.com/shakedown-k8s/shakedown/suites"
	. "github.com/shakedown-k8s/shakedown/suites/matchers"
)

var tightBudget = suites.New(suites.Story{
	Name:     "a-tight-budget-holds-the-drain",
	Labels:   []string{"shop", "drain"},
	Scope:    &chaos.Scope{Namespaces: []string{"shop"}},
	Promises: []string{"one pod stays Ready", "preflight names the budget", "the drain finishes"},
	Run: func(ctx context.Context, s *suites.Stage) {
		floor := chaos.BudgetFloor("web", "shop", "app=web", 1)
		s.Watch(ctx, floor, chaos.NeverDown("one pod stays Ready", floor.Name))

		By("asking the budget for both pods")
		budget := faults.Ref{Group: "policy", Version: "v1", Resource: "poddisruptionbudgets", Namespace: "shop", Name: "web"}
		tighten := &faults.Patch{Ref: budget, Patch: `{"spec": {"minAvailable": 2}}`}
		s.Inject(ctx, tighten)
		s.Expect(ctx, "preflight names the budget", time.Minute, suites.Assert(func(ctx context.Context, g Gomega) {
			g.Expect(s.Preflight(ctx, preflight.Options{})).To(
				HaveFinding("pdb-headroom", report.Blocker, About("PodDisruptionBudget", "shop/web")))
		}))

		drain := &faults.Drain{PodSelector: "app=web"} // The seed picks a worker that runs one.
		s.Inject(ctx, drain)
		Expect(drain.Evicted()).To(BeEmpty())

		s.Recover(ctx, "put the budget back", s.Heal(tighten))
		s.Expect(ctx, "the drain finishes", time.Minute, drain.Finished)
	},
})

// Our own scenario runs beside one of Shakedown's.
func scenarios() []suites.Scenario {
	builtIn, err := suites.Select([]string{"pruned-config"})
	check(err)
	return slices.Concat([]suites.Scenario{tightBudget}, builtIn)
}

var artifacts string

// suites.FromEnvironment would take the cluster from SHAKEDOWN_CONTEXT, or make one with kind.
func onStaging() (suites.Options, error) {
	return suites.Options{Existing: &chaos.Target{Kubeconfig: staging.Kubeconfig, Context: stagingContext}, Artifacts: artifacts}, nil
}

var _ = suites.Describe("the shop", onStaging, scenarios()...)

func TestWithGinkgo(t *testing.T) {
	artifacts = t.ArtifactDir()
	RunSpecs(t, "Shop")

	junit, err := os.ReadFile(artifacts + "/junit.xml")
	NewWithT(t).Expect(string(junit), err).To(ContainSubstring("a-tight-budget-holds-the-drain: preflight names the budget"))
}
