package suites

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var stuckDrain = Scenario{
	Name:        "stuck-drain",
	Description: "A budget holds a drain for good, at the node and pod that preflight names, until its remedy is applied.",
	Labels:      []string{"drain", "budget", "existing-cluster"},
	anywhere:    true,
	rights:      workloadRights,
	steps: []string{
		"run one replica under a budget of one",
		"drain the node that preflight names, see it hang, and apply the printed remedy",
		"run two replicas under a budget of one, where a replacement fits nowhere",
		"drain the node that preflight names, see it hang, and apply the printed remedy",
	},
	run: func(ctx context.Context, s *stage) {
		s.SteadyGo(ctx)
		workers := s.Workers(ctx, 2)

		// The budget allows no eviction at all, which its status shows.
		cart := s.Deploy(ctx, workload{Name: "cart", Replicas: 1, MinAvailable: 1, On: workers, Prefer: workers[0]})
		hangAndRelease(ctx, s, "one replica", cart, "pdb-headroom")

		// This budget looks fine. It allows one eviction, and never gets it back while the only node is cordoned.
		ledger := s.Deploy(ctx, workload{Name: "ledger", Replicas: 2, MinAvailable: 1, On: workers[1:]})
		hangAndRelease(ctx, s, "no room", ledger, "drain-rehearsal")

		s.ExpectGo(ctx)
	},
}

func hangAndRelease(ctx context.Context, s *stage, act string, a *app, check string) {
	node := a.Nodes(ctx)[0]
	_, judged := s.ExpectFinding(ctx, act+": preflight predicts the stall",
		wanted{Check: check, Severity: report.Blocker, Mentions: []string{s.Namespace + "/" + a.Name, node}})

	drain := s.Drain(node)
	s.Inject(ctx, drain)
	hangs := refusedOnly(drain, a)
	s.Expect(ctx, act+": the drain hangs at the predicted node and pod", drainDeadline, func(ctx context.Context) error {
		if judged.Rehearsal == nil || judged.Rehearsal.StalledAt != node {
			return fmt.Errorf("the rehearsal doesn't stall at %s: %+v", node, judged.Rehearsal)
		}
		return hangs(ctx)
	})
	s.Hold(ctx, act+": the drain doesn't get past it alone", 5*time.Second, hangs)
	finding, _ := s.ExpectFinding(ctx, act+": preflight blocks while the drain hangs",
		wanted{Severity: report.Blocker, Mentions: []string{s.Namespace + "/" + a.Name, node}})

	s.Recover(ctx, act+": apply the printed remedy", s.Remedy(finding))
	s.Expect(ctx, act+": the drain finishes", drainDeadline, drain.Finished)
	s.Recover(ctx, act+": uncordon the node", s.Heal(drain))
	s.Expect(ctx, act+": the workload is whole again", startDeadline, a.Whole)
}

// refusedOnly is the condition that one pod of a workload holds the drain, and has been refused three times.
func refusedOnly(drain *faults.Drain, a *app) chaos.Condition {
	return func(context.Context) error {
		refusals := drain.Refusals()
		pods := slices.Collect(maps.Keys(refusals))
		if len(pods) != 1 || !a.Owns(pods[0]) || refusals[pods[0]] < 3 {
			return fmt.Errorf("the drain's refusals are %v, and it has evicted %q", refusals, drain.Evicted())
		}
		return nil
	}
}
