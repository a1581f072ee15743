package suites

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/onsi/ginkgo/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/e2e-framework/klient/decoder"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/chaos/mesh"
	"github.com/shakedown-k8s/shakedown/kind"
	"github.com/shakedown-k8s/shakedown/kind/tools"
)

// readinessGate keeps a pod unready until the story admits it, so that no step depends on a race.
const readinessGate = "shakedown.dev/admitted"

var podKillDuringDrain = Scenario{
	Name:        "pod-kill-during-drain",
	Description: "Chaos Mesh kills a replica in the middle of a drain. The drain waits for the budget, then finishes.",
	Labels:      []string{"chaos-mesh", "drain", "budget", "existing-cluster"},
	anywhere:    true,
	rights: slices.Concat(workloadRights, mesh.Rights("PodChaos", ""),
		[]chaos.Right{chaos.Needs("", "pods/status", "patch")}),
	prepare: fetchChaosMesh,
	steps: []string{
		"run four replicas on two workers, under a budget of three",
		"drain one worker until it has evicted the first of its two replicas",
		"have Chaos Mesh kill a replica on the other",
		"let one replacement become Ready, which would have been enough, and then the rest",
	},
	run: func(ctx context.Context, s *stage) {
		s.NeedChaosMesh(ctx)
		workers := s.Workers(ctx, 2)
		web := s.Create(ctx, workload{Name: "web", Replicas: 4, MinAvailable: 3, On: workers, Spread: true, Edit: func(pod *corev1.PodSpec) {
			pod.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: readinessGate}}
		}})
		s.Steady(ctx, "web is ready", startDeadline, allOf(web.Admit(4), web.Ready(4)))
		s.SteadyGo(ctx)

		drain := &faults.Drain{Node: workers[0], PodSelector: s.OwnPods()}
		waits := allOf(refusedOnly(drain, web), func(context.Context) error {
			if evicted := drain.Evicted(); len(evicted) != 1 {
				return fmt.Errorf("the drain has evicted %q", evicted)
			}
			return nil
		})
		s.Inject(ctx, drain)
		s.Expect(ctx, "the drain evicts one replica, and waits for its replacement", drainDeadline,
			allOf(waits, web.Ready(3)))

		s.Inject(ctx, mesh.PodKill(mesh.Pods{
			Namespace: s.Namespace, Selector: web.Selector, Node: workers[1], Expendable: true,
		}))
		s.Expect(ctx, "the kill takes the workload below its budget", noticeDeadline, web.Ready(2))
		s.Expect(ctx, "one replacement becomes Ready", startDeadline, allOf(web.Admit(3), web.Ready(3)))
		s.Hold(ctx, "the drain still waits for the budget", 5*time.Second, waits)

		s.Recover(ctx, "let the other replacement become Ready", func(ctx context.Context) error { return web.Admit(4)(ctx) })
		s.Expect(ctx, "the drain finishes", drainDeadline, drain.Finished)
		s.Recover(ctx, "uncordon the node", s.Heal(drain))
		s.Expect(ctx, "the workload is whole again", startDeadline, allOf(web.Admit(4), web.Whole))
		s.ExpectGo(ctx)
	},
}

// Admit opens the readiness gate of the app's pods until n have it open. It fails if there are too few.
func (a *app) Admit(n int) chaos.Condition {
	patch := fmt.Appendf(nil, `{"status": {"conditions": [{"type": %q, "status": "True"}]}}`, readinessGate)
	return func(ctx context.Context) error {
		pods, err := a.Pods(ctx)
		pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
		if err != nil || len(pods) < n {
			return errors.Join(err, fmt.Errorf("%s has %d pods, not %d", a.Name, len(pods), n))
		}
		all := len(pods)
		shut := slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
			return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == readinessGate
			})
		})
		for _, pod := range shut[:max(n-(all-len(shut)), 0)] {
			_, patchErr := a.stage.Cluster.Client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name,
				types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
			err = errors.Join(err, patchErr)
		}
		return err
	}
}

// NeedChaosMesh starts the real controller beside a kind cluster. An existing cluster has its own, or is skipped.
func (s *stage) NeedChaosMesh(ctx context.Context) {
	ginkgo.GinkgoHelper()
	if s.Kind == nil {
		s.Must(mesh.Require(ctx, s.Cluster))
		return
	}
	dir, err := tools.ChaosMeshCRDs(ctx)
	s.Must(err)
	crds, err := decoder.DecodeAllFiles(ctx, os.DirFS(dir), "*.yaml")
	s.Must(err)
	for _, crd := range crds {
		s.Prepare(ctx, &faults.Create{Object: crd})
	}
	s.Steady(ctx, "the cluster serves Chaos Mesh's kinds", noticeDeadline, func(context.Context) error {
		served, err := s.Cluster.Client.Discovery().ServerResourcesForGroupVersion("chaos-mesh.org/v1alpha1")
		if err != nil {
			return err
		}
		if kinds := slices.DeleteFunc(served.APIResources, func(r metav1.APIResource) bool { return r.SingularName == "" }); len(kinds) < len(crds) {
			return fmt.Errorf("it serves %d of %d", len(kinds), len(crds))
		}
		return nil
	})
	controller, err := mesh.StartController(ctx, s.Kind.Kubeconfig(), kind.WorkloadImage)
	s.Must(err)
	s.afterHeal = append(s.afterHeal, controller.Stop)
}

func fetchChaosMesh(ctx context.Context) error {
	_, controllerErr := tools.Path(ctx, "chaos-controller-manager")
	_, err := tools.ChaosMeshCRDs(ctx)
	return errors.Join(controllerErr, err)
}
