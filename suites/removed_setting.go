package suites

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/kind"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// removedGate is accepted by 1.33's API server, and unknown to 1.34's.
const removedGate = "PodDisruptionConditions"

var removedSetting = Scenario{
	Name: "removed-setting",
	Description: "A feature gate that the target drops blocks the gate, and really fails kubeadm's upgrade. " +
		"After the printed remedy it succeeds.",
	Labels:   []string{"upgrade", "gate", "configuration"},
	shape:    shape{version: kind.PreviousVersion, managers: 1, workers: 1},
	versions: []string{kind.DefaultVersion},
	usesUp:   true,
	steps: []string{
		"set the API server's gate " + removedGate + " in kubeadm-config, and see preflight block",
		"upgrade all the same, and see the new API server exit and kubeadm give up",
		"run the printed remedy, and upgrade",
	},
	run: func(ctx context.Context, s *stage) {
		manager := s.Managers(ctx, 1)[0]
		s.SteadyGo(ctx)

		s.Inject(ctx, s.gateInKubeadmConfig())
		finding, _ := s.ExpectFinding(ctx, "preflight blocks on the gate", wanted{
			Check: "component-config", Severity: report.Blocker, Mentions: []string{removedGate},
			Options: preflight.Options{To: newVersion},
		})
		refused := s.noteRefusal(manager)
		doomed := s.newUpgrade(newVersion)
		doomed.Impatient = true
		failure := doomed.Run(ctx)
		s.Hold(ctx, "the upgrade really fails on the gate", 0, func(context.Context) error {
			switch {
			case failure == nil:
				return errors.New("the upgrade succeeded")
			case !refused.Load():
				return fmt.Errorf("no API server refused the gate, and the upgrade ended with: %w", failure)
			}
			return nil
		})
		s.Expect(ctx, "kubeadm has put the old API server back", startDeadline,
			s.RunsAPIServer(manager, "v"+kind.PreviousVersion))

		s.Recover(ctx, "run the printed remedy", s.Remedy(finding))
		s.Expect(ctx, "the gate opens", noticeDeadline, func(ctx context.Context) error {
			passed, err := s.Gate(ctx, []string{"--to", newVersion}, "true")
			if err == nil && !passed.started {
				return fmt.Errorf("the verdict is %s; see %s", passed.report.Verdict, passed.log)
			}
			return err
		})
		s.Recover(ctx, "run the upgrade again", s.newUpgrade(newVersion).Run)
		s.ExpectUpgraded(ctx, newVersion)
		s.ExpectGo(ctx)
	},
}

// gateInKubeadmConfig is the fault of a setting that only the next upgrade reads.
func (s *stage) gateInKubeadmConfig() *act {
	const name, key = "kubeadm-config", "ClusterConfiguration"
	const arguments = "  extraArgs:\n"
	var stored corev1.ConfigMap
	read := func(ctx context.Context) error { return s.Resources.Get(ctx, name, metav1.NamespaceSystem, &stored) }
	return &act{
		Summary: "add " + removedGate + " to the API server's gates in " + name,
		do: func(ctx context.Context) error {
			if err := read(ctx); err != nil {
				return err
			}
			// The API server's arguments come first, since kubeadm writes the keys in order.
			gate := "  - name: feature-gates\n    value: " + removedGate + "=true\n"
			stored.Data[key] = strings.Replace(stored.Data[key], arguments, arguments+gate, 1)
			return s.Resources.Update(ctx, &stored)
		},
		took: func(ctx context.Context) error {
			if err := read(ctx); err != nil || strings.Contains(stored.Data[key], removedGate) {
				return err
			}
			return errors.New(name + " doesn't have the gate")
		},
	}
}

// noteRefusal follows the API server's logs until one refuses the gate. The kubelet deletes them after the rollback.
func (s *stage) noteRefusal(manager string) *atomic.Bool {
	const follow = `until grep -qs "unrecognized feature gate: $0" /var/log/pods/*/kube-apiserver/*; do sleep 1; done`
	var refused atomic.Bool
	s.Experiment.Go(func(ctx context.Context) {
		_, err := s.Kind.Exec(ctx, manager, "sh", "-c", follow, removedGate)
		refused.Store(err == nil)
	})
	return &refused
}
