package suites

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
)

var quorumLost = Scenario{
	Name:        "quorum-lost",
	Description: "Two of three managers hang. Writes stop, the workload still serves, and no acknowledged write is lost.",
	Labels:      []string{"control-plane", "etcd", "gate"},
	steps: []string{
		"pause two managers under a stream of writes",
		"see writes stop, the workload serve, and the gate stay shut",
		"let the managers run again, and read back every acknowledged write",
	},
	run: func(ctx context.Context, s *stage) {
		managers, workers := s.Managers(ctx, 3), s.Workers(ctx, 2)
		web := s.Deploy(ctx, workload{Name: "web", Replicas: 2, MinAvailable: 1, Service: true, Spread: true})
		s.SteadyGo(ctx)
		writes := &chaos.Writes{Namespace: s.Namespace}
		s.Watch(ctx, writes.Probe(), chaos.GoesDown("writes stop", chaos.WritesProbe))
		serving := web.Serving(workers...)
		s.Watch(ctx, serving, chaos.NeverDown("the workload serves throughout", serving.Name))

		pause := &faults.Pause{Nodes: managers[:2]}
		s.Inject(ctx, pause)
		s.Hold(ctx, "no write is acknowledged without a quorum", 6*time.Second, s.NoWrites)
		s.Expect(ctx, "the gate starts nothing on a cluster that it can't read", noticeDeadline,
			func(ctx context.Context) error {
				// Without a quorum there is no report to ask for, so only the status and the command's trace count.
				p, _ := s.Gate(ctx, []string{"--timeout=8s"}, "true")
				if p.started || p.status == 0 || ctx.Err() != nil {
					return fmt.Errorf("the gate exited %d; see %s", p.status, p.log)
				}
				return nil
			})

		s.Recover(ctx, "let the managers run again", s.Heal(pause))
		s.Expect(ctx, "writes resume", noticeDeadline, s.write)
		s.Expect(ctx, "no acknowledged write is lost", noticeDeadline, writes.NoneLost)
		s.Expect(ctx, "three voters are back", noticeDeadline, s.Voters(managers...))
		// The leaders have lost their leases, so this also waits for new ones.
		s.Must(web.Scale(ctx, 3))
		s.Expect(ctx, "controllers and the scheduler work again", startDeadline, web.Ready(3))
		s.ExpectGo(ctx)
	},
}

// write is the condition that the API server acknowledges one write promptly.
func (s *stage) write(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	_, err := s.Cluster.Client.CoreV1().ConfigMaps(s.Namespace).Create(ctx,
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "write-"}}, metav1.CreateOptions{})
	return err
}
