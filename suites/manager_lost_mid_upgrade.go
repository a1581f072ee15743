package suites

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/chaos/monitoring"
	"github.com/shakedown-k8s/shakedown/kind"
	"github.com/shakedown-k8s/shakedown/suites/internal/kubeadm"
)

var managerLostMidUpgrade = Scenario{
	Name: "manager-lost-mid-upgrade",
	Description: "A manager is lost in the middle of a real upgrade. The gate stops it, one page arrives, " +
		"and after a rejoin it finishes.",
	Labels:   []string{"upgrade", "control-plane", "etcd", "gate", "alerts"},
	shape:    shape{version: kind.PreviousVersion},
	versions: []string{kind.DefaultVersion},
	usesUp:   true,
	prepare:  fetchAlerting,
	steps: []string{
		"upgrade the first of three managers, under traffic and API writes",
		"destroy the third, and see the gate stop the second's restart and one page arrive",
		"join a replacement at the old version, and then one at the new",
		"finish the upgrade, and read back every acknowledged write",
	},
	run: func(ctx context.Context, s *stage) {
		managers := inTurnOrder(s.Managers(ctx, 3))
		next, lost := managers[1], managers[2]
		writes := s.underTraffic(ctx)
		upgrade := s.gatedUpgradeOf(3, newVersion)
		_, err := runUntil(ctx, upgrade, kubeadm.Point{Turn: 1, Phase: kubeadm.Back})
		s.Must(err)
		alerts := s.StartAlerting(ctx, monitoring.Options{Speed: 12})
		contract := alerts.Require(managerLostBesideCordon)

		destroy := &faults.Destroy{Node: lost}
		s.Inject(ctx, destroy)
		stopped := upgrade.Run(ctx)
		s.Hold(ctx, "the gate stops the next manager's restart", 0, func(ctx context.Context) error {
			if !errors.Is(stopped, errGateShut) {
				return fmt.Errorf("the upgrade ended with: %w", stopped)
			}
			return s.RunsAPIServer(next, "v"+kind.PreviousVersion)(ctx)
		})
		alerts.AwaitPage(ctx, contract)

		// kubeadm takes the static pods' version from the cluster, so even the old one starts the new API server.
		s.Recover(ctx, "join a manager from the old image", s.rejoin(destroy, kind.PreviousVersion))
		s.Expect(ctx, "a manager from the old image joins, and runs the new API server", startDeadline,
			allOf(s.Voters(managers...), s.InService(lost), s.RunsAPIServer(lost, newVersion)))
		s.Recover(ctx, "join a manager from the new image in its place", s.rejoin(destroy, kind.DefaultVersion))
		s.Expect(ctx, "a manager from the new image joins", startDeadline,
			allOf(s.Voters(managers...), s.InService(lost), s.RunsAPIServer(lost, newVersion)))

		s.Recover(ctx, "run the upgrade again", upgrade.Run)
		s.ExpectUpgraded(ctx, newVersion)
		alerts.AwaitResolved(ctx, contract)
		s.Expect(ctx, "no acknowledged write is lost", noticeDeadline, writes.NoneLost)
		s.ExpectGo(ctx)
	},
}

var managerLostBesideCordon = chaos.AlertContract{
	Alert: "ShakedownManagerLost", FiresWithin: 30 * time.Minute, ResolvesWithin: 15 * time.Minute,
	// A node does stay cordoned, for what the quickened rules take to be an hour. That is a ticket, not a page.
	Allow: []string{"ShakedownNodeLeftCordoned"},
}

// underTraffic starts what runs through an upgrade: a workload that is asked for pages, and a stream of API writes.
func (s *stage) underTraffic(ctx context.Context) *chaos.Writes {
	workers := s.Workers(ctx, 2)
	web := s.Deploy(ctx, workload{
		Name: "web", Replicas: 2, MinAvailable: 1, Service: true, Spread: true,
		ReadyAfter: 3 * time.Second, Linger: 5 * time.Second,
	})
	s.SteadyGo(ctx)
	serving := web.Serving(workers...)
	s.Watch(ctx, serving, chaos.DownWithin("the workload is back within 30 s", serving.Name, 30*time.Second, time.Minute))
	writes := &chaos.Writes{Namespace: s.Namespace}
	s.Watch(ctx, writes.Probe(),
		chaos.DownWithin("writes resume within a minute", chaos.WritesProbe, time.Minute, 3*time.Minute))
	return writes
}

// rejoin is the runbook for a lost manager: remove its member, boot a machine under its name, and join that.
func (s *stage) rejoin(lost *faults.Destroy, version string) func(context.Context) error {
	return func(ctx context.Context) error {
		// An earlier replacement makes way.
		if err := lost.Inject(ctx, s.Cluster); err != nil {
			return err
		}
		if err := lost.RemoveMember(ctx, s.Cluster); err != nil {
			return err
		}
		return s.joinManager(lost.Node, version)(ctx)
	}
}

// joinManager boots a machine from the image of a version, and joins it as a manager.
func (s *stage) joinManager(name, version string) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := s.Kind.AddNode(ctx, name, version); err != nil {
			return err
		}
		return s.Kind.Join(ctx, name, kind.Manager)
	}
}

// RunsAPIServer is the condition that a manager's API server is Ready, at a version.
func (s *stage) RunsAPIServer(node, version string) chaos.Condition {
	return func(ctx context.Context) error {
		var pod corev1.Pod
		if err := s.Resources.Get(ctx, "kube-apiserver-"+node, metav1.NamespaceSystem, &pod); err != nil {
			return err
		}
		if image := pod.Spec.Containers[0].Image; !strings.HasSuffix(image, ":"+version) || !chaos.PodReady(&pod) {
			return fmt.Errorf("%s runs %s, or is not Ready", pod.Name, image)
		}
		return nil
	}
}
