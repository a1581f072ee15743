package suites

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
)

var cordonRace = Scenario{
	Name: "cordon-race",
	Description: "Cordons, uncordons, drains and the scheduler race at seeded offsets; " +
		"the budget holds and the cluster converges.",
	Labels:   []string{"drain", "budget", "race", "existing-cluster"},
	anywhere: true,
	nodesOut: 2,
	rights:   workloadRights,
	steps: []string{
		"run four replicas under a budget of three on two workers, and watch its floor",
		"drain both workers at once, then call one drain off",
		"uncordon a node against a drainer that cordons it again, until a pod slips in",
		"cordon and drain a node while the scheduler fills it, then drain it again",
	},
	draws: func(random *rand.Rand) string { return drawRace(random).String() },
	run: func(ctx context.Context, s *stage) {
		offsets := drawRace(s.Experiment.Random())
		s.Note("%s", offsets)
		s.SteadyGo(ctx)
		workers := s.Workers(ctx, 2)
		web := s.Deploy(ctx, workload{
			Name: "web", Replicas: 4, MinAvailable: 3, On: workers, Spread: true, ReadyAfter: time.Second,
		})
		floor, neverBreaks := web.Floor()
		s.Watch(ctx, floor, neverBreaks)

		twoDrains(ctx, s, web, workers[0], workers[1], offsets.secondDrain)
		uncordonAgainstDrainer(ctx, s, web, workers[1], offsets.uncordon)
		cordonAgainstScheduler(ctx, s, workers[1], offsets.cordon)

		s.Expect(ctx, "the cluster converges", startDeadline, Assert(func(ctx context.Context, g gomega.Gomega) {
			for _, node := range workers {
				g.Expect(faults.Cordoned(ctx, s.Cluster, node)).To(gomega.BeFalse(), "%s is cordoned", node)
			}
			g.Expect(web.Whole(ctx)).To(gomega.Succeed())
		}))
		s.ExpectGo(ctx)
	},
}

type raceOffsets struct{ secondDrain, uncordon, cordon time.Duration }

// Each range is about as long as what it races with: a first eviction, a pod's replacement, a burst of scheduling.
func drawRace(random *rand.Rand) raceOffsets {
	upTo := func(milliseconds int) time.Duration {
		return time.Duration(random.IntN(milliseconds)) * time.Millisecond
	}
	return raceOffsets{secondDrain: upTo(500), uncordon: upTo(4000), cordon: upTo(300)}
}

func (o raceOffsets) String() string {
	return fmt.Sprintf("second drain after %s, uncordon after %s, cordon after %s", o.secondDrain, o.uncordon, o.cordon)
}

// With both workers cordoned a replacement has nowhere to go, so only the budget stands between the drains and an
// outage.
func twoDrains(ctx context.Context, s *stage, web *app, one, other string, offset time.Duration) {
	first, second := s.Drain(one), s.Drain(other)
	second.After = offset
	var both errgroup.Group
	both.Go(func() error { return s.Experiment.Inject(ctx, first) })
	both.Go(func() error { return s.Experiment.Inject(ctx, second) })
	s.Must(both.Wait())

	// A replacement may reach the second node before its cordon, and let the first drain through. One is held in any case.
	s.Expect(ctx, "two drains: the budget holds them at its floor", drainDeadline, func(ctx context.Context) error {
		pods, err := web.Pods(ctx)
		stranded := slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return unschedulable(&pod) != "" })
		if refused := len(first.Refusals()) + len(second.Refusals()); refused == 0 || !stranded {
			return errors.Join(fmt.Errorf("%d evictions are refused; a replacement is stranded: %t", refused, stranded), err)
		}
		return web.Ready(web.MinAvailable)(ctx)
	})
	s.ExpectFinding(ctx, "two drains: preflight names the cordon",
		wanted{Check: "node-cordoned", Mentions: []string{other}})

	s.Recover(ctx, "two drains: call one off and uncordon its node", s.Heal(second))
	s.Expect(ctx, "two drains: the other finishes", drainDeadline, first.Finished)
	s.Recover(ctx, "two drains: uncordon the drained node", s.Heal(first))
	s.Expect(ctx, "two drains: the workload is whole again", startDeadline, web.Whole)
}

