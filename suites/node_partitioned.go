package suites

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
)

var nodePartitioned = Scenario{
	Name: "node-partitioned",
	Description: "A worker is cut off. It goes NotReady, its pods are evicted, it returns, " +
		"and no StatefulSet pod ever runs twice.",
	Labels: []string{"node", "network"},
	steps: []string{
		"drop all packets of a worker that runs a Deployment's pod and a StatefulSet's",
		"see it NotReady, the first pod replaced, and the second held back while it still runs",
		"reconnect the worker, and see the StatefulSet's pod start afresh",
	},
	run: func(ctx context.Context, s *stage) {
		workers := s.Workers(ctx, 2)
		cut, other := workers[0], workers[1]
		vault := s.Deploy(ctx, workload{Name: "vault", Replicas: 1, Stateful: true, Prefer: cut})
		web := s.Deploy(ctx, workload{Name: "web", Replicas: 2, Spread: true})
		pods, err := vault.Pods(ctx)
		s.Must(err)
		original := pods[0]
		s.Steady(ctx, "the StatefulSet's pod runs on the chosen worker", noticeDeadline,
			s.runsOnlyOn(original.Name, cut, other))
		s.SteadyGo(ctx)
		once := s.runsAtMostOnce(original.Name, other, cut)
		s.Watch(ctx, once, chaos.NeverDown("no StatefulSet pod runs twice", once.Name))

		partition := &faults.Partition{Node: cut}
		s.Inject(ctx, partition)
		s.Expect(ctx, "the node goes NotReady", 2*noticeDeadline, func(ctx context.Context) error {
			node, err := s.node(ctx, cut)
			if err == nil && chaos.NodeReady(node) {
				return errors.New("it is Ready")
			}
			return err
		})
		s.Expect(ctx, "the Deployment's pod is replaced elsewhere", drainDeadline, web.ReadyOff(cut))
		heldBack := allOf(vault.terminating(original.UID), s.runsOnlyOn(original.Name, cut, other))
		s.Expect(ctx, "the StatefulSet's pod is evicted but still runs", noticeDeadline, heldBack)
		s.Hold(ctx, "the StatefulSet's pod is not replaced", 5*time.Second, heldBack)
		s.ExpectFinding(ctx, "preflight names the node", wanted{Check: "node-health", Mentions: []string{cut}})

		s.Recover(ctx, "reconnect the node", s.Heal(partition))
		s.Expect(ctx, "the node returns", drainDeadline, s.InService(cut))
		s.Expect(ctx, "the StatefulSet's pod starts afresh", startDeadline, vault.Ready(1))
		s.ExpectGo(ctx)
	},
}

// terminating is the condition that the app's only pod is the given one, and is being deleted.
func (a *app) terminating(uid types.UID) chaos.Condition {
	return func(ctx context.Context) error {
		pods, err := a.Pods(ctx)
		if err == nil && (len(pods) != 1 || pods[0].UID != uid || pods[0].DeletionTimestamp == nil) {
			return fmt.Errorf("%s's pod is not the original one, terminating", a.Name)
		}
		return err
	}
}

// hosts returns those of the nodes on which a pod has a process, asking each in turn.
// The API can't know this of a node that is cut off.
func (s *stage) hosts(ctx context.Context, pod string, nodes ...string) ([]string, error) {
	var running []string
	for _, node := range nodes {
		processes, err := s.Kind.Exec(ctx, node, "sh", "-c", `grep -lszx "HOSTNAME=$0" /proc/[0-9]*/environ; true`, pod)
		if err != nil {
			return nil, err
		}
		if strings.TrimSpace(processes) != "" {
			running = append(running, node)
		}
	}
	return running, nil
}

func (s *stage) runsOnlyOn(pod, node, other string) chaos.Condition {
	return func(ctx context.Context) error {
		running, err := s.hosts(ctx, pod, other, node)
		if err == nil && !slices.Equal(running, []string{node}) {
			return fmt.Errorf("%s runs on %q", pod, running)
		}
		return err
	}
}

// runsAtMostOnce looks where the pod may go before where it comes from, so that a move between the two looks isn't seen
// as a copy.
func (s *stage) runsAtMostOnce(pod, to, from string) chaos.Probe {
	return chaos.Probe{Name: pod + " runs at most once", Run: func(ctx context.Context, _ *chaos.Cluster, observe func(chaos.State, string)) {
		for ctx.Err() == nil {
			switch running, err := s.hosts(ctx, pod, to, from); {
			case err != nil:
				observe(chaos.Unknown, err.Error())
			case len(running) > 1:
				observe(chaos.Bad, fmt.Sprintf("it runs on %q", running))
			default:
				observe(chaos.Good, "")
			}
			select {
			case <-ctx.Done():
			case <-time.After(time.Second):
			}
		}
	}}
}
