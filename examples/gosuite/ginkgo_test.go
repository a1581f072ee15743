package shop_test

import (
	"context"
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

// Our own story runs beside a scenario file and two of Shakedown's.
func scenarios() []suites.Scenario {
	files, err := suites.Load("roll.yaml")
	check(err)
	builtIn, err := suites.Select([]string{"pruned-config", "cordon-race"})
	check(err)
	return slices.Concat([]suites.Scenario{tightBudget}, files, builtIn)
}

var _ = suites.Describe("chaos", suites.FromEnvironment, scenarios()...)

func TestWithGinkgo(t *testing.T) { RunSpecs(t, "Shop") }
