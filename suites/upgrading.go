package suites

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/onsi/ginkgo/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/kind"
	"github.com/shakedown-k8s/shakedown/suites/internal/kubeadm"
)

// newVersion is where the scenarios' upgrades end. They start at kind.PreviousVersion.
const newVersion = "v" + kind.DefaultVersion

const (
	upgradeSucceeds = "the upgrade runs to its end"
	upgradeFinished = "the upgrade is finished"
)

var (
	// errGateShut ends an upgrade whose gate refused a manager's restart.
	errGateShut = errors.New("the gate is shut")
	// errStopped ends an upgrade at the point where the story wanted it to stop.
	errStopped = errors.New("the upgrade was stopped")
)

// newUpgrade returns an upgrade that asks no gate, and puts each of its points on the timeline.
func (s *stage) newUpgrade(to string) *kubeadm.Upgrade {
	return &kubeadm.Upgrade{
		Cluster: s.Kind, Client: s.Cluster.Client, To: to,
		At: func(_ context.Context, point kubeadm.Point, node string) error {
			s.Note("upgrade: %s is %s", node, point.Phase)
			return nil
		},
	}
}

// gatedUpgradeOf returns an upgrade that asks preflight before each restart of one of so many managers.
func (s *stage) gatedUpgradeOf(managers int, to string) *kubeadm.Upgrade {
	upgrade := s.newUpgrade(to)
	upgrade.Gate = func(ctx context.Context, node string) error {
		// The last manager's pods may still be starting, so one refusal is not yet the answer.
		const settling = 30 * time.Second
		for deadline := time.Now().Add(settling); ; {
			passed, err := s.Gate(ctx, quorumGate(managers), "true")
			switch {
			case passed.started:
				return nil
			case time.Now().Before(deadline) && ctx.Err() == nil:
				time.Sleep(time.Second)
			case err != nil:
				return err
			default:
				return fmt.Errorf("%w for %s: the verdict is %s; see %s", errGateShut, node, passed.report.Verdict, passed.log)
			}
		}
	}
	return upgrade
}

// quorumGate gives the flags of the gate between two managers' restarts.
func quorumGate(managers int) []string {
	return []string{"--checks=manager-count,etcd-quorum", "--managers=" + strconv.Itoa(managers)}
}

// runUntil runs an upgrade up to a point, and returns the node whose turn it is there.
func runUntil(ctx context.Context, upgrade *kubeadm.Upgrade, stop kubeadm.Point) (node string, err error) {
	limited := *upgrade
	limited.At = func(ctx context.Context, point kubeadm.Point, name string) error {
		if err := upgrade.At(ctx, point, name); err != nil || point != stop {
			return err
		}
		node = name
		return errStopped
	}
	switch err := limited.Run(ctx); {
	case errors.Is(err, errStopped):
		return node, nil
	case err != nil:
		return "", err
	}
	return "", fmt.Errorf("the upgrade ended before it reached %s", stop)
}

// ExpectUpgraded waits until the API server, every node and the add-ons have the version, and all nodes take pods.
func (s *stage) ExpectUpgraded(ctx context.Context, version string) {
	ginkgo.GinkgoHelper()
	s.Expect(ctx, upgradeFinished, noticeDeadline, func(ctx context.Context) error {
		var nodes corev1.NodeList
		if err := s.Resources.List(ctx, &nodes); err != nil {
			return err
		}
		for _, node := range nodes.Items {
			if kubelet := node.Status.NodeInfo.KubeletVersion; kubelet != version {
				return fmt.Errorf("%s runs %s", node.Name, kubelet)
			}
		}
		server, err := s.Cluster.Client.Discovery().ServerVersion()
		if err == nil && server.GitVersion != version {
			return fmt.Errorf("the API server runs %s", server.GitVersion)
		}
		return errors.Join(err, kubeadm.AddOnsAt(ctx, s.Cluster.Client, version), nodesInService(nodes.Items))
	})
}

// inTurnOrder puts managers, or workers, in the order in which an upgrade takes them.
func inTurnOrder(nodes []string) []string { return slices.Sorted(slices.Values(nodes)) }

// An act is a fault that is part of one story, on a kind cluster that is thrown away afterwards. Nothing undoes it.
type act struct {
	Summary string `json:"summary"`
	do      func(context.Context) error
	// took is the condition that it has had its effect.
	took chaos.Condition
}

// Kind implements chaos.Fault.
func (*act) Kind() string { return "act" }

// Plan implements chaos.Fault. An existing cluster refuses such a plan.
func (a *act) Plan(context.Context, *chaos.Cluster, *rand.Rand) (chaos.Plan, error) {
	return chaos.Plan{Summary: a.Summary}, nil
}

// Inject implements chaos.Fault.
func (a *act) Inject(ctx context.Context, _ *chaos.Cluster) error { return a.do(ctx) }

// Confirm implements chaos.Fault.
func (a *act) Confirm(ctx context.Context, _ *chaos.Cluster) error { return a.took(ctx) }

// Heal implements chaos.Fault.
func (*act) Heal(context.Context, *chaos.Cluster) error { return nil }
