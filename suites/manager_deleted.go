package suites

import (
	"context"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
)

const writesResumeDeadline = 30 * time.Second

var managerDeleted = Scenario{
	Name: "manager-deleted",
	Description: "One of three managers is destroyed. Writes resume, the gate stays shut, " +
		"and a promoted worker restores three voters.",
	Labels: []string{"control-plane", "etcd", "gate"},
	usesUp: true,
	steps: []string{
		"destroy a manager and delete its Node",
		"see writes resume, its etcd member stay behind, and the gate refuse an upgrade",
		"remove the dead member, and promote a worker",
	},
	run: func(ctx context.Context, s *stage) {
		managers, workers := s.Managers(ctx, 3), s.Workers(ctx, 2)
		lost, survivors, candidate, other := managers[0], managers[1:], workers[0], workers[1]
		web := s.Deploy(ctx, workload{Name: "web", Replicas: 2, Service: true, On: []string{other}})
		s.Steady(ctx, "etcd has three voters", noticeDeadline, s.Voters(managers...))
		s.SteadyGo(ctx)
		writes := &chaos.Writes{Namespace: s.Namespace}
		s.Watch(ctx, writes.Probe(),
			chaos.DownWithin("writes resume within 30 s", chaos.WritesProbe, writesResumeDeadline, 2*writesResumeDeadline))
		serving := web.Serving(other, survivors[0], survivors[1])
		s.Watch(ctx, serving, chaos.NeverDown("the workload serves throughout", serving.Name))

		destroy := &faults.Destroy{Node: lost}
		s.Inject(ctx, destroy)
		// Two Nodes are left, and nothing in the API shows that etcd still counts on a third.
		s.Expect(ctx, "the dead manager is still a member of etcd", noticeDeadline, s.Voters(managers...))
		s.Expect(ctx, "the gate refuses to start an upgrade", noticeDeadline, s.GateRefuses("etcd-quorum", nil, "true"))

		s.Recover(ctx, "remove the dead member", func(ctx context.Context) error {
			return destroy.RemoveMember(ctx, s.Cluster)
		})
		s.Expect(ctx, "etcd has two members", noticeDeadline, s.Voters(survivors...))
		s.Recover(ctx, "promote a worker", func(ctx context.Context) error { return s.Kind.Promote(ctx, candidate) })
		s.Expect(ctx, "three voters are restored", startDeadline,
			allOf(s.Voters(survivors[0], survivors[1], candidate), s.InService(candidate)))
		s.Expect(ctx, "no acknowledged write is lost", noticeDeadline, writes.NoneLost)
		s.ExpectGo(ctx)
	},
}