// An operator who uncordons a node in mid-upgrade only lets pods in that must be evicted again.
func uncordonAgainstDrainer(ctx context.Context, s *stage, web *app, node string, offset time.Duration) {
	drainer := s.Drain(node)
	drainer.Persistent = true
	drainer.MayBeEmpty = true // Its work is the pod that lands in the gap.
	s.Inject(ctx, drainer)
	late := s.Create(ctx, workload{Name: "late", Replicas: 1, On: []string{node}})
	landed := watchLandings(ctx, s, late)
	s.Expect(ctx, "uncordon: a pod waits for the node", startDeadline, scheduled(late, 1))

	// The offset is the experiment here, so this wait is on the clock.
	select {
	case <-ctx.Done():
	case <-time.After(offset):
	}
	s.Must(faults.SetCordon(ctx, s.Cluster, node, false))
	// The drainer may close the gap before the scheduler has used it. Then the operator tries again, as operators do.
	s.Expect(ctx, "uncordon: a pod lands in the gap, and is seen", drainDeadline, func(ctx context.Context) error {
		if len(landed()) > 0 {
			return nil
		}
		return errors.Join(errors.New("none has landed"), faults.SetCordon(ctx, s.Cluster, node, false))
	})
	s.Expect(ctx, "uncordon: the drainer cordons again", noticeDeadline,
		Assert(func(ctx context.Context, g gomega.Gomega) {
			g.Expect(drainer.Cordons()).To(gomega.BeNumerically(">", 1), "the drainer's cordons")
			g.Expect(drainer.Cordon.Confirm(ctx, s.Cluster)).To(gomega.Succeed())
		}))
	s.Expect(ctx, "uncordon: left alone, the drain finishes", drainDeadline, drainer.Finished)
	sweep := drainAgain(ctx, s, "uncordon", node, late, 1, landed, drainer)
	s.Expect(ctx, "uncordon: the workload has left the node", drainDeadline, web.Off(node))

	s.Recover(ctx, "uncordon: stop the drainer, then uncordon", s.Heal(drainer, sweep))
	s.Expect(ctx, "uncordon: the waiting pod runs", startDeadline, late.Whole)
}

// A cordon doesn't recall the pods that the scheduler has decided on, so one may be bound after the drain has made its
// list.
func cordonAgainstScheduler(ctx context.Context, s *stage, node string, offset time.Duration) {
	const replicas = 5
	burst := s.Create(ctx, workload{Name: "burst", On: []string{node}})
	landed := watchLandings(ctx, s, burst)
	drain := &faults.Drain{Node: node, PodSelector: burst.Selector, After: offset, MayBeEmpty: true}
	s.Must(burst.Scale(ctx, replicas))
	s.Inject(ctx, drain)
	s.Expect(ctx, "scheduling: the drain finishes", drainDeadline, drain.Finished)
	sweep := drainAgain(ctx, s, "scheduling", node, burst, replicas, landed, drain)

	s.Recover(ctx, "scheduling: uncordon the node", s.Heal(drain, sweep))
	s.Expect(ctx, "scheduling: the waiting pods run", startDeadline, burst.Whole)
}

// drainAgain is the runbook's answer to the gap: let the scheduler settle, and drain once more.
// It then accounts for every pod that the watch saw land.
func drainAgain(
	ctx context.Context, s *stage, act, node string, a *app, replicas int, landed func() []string, first *faults.Drain,
) *faults.Drain {
	s.Expect(ctx, act+": the scheduler settles", noticeDeadline, scheduled(a, replicas))
	sweep := &faults.Drain{Node: node, PodSelector: first.PodSelector, MayBeEmpty: true}
	s.Recover(ctx, act+": drain again for pods that landed in the gap", func(ctx context.Context) error {
		return s.Experiment.Prepare(ctx, sweep)
	})
	s.Expect(ctx, act+": each pod that landed is seen and evicted", drainDeadline,
		Assert(func(ctx context.Context, g gomega.Gomega) {
			g.Expect(sweep.Finished(ctx)).To(gomega.Succeed())
			g.Expect(a.Off(node)(ctx)).To(gomega.Succeed())
			evicted := slices.DeleteFunc(append(first.Evicted(), sweep.Evicted()...), func(pod string) bool {
				return !a.Owns(pod)
			})
			g.Expect(sortedSet(evicted)).To(gomega.ConsistOf(landed()), "the evicted pods against those seen to land")
		}))
	s.Note("%s: %d landed, and the second drain found %d", act, len(landed()), len(sweep.Evicted()))
	return sweep
}

// scheduled is the condition that the scheduler has answered for each replica, with a node or a refusal.
func scheduled(a *app, replicas int) chaos.Condition {
	return func(ctx context.Context) error {
		pods, err := a.Pods(ctx)
		pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
			return pod.DeletionTimestamp != nil || pod.Spec.NodeName == "" && unschedulable(&pod) == ""
		})
		if err == nil && len(pods) != replicas {
			return fmt.Errorf("the scheduler has answered for %d of %d pods", len(pods), replicas)
		}
		return err
	}
}

// watchLandings returns a function that lists, in order, the namespace/name of each pod of the app that ever had a
// node.
func watchLandings(ctx context.Context, s *stage, a *app) func() []string {
	var mu sync.Mutex
	landed := map[string]bool{}
	s.Watch(ctx, chaos.Pods(a.Name+" landings are followed", s.Namespace, a.Selector, func(pods []*corev1.Pod) error {
		mu.Lock()
		defer mu.Unlock()
		for _, pod := range pods {
			if pod.Spec.NodeName != "" {
				landed[pod.Namespace+"/"+pod.Name] = true
			}
		}
		return nil
	}))
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Sorted(maps.Keys(landed))
	}
}
