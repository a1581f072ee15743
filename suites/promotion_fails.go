package suites

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/chaos/monitoring"
	"github.com/shakedown-k8s/shakedown/kind"
	"github.com/shakedown-k8s/shakedown/preflight/report"
	"github.com/shakedown-k8s/shakedown/suites/internal/kubeadm"
)

var promotionFails = Scenario{
	Name: "promotion-fails",
	Description: "A worker's promotion really fails on a dead etcd member, and leaves it cordoned. It pages, " +
		"and preflight's steps complete it.",
	Labels:  []string{"control-plane", "etcd", "alerts", "cordon"},
	usesUp:  true,
	prepare: fetchAlerting,
	steps: []string{
		"destroy a manager, and leave its etcd member behind",
		"drain a worker and promote it, and see kubeadm fail and one page arrive",
		"follow the steps of preflight's remedy",
	},
	run: func(ctx context.Context, s *stage) {
		managers := inTurnOrder(s.Managers(ctx, 3))
		lost, candidate := managers[2], s.Workers(ctx, 1)[0]
		s.SteadyGo(ctx)
		alerts := s.StartAlerting(ctx, monitoring.Options{Speed: 12})
		contract := alerts.Require(managerLostBesideCordon)

		destroy := &faults.Destroy{Node: lost}
		s.Inject(ctx, destroy)
		failure := s.promoteCarelessly(ctx, candidate)
		s.Hold(ctx, "the promotion fails on etcd, and leaves the worker cordoned", 0, func(ctx context.Context) error {
			if failure == nil || !strings.Contains(failure.Error(), "etcd") {
				return fmt.Errorf("it ended with: %w", failure)
			}
			cordoned, err := faults.Cordoned(ctx, s.Cluster, candidate)
			if err == nil && !cordoned {
				return errors.New(candidate + " is not cordoned")
			}
			return err
		})
		alerts.AwaitPage(ctx, contract)
		finding, _ := s.ExpectFinding(ctx, "preflight blocks on etcd's quorum",
			wanted{Check: "etcd-quorum", Severity: report.Blocker})

		s.Recover(ctx, "take a snapshot and list the members, as printed", s.Remedy(finding))
		s.Recover(ctx, "remove the dead member", func(ctx context.Context) error {
			return destroy.RemoveMember(ctx, s.Cluster)
		})
		s.Recover(ctx, "join the worker as a manager", func(ctx context.Context) error {
			return s.Kind.Promote(ctx, candidate)
		})
		s.Expect(ctx, "three voters are restored", startDeadline,
			allOf(s.Voters(managers[0], managers[1], candidate), s.InService(candidate)))
		alerts.AwaitResolved(ctx, contract)
		s.ExpectGo(ctx)
	},
}

// promoteCarelessly drains a worker and joins it as a manager, without a look at etcd's members.
func (s *stage) promoteCarelessly(ctx context.Context, worker string) error {
	if err := kubeadm.Drain(ctx, s.Kind, worker); err != nil {
		return err
	}
	if _, err := s.Kind.Exec(ctx, worker, "kubeadm", "reset", "--force"); err != nil {
		return err
	}
	return s.Kind.Join(ctx, worker, kind.Manager)
}
