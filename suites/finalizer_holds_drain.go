package suites

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var finalizerHoldsDrain = Scenario{
	Name:        "finalizer-holds-drain",
	Description: "An evicted pod that a finalizer holds has ended, and still holds the drain. preflight names it.",
	Labels:      []string{"drain", "finalizer"},
	steps: []string{
		"put a finalizer on a pod, and drain its node",
		"see the kubelet end the pod, the drain wait for it, and preflight block",
		"remove the finalizer",
	},
	run: func(ctx context.Context, s *stage) {
		web := s.Deploy(ctx, workload{Name: "web", Replicas: 1})
		s.SteadyGo(ctx)
		pods, err := web.Pods(ctx)
		s.Must(err)
		held := pods[0]
		s.Must(s.setFinalizers(ctx, held.Name, `["shakedown.dev/held"]`))
		// Otherwise a story that ends early would leave a pod that no later drain gets past.
		defer func() { _ = s.setFinalizers(context.WithoutCancel(ctx), held.Name, "null") }()

		drain := s.Drain(held.Spec.NodeName)
		s.Inject(ctx, drain)
		s.Expect(ctx, "the pod has ended, and is still there", noticeDeadline, s.endedButHeld(held.Name))
		s.Hold(ctx, "the drain waits for it", 5*time.Second, func(ctx context.Context) error {
			if drain.Finished(ctx) == nil {
				return errors.New("the drain has finished")
			}
			return nil
		})
		// preflight gives a finalizer some minutes. The scenario moves the clock past that instead of waiting.
		s.ExpectFinding(ctx, "preflight blocks on the pod", wanted{
			Check: "pod-eviction", Severity: report.Blocker, Mentions: []string{held.Name},
			Options: preflight.Options{Now: time.Now().Add(time.Hour)},
		})

		s.Recover(ctx, "remove the finalizer", func(ctx context.Context) error {
			return s.setFinalizers(ctx, held.Name, "null")
		})
		s.Expect(ctx, "the drain finishes", noticeDeadline, drain.Finished)
		s.Recover(ctx, "uncordon the node", s.Heal(drain))
		s.Expect(ctx, "the node is back", noticeDeadline, s.InService(held.Spec.NodeName))
		s.ExpectGo(ctx)
	},
}

func (s *stage) setFinalizers(ctx context.Context, pod, list string) error {
	patch := []byte(`{"metadata":{"finalizers":` + list + `}}`)
	_, err := s.Cluster.Client.CoreV1().Pods(s.Namespace).Patch(ctx, pod, types.MergePatchType, patch,
		metav1.PatchOptions{})
	return err
}

func (s *stage) endedButHeld(name string) chaos.Condition {
	return func(ctx context.Context) error {
		var pod corev1.Pod
		if err := s.Resources.Get(ctx, name, s.Namespace, &pod); err != nil {
			return err
		}
		ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if pod.DeletionTimestamp == nil || !ended {
			return fmt.Errorf("it is %s, or has not been deleted", pod.Status.Phase)
		}
		return nil
	}
}
