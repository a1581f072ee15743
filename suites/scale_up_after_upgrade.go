package suites

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/kind"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// forgottenVersion is that of a pool's image, which no upgrade has touched since. Its kubeadm can't read the v1beta4
// configuration that a cluster has from 1.31 on.
const forgottenVersion = "1.25.3"

var scaleUpAfterUpgrade = Scenario{
	Name: "scale-up-after-upgrade",
	Description: "A pool that is scaled to zero keeps its old image through an upgrade. " +
		"Its next node fails to join, as predicted.",
	Labels:   []string{"upgrade", "node", "machine"},
	shape:    shape{version: kind.PreviousVersion, managers: 1, workers: 1},
	versions: []string{kind.DefaultVersion, forgottenVersion},
	usesUp:   true,
	steps: []string{
		"leave an empty pool at " + forgottenVersion + ", and see preflight block the upgrade",
		"upgrade all the same, scale the pool up, and see the real join fail",
		"give the pool a current image, and see its next node join",
	},
	run: func(ctx context.Context, s *stage) {
		controller := s.startMachineController(ctx)
		s.Must(controller.adopt(ctx, s.Workers(ctx, 1)[0]))
		pool := controller.addEmptyPool(ctx, "spare", kind.PreviousVersion)
		s.SteadyGo(ctx)

		s.Inject(ctx, pool.setVersion(forgottenVersion))
		s.ExpectFinding(ctx, "preflight predicts that the pool's next node won't join", wanted{
			Check: "boot-image-age", Severity: report.Blocker, Mentions: []string{pool.Name, forgottenVersion},
			Options: preflight.Options{To: newVersion},
		})
		s.Must(s.newUpgrade(newVersion).Run(ctx))
		s.ExpectUpgraded(ctx, newVersion)

		old := &faults.Boot{Node: s.Kind.Name + "-spare-old", Version: forgottenVersion}
		failure := controller.scaleUp(ctx, old)
		s.Hold(ctx, "a node from the old image fails to join", 0, func(context.Context) error {
			if failure == nil || !strings.Contains(failure.Error(), "kubeadm.k8s.io/") {
				return fmt.Errorf("kubeadm did not refuse the cluster's configuration, and the join ended with: %w", failure)
			}
			return nil
		})

		current := &faults.Boot{Node: s.Kind.Name + "-spare-new", Version: kind.DefaultVersion}
		s.Recover(ctx, "give the pool a current image, and scale it up again", func(ctx context.Context) error {
			return errors.Join(
				controller.remove(ctx, old),
				s.Experiment.Prepare(ctx, pool.setVersion(kind.DefaultVersion)),
				controller.scaleUp(ctx, current),
			)
		})
		s.Expect(ctx, "a node from the current image joins", drainDeadline, s.InService(current.Node))
		s.ExpectGo(ctx)
	},
}
