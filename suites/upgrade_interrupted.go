package suites

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/kind"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/cli"
	"github.com/shakedown-k8s/shakedown/suites/internal/kubeadm"
)

var upgradeInterrupted = Scenario{
	Name: "upgrade-interrupted",
	Description: "The upgrader is killed between a drain and its uncordon. watch and check say where it stands, " +
		"and a second run finishes it.",
	Labels:   []string{"upgrade", "cordon"},
	shape:    shape{version: kind.PreviousVersion, managers: 1, workers: 2},
	versions: []string{kind.DefaultVersion},
	usesUp:   true,
	steps: []string{
		"upgrade the manager, drain the first worker, and kill the upgrader",
		"see `preflight watch` and `preflight check` name that worker",
		"run the upgrade again",
	},
	run: func(ctx context.Context, s *stage) {
		worker := inTurnOrder(s.Workers(ctx, 2))[0]
		web := s.Deploy(ctx, workload{Name: "web", Replicas: 2, MinAvailable: 1, Spread: true})
		s.SteadyGo(ctx)

		s.Inject(ctx, &act{
			Summary: "start the upgrade, and kill it once " + worker + " is drained",
			do: func(ctx context.Context) error {
				_, err := runUntil(ctx, s.newUpgrade(newVersion), kubeadm.Point{Turn: 2, Phase: kubeadm.Drained})
				return err
			},
			took: s.leftBehind(worker),
		})
		s.Expect(ctx, "watch says where the upgrade stands", noticeDeadline, s.watchStallsAt(worker, "1 of 3"))
		s.ExpectFinding(ctx, "check names the node that is left cordoned",
			wanted{Check: "node-cordoned", Mentions: []string{worker}, Options: preflight.Options{To: newVersion}})

		s.Recover(ctx, "run the upgrade again", s.newUpgrade(newVersion).Run)
		s.ExpectUpgraded(ctx, newVersion)
		s.Expect(ctx, "the workload is whole", startDeadline, web.Whole)
		s.ExpectGo(ctx)
	},
}

// leftBehind is the condition that a node is cordoned, and still runs the old version.
func (s *stage) leftBehind(name string) chaos.Condition {
	return func(ctx context.Context) error {
		node, err := s.node(ctx, name)
		if err == nil && (!node.Spec.Unschedulable || node.Status.NodeInfo.KubeletVersion == newVersion) {
			return fmt.Errorf("%s is not cordoned, or is upgraded", name)
		}
		return err
	}
}

// watchStallsAt is the condition that `preflight watch` gives up, and names the node and the progress so far.
func (s *stage) watchStallsAt(node, progress string) chaos.Condition {
	return func(ctx context.Context) error {
		var output bytes.Buffer
		args := []string{
			"watch", "--kubeconfig", s.Kind.Kubeconfig(), "--to", newVersion, "--stall-timeout=3s", "--interval=1s",
		}
		status := cli.Main(ctx, args, cli.Config{Out: &output, Err: &output})
		if said := output.String(); status != 1 || !strings.Contains(said, node) || !strings.Contains(said, progress) {
			return fmt.Errorf("watch exited %d, and said: %s", status, said)
		}
		return nil
	}
}
