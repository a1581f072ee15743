package suites

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/monitoring"
	"github.com/shakedown-k8s/shakedown/preflight/cli"
	"github.com/shakedown-k8s/shakedown/suites/matchers"
)

const drainStalledAlert = "ShakedownDrainStalled"

var alertsDrainStalled = Scenario{
	Name: "alerts-drain-stalled",
	Description: "A stalled drain gives one page that names the node and the budget, " +
		"and `preflight watch` names the same.",
	Labels:      []string{"alerts", "drain", "budget", "existing-cluster"},
	anywhere:    true,
	rights:      workloadRights,
	needsAlerts: true,
	prepare:     fetchAlerting,
	steps: []string{
		"run one replica under a budget of one, and drain its node",
		"wait for the page, and ask `preflight watch`",
		"add a replica, so that the drain finishes",
	},
	run: func(ctx context.Context, s *stage) {
		s.SteadyGo(ctx)
		workers := s.Workers(ctx, 2)
		cart := s.Deploy(ctx, workload{Name: "cart", Replicas: 1, MinAvailable: 1, On: workers, Prefer: workers[0]})
		node, budget := cart.Nodes(ctx)[0], s.Namespace+"/cart"
		alerts := s.StartAlerting(ctx, monitoring.Options{Speed: alertSpeed})
		contract := alerts.Require(chaos.AlertContract{
			Alert: drainStalledAlert, Labels: map[string]string{"node": node, "budget": budget},
			FiresWithin: 22 * time.Minute, ResolvesWithin: 12 * time.Minute,
		})

		drain := s.Drain(node)
		s.Inject(ctx, drain)
		alerts.AwaitPage(ctx, contract)
		s.Expect(ctx, "watch gives up, and names the node, the budget and a fix", noticeDeadline,
			s.WatchStalls(node, budget, "Fix:"))
		alerts.Listen(ctx, 5*time.Minute)

		s.Recover(ctx, "add a replica", func(ctx context.Context) error { return cart.Scale(ctx, 2) })
		s.Expect(ctx, "the drain finishes", drainDeadline, drain.Finished)
		s.Recover(ctx, "uncordon the node", s.Heal(drain))
		alerts.AwaitResolved(ctx, contract)
		s.ExpectGo(ctx)
	},
}

// WatchStalls is the condition that `preflight watch` exits 1, and that its last word has all of these in it.
func (s *stage) WatchStalls(words ...string) chaos.Condition {
	return func(ctx context.Context) error {
		var out strings.Builder
		args := append([]string{"watch", "--stall-timeout=2s", "--interval=500ms"}, s.connectionFlags()...)
		status := cli.Main(ctx, args, cli.Config{Out: &out, Err: &out})
		_, conclusion, _ := strings.Cut(out.String(), "STALLED")
		for _, word := range words {
			if status != 1 || !matchers.Mentions(conclusion, word) {
				return fmt.Errorf("watch exited %d, and should have exited 1 and named %s: %s", status, word, &out)
			}
		}
		return nil
	}
}

// connectionFlags lead preflight to the stage's cluster. A list of files came from KUBECONFIG, which it reads too.
func (s *stage) connectionFlags() []string {
	target := s.Cluster.Target
	flags := []string{"--context=" + target.Context}
	if len(filepath.SplitList(target.Kubeconfig)) == 1 {
		flags = append(flags, "--kubeconfig="+target.Kubeconfig)
	}
	return flags
}
