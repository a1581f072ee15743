package shop_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/suites/envfuncs"
)

func TestWithE2EFramework(t *testing.T) {
	floor := chaos.BudgetFloor("web", "shop", "app=web", 1)
	drain := &faults.Drain{PodSelector: "app=web"}
	disruption := &envfuncs.Disruption{
		Fault: drain, Scope: &chaos.Scope{Namespaces: []string{"shop"}},
		Probes: []chaos.Probe{floor}, Invariants: []chaos.Invariant{chaos.NeverDown("one pod stays Ready", floor.Name)},
	}
	feature := features.New("the shop during a drain").
		Setup(envfuncs.Step(envfuncs.Gate(preflight.Options{}))).
		Setup(envfuncs.Step(disruption.Inject)).
		Assess("its pod leaves the node", func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
			g := NewWithT(t)
			g.Eventually(drain.Finished).WithContext(ctx).WithTimeout(time.Minute).Should(Succeed())
			g.Expect(drain.Evicted()).NotTo(BeEmpty())
			return ctx
		}).
		Teardown(envfuncs.Step(disruption.Heal)).
		Feature()

	config := envconf.NewWithKubeConfig(staging.Kubeconfig).WithKubeContext(stagingContext)
	env.NewWithConfig(config).Test(t, feature)
}
