package suites

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/kind"
)

//go:embed upgrade.sh
var upgradeScript string

const upgradeDeadline = 15 * time.Minute

var gatedUpgrade = Scenario{
	Name: "gated-upgrade",
	Description: "A real kubeadm upgrade behind the gate is refused while a budget blocks it, " +
		"then runs as rehearsed, under traffic.",
	Labels:   []string{"upgrade", "gate", "budget"},
	shape:    shape{version: kind.PreviousVersion, managers: 1, workers: 2},
	versions: []string{kind.DefaultVersion},
	usesUp:   true,
	steps: []string{
		"tighten a budget until it allows no eviction, and see the gate refuse the upgrade",
		"put the budget back, and pass the gate",
		"upgrade from " + kind.PreviousVersion + " to " + kind.DefaultVersion +
			", and compare the order with the rehearsal's",
	},
	run: func(ctx context.Context, s *stage) {
		const target = "v" + kind.DefaultVersion
		workers := slices.Sorted(slices.Values(s.Workers(ctx, 2)))
		nodes := append(s.Managers(ctx, 1), workers...)
		s.Note("install kubeadm and kubelet %s, without starting them", target)
		var installs errgroup.Group
		for _, node := range nodes {
			installs.Go(func() error { return s.Kind.Install(ctx, node, target, "kubeadm", "kubelet") })
		}
		s.Must(installs.Wait())
		web := s.Deploy(ctx, workload{
			Name:         "web",
			Replicas:     2,
			MinAvailable: 1,
			Service:      true,
			Spread:       true,
			ReadyAfter:   3 * time.Second,
			Linger:       5 * time.Second,
		})
		s.SteadyGo(ctx)
		serving, floor, roll := web.Serving(nodes...), web.polledFloor(), &roll{target: target}
		s.Watch(ctx, serving, chaos.NeverDown("the workload serves throughout", serving.Name))
		s.Watch(ctx, floor, chaos.NeverDown("the budget is kept", floor.Name))
		s.Watch(ctx, chaos.Poll("API reads", 5*time.Second, func(ctx context.Context, _ *chaos.Cluster) error {
			return roll.look(ctx, s)
		}))

		flags := []string{"--to", target}
		upgrade := append([]string{"sh", "-c", upgradeScript, "upgrade.sh", s.Kind.Engine(), target}, nodes...)
		tight := &faults.Patch{
			Ref: faults.Ref{
				Group:     "policy",
				Version:   "v1",
				Resource:  "poddisruptionbudgets",
				Namespace: s.Namespace,
				Name:      web.Name,
			},
			Patch: `{"spec":{"minAvailable":2}}`, Summary: "tighten web's budget to 2 of 2",
		}
		s.Inject(ctx, tight)
		s.Expect(ctx, "the gate refuses while the blocker stands", noticeDeadline,
			s.GateRefuses("pdb-headroom", flags, upgrade...))

		s.Recover(ctx, "put the budget back", s.Heal(tight))
		s.Expect(ctx, "the blocker is gone", noticeDeadline, allOf(web.Ready(2), chaos.PreflightGo(s.Cluster)))
		estimate, err := s.Plan(ctx, flags)
		s.Must(err)
		began := time.Now()
		var passed passage
		var gateErr error
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			passed, gateErr = s.Gate(ctx, flags, upgrade...)
		}()
		s.Expect(ctx, "the upgrade ends", upgradeDeadline, closed(ended))
		s.Note("the upgrade took %.0f s; the plan said %s", time.Since(began).Seconds(), estimate)
		s.Hold(ctx, "the upgrade passes the gate and succeeds", 0, func(context.Context) error {
			if gateErr == nil && (!passed.started || passed.status != 0) {
				return fmt.Errorf("the status is %d; see %s", passed.status, passed.log)
			}
			return gateErr
		})
		s.Expect(ctx, "the nodes were upgraded in the rehearsed order", noticeDeadline, roll.asRehearsed(passed, len(nodes)))
		s.Expect(ctx, "the API server has the new version", noticeDeadline, func(context.Context) error {
			version, err := s.Cluster.Client.Discovery().ServerVersion()
			if err == nil && version.GitVersion != target {
				return fmt.Errorf("it has %s", version.GitVersion)
			}
			return err
		})
		s.ExpectGo(ctx)
	},
}

func closed(done <-chan struct{}) chaos.Condition {
	return func(context.Context) error {
		select {
		case <-done:
			return nil
		default:
			return errors.New("it is still running")
		}
	}
}

// A roll is the order in which kubelets were seen to reach a version.
type roll struct {
	target string
	mu     sync.Mutex
	order  []string
}

func (r *roll) look(ctx context.Context, s *stage) error {
	var nodes corev1.NodeList
	err := s.Resources.List(ctx, &nodes)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, node := range nodes.Items {
		if node.Status.NodeInfo.KubeletVersion == r.target && !slices.Contains(r.order, node.Name) {
			r.order = append(r.order, node.Name)
			s.Experiment.Note(node.Name + " runs " + r.target)
		}
	}
	return err
}

func (r *roll) asRehearsed(p passage, nodes int) chaos.Condition {
	return func(context.Context) error {
		var rehearsed []string
		if p.report.Rehearsal != nil {
			for _, step := range p.report.Rehearsal.Steps {
				rehearsed = append(rehearsed, step.Node)
			}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.order) != nodes || !slices.Equal(r.order, rehearsed) {
			return fmt.Errorf("the order was %q, and the rehearsal's %q", r.order, rehearsed)
		}
		return nil
	}
}

// polledFloor is Floor across a restart of the only API server, which no watch survives. While that is down nothing
// can be evicted, so the last count stands. A breach lasts for the app's ReadyAfter, which is many polls.
func (a *app) polledFloor() chaos.Probe {
	last := errors.New("the pods have not been listed")
	return chaos.Poll(a.Name+" budget floor", 5*time.Second, func(ctx context.Context, _ *chaos.Cluster) error {
		pods, err := a.Pods(ctx)
		if err != nil {
			return last
		}
		last = nil
		if ready := len(slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !chaos.PodReady(&pod) })); ready < a.MinAvailable {
			last = fmt.Errorf("%d pods are Ready, and the floor is %d", ready, a.MinAvailable)
		}
		return last
	})
}
