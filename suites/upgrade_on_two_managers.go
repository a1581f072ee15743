package suites

import (
	"context"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/kind"
	"github.com/shakedown-k8s/shakedown/suites/internal/kubeadm"
)

var upgradeOnTwoManagers = Scenario{
	Name: "upgrade-on-two-managers",
	Description: "With the gate overridden, upgrading one of two managers really costs etcd its quorum, " +
		"as predicted. A third opens the gate.",
	Labels:   []string{"upgrade", "control-plane", "etcd", "gate"},
	shape:    shape{version: kind.PreviousVersion, managers: 2, workers: 1},
	versions: []string{kind.DefaultVersion},
	usesUp:   true,
	steps: []string{
		"see the gate refuse an upgrade on two managers",
		"upgrade the first all the same, and see the other's etcd lose its quorum",
		"join a third manager, and see the gate open",
	},
	run: func(ctx context.Context, s *stage) {
		managers := inTurnOrder(s.Managers(ctx, 2))
		first, other := managers[0], managers[1]
		s.Steady(ctx, "the gate refuses for etcd's quorum", noticeDeadline, s.GateRefuses("etcd-quorum", nil, "true"))
		quorum := s.quorumSeenFrom(other)
		s.Watch(ctx, quorum, chaos.GoesDown("quorum is lost, as predicted", quorum.Name))

		s.Inject(ctx, &act{
			Summary: "override the gate, and upgrade " + first,
			do: func(ctx context.Context) error {
				_, err := runUntil(ctx, s.newUpgrade(newVersion), kubeadm.Point{Turn: 1, Phase: kubeadm.Back})
				return err
			},
			took: s.RunsAPIServer(first, newVersion),
		})

		third := s.Kind.Name + "-control-plane3"
		s.Recover(ctx, "join a third manager", s.joinManager(third, kind.DefaultVersion))
		s.Expect(ctx, "etcd has three voters", startDeadline, s.Voters(first, other, third))
		s.Expect(ctx, "the gate opens for the next manager", startDeadline, func(ctx context.Context) error {
			return s.gatedUpgradeOf(3, newVersion).Gate(ctx, other)
		})
	},
}

// quorumSeenFrom is bad while a manager's own etcd can't answer a read that needs a quorum.
func (s *stage) quorumSeenFrom(manager string) chaos.Probe {
	return chaos.Poll("etcd's quorum", 15*time.Second, func(ctx context.Context, _ *chaos.Cluster) error {
		_, err := s.Kind.Exec(ctx, manager, "curl", "--silent", "--show-error", "--fail-with-body", "--noproxy", "*",
			"--max-time", "3", "http://127.0.0.1:2381/health")
		return err
	})
}
