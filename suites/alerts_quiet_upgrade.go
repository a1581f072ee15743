package suites

import (
	"context"
	"slices"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/monitoring"
)

var alertsQuietUpgrade = Scenario{
	Name:        "alerts-quiet-upgrade",
	Description: "A healthy roll of every node pages nobody.",
	Labels:      []string{"alerts", "drain"},
	prepare:     fetchAlerting,
	steps: []string{
		"run four replicas under a budget of three, so that each worker's drain has to wait",
		"drain each node in turn, restart its kubelet, and uncordon it",
		"listen until any alert that the roll began would have paged",
	},
	run: func(ctx context.Context, s *stage) {
		managers, workers := s.Managers(ctx, 3), s.Workers(ctx, 2)
		web := s.Deploy(ctx, workload{
			Name: "web", Replicas: 4, MinAvailable: 3, On: workers, Spread: true, ReadyAfter: 2 * time.Second,
		})
		s.SteadyGo(ctx)
		alerts := s.StartAlerting(ctx, monitoring.Options{Speed: alertSpeed})
		s.Experiment.Require(chaos.NobodyPaged()...)

		for _, node := range slices.Concat(managers, workers) {
			drain := s.Drain(node)
			drain.MayBeEmpty = node != workers[0] // The first worker has pods for certain.
			s.Inject(ctx, drain)
			s.Expect(ctx, "each drain finishes", drainDeadline, drain.Finished)
			_, err := s.Kind.Exec(ctx, node, "systemctl", "restart", "kubelet")
			s.Must(err)
			s.Recover(ctx, "uncordon the node", s.Heal(drain))
			s.Expect(ctx, "each node comes back", startDeadline, allOf(s.InService(node), web.Whole))
		}
		alerts.Listen(ctx, 20*time.Minute)
		s.ExpectGo(ctx)
	},
}
