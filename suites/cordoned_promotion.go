package suites

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var cordonedPromotion = Scenario{
	Name: "cordoned-promotion",
	Description: "With a promotion stuck and two of four nodes cordoned, " +
		"a third replica is Pending until both are put right.",
	Labels: []string{"control-plane", "cordon"},
	shape:  shape{managers: 2, workers: 2},
	usesUp: true,
	steps: []string{
		"cordon the worker that was to be promoted, and a manager",
		"run three replicas that keep apart and tolerate the managers' taint",
		"see the third Pending, and what preflight says of it",
		"promote the worker, and uncordon the manager",
	},
	run: func(ctx context.Context, s *stage) {
		// Two managers are the incident's start, so preflight's go is no part of the steady state here.
		candidate, manager := s.Workers(ctx, 1)[0], s.Managers(ctx, 1)[0]
		cordons := &faults.Cordon{Nodes: []string{candidate, manager}}
		s.Inject(ctx, cordons)
		system := s.Create(ctx, workload{Name: "system", Replicas: 3, OnePerNode: true, OnManagers: true})

		s.Expect(ctx, "two replicas run and the third is Pending", startDeadline, thirdIsPending(system))
		s.Hold(ctx, "the third stays Pending", 3*time.Second, thirdIsPending(system))
		s.ExpectFinding(ctx, "preflight says why the third is Pending", wanted{
			Check:    "workload-downtime",
			Mentions: []string{s.Namespace + "/system", "Pending", "anti-affinity", "cordoned", candidate, manager},
		})
		s.ExpectFinding(ctx, "preflight blocks an upgrade on two managers",
			wanted{Check: "etcd-quorum", Severity: report.Blocker})

		s.Recover(ctx, "finish the promotion", func(ctx context.Context) error { return s.Kind.Promote(ctx, candidate) })
		s.Recover(ctx, "uncordon the nodes", s.Heal(cordons))
		s.Expect(ctx, "the third replica runs", startDeadline, system.Ready(3))
		s.Expect(ctx, "three managers are in service", startDeadline, Assert(func(ctx context.Context, g gomega.Gomega) {
			g.Expect(s.Cluster.Managers(ctx)).To(gomega.HaveLen(3))
		}))
		s.ExpectGo(ctx)
	},
}

// thirdIsPending takes the scheduler's word that both the cordons and the anti-affinity are in the way.
func thirdIsPending(a *app) chaos.Condition {
	return func(ctx context.Context) error {
		pods, err := a.Pods(ctx)
		if err == nil && !slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
			reason := unschedulable(&pod)
			return strings.Contains(reason, "were unschedulable") && strings.Contains(reason, "anti-affinity")
		}) {
			err = errors.New("no pod is Pending for cordons and anti-affinity")
		}
		return errors.Join(err, a.Ready(2)(ctx))
	}
}
