package suites

import (
	"context"
	"time"

	"github.com/onsi/gomega"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var workerDeleted = Scenario{
	Name: "worker-deleted",
	Description: "A worker and its Node are deleted. Its pods come back elsewhere, " +
		"and a new node joins under the same name.",
	Labels: []string{"node"},
	steps: []string{
		"destroy a worker that runs half of a workload, and delete its Node",
		"see the pods come back on the other worker, which preflight says can't be drained now",
		"boot a machine under the same name and join it",
	},
	run: func(ctx context.Context, s *stage) {
		workers := s.Workers(ctx, 2)
		lost, other := workers[0], workers[1]
		web := s.Deploy(ctx, workload{Name: "web", Replicas: 2, MinAvailable: 1, Service: true, Spread: true})
		s.SteadyGo(ctx)
		before, err := s.node(ctx, lost)
		s.Must(err)
		// The dead pod stays behind the Service until the garbage collector finds it, up to a minute later.
		serving := web.Serving(other)
		s.Watch(ctx, serving,
			chaos.DownWithin("the workload is never out for long", serving.Name, 90*time.Second, 90*time.Second))

		destroy := &faults.Destroy{Node: lost}
		s.Inject(ctx, destroy)
		s.Expect(ctx, "its pods come back elsewhere", startDeadline, allOf(web.Off(lost), web.ReadyOff(lost)))
		s.ExpectFinding(ctx, "preflight says that the last worker can't be drained",
			wanted{Check: "drain-rehearsal", Severity: report.Blocker, Mentions: []string{s.Namespace + "/web", other}})

		s.Recover(ctx, "join a new machine under the same name", s.Heal(destroy))
		s.Expect(ctx, "a new node of that name is in service", startDeadline,
			Assert(func(ctx context.Context, g gomega.Gomega) {
				g.Expect(s.InService(lost)(ctx)).To(gomega.Succeed())
				after, err := s.node(ctx, lost)
				g.Expect(err).NotTo(gomega.HaveOccurred())
				g.Expect(after.UID).NotTo(gomega.Equal(before.UID), "it is the old Node")
			}))
		newcomer := s.Create(ctx, workload{Name: "newcomer", Replicas: 1, Service: true, On: []string{lost}})
		s.Expect(ctx, "the new node runs pods", startDeadline, newcomer.Ready(1))
		s.Watch(ctx, newcomer.Serving(other))
		s.ExpectGo(ctx)
	},
}
