package suites

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

const webhookPort = 8443

var webhookDeadlock = Scenario{
	Name:        "webhook-deadlock",
	Description: "The only backend of a fail-closed webhook is drained, and the webhook then refuses its own replacement.",
	Labels:      []string{"drain", "webhook"},
	steps: []string{
		"run one backend, and a fail-closed webhook over the pods of its own namespace",
		"see preflight predict the deadlock",
		"drain the backend's node, and see its replacement refused even after the uncordon",
		"apply the printed remedy",
	},
	run: func(ctx context.Context, s *stage) {
		s.SteadyGo(ctx)
		backend, authority := deployWebhookBackend(ctx, s)
		s.Prepare(ctx, &faults.Create{Object: failClosedWebhook(s.Namespace, backend.Name, authority)})
		admits := func(ctx context.Context, _ *chaos.Cluster) error { return admitsPods(ctx, s) }
		s.Watch(ctx, chaos.Poll("pods are admitted", 10*time.Second, admits),
			chaos.GoesDown("pods are refused without the backend", "pods are admitted"))
		predicted := wanted{Check: "webhook-deadlock", Severity: report.Blocker, Mentions: []string{s.Namespace}}
		finding, _ := s.ExpectFinding(ctx, "preflight predicts the deadlock", predicted)

		drain := s.Drain(backend.Nodes(ctx)[0])
		s.Inject(ctx, drain)
		s.Expect(ctx, "the drain finishes as if all were well", drainDeadline, drain.Finished)
		s.Must(s.Experiment.Heal(ctx, drain))
		s.Expect(ctx, "the webhook refuses its own backend", noticeDeadline, refusedByWebhook(backend))
		s.Hold(ctx, "the uncordon doesn't end the deadlock", 3*time.Second, refusedByWebhook(backend))
		s.ExpectFinding(ctx, "preflight names the deadlock while it stands", predicted)

		s.Recover(ctx, "apply the printed remedy", s.Remedy(finding))
		s.Expect(ctx, "the backend comes back", drainDeadline, backend.Whole)
		s.Expect(ctx, "pods are admitted again", noticeDeadline, func(ctx context.Context) error {
			return admitsPods(ctx, s)
		})
		s.ExpectGo(ctx)
	},
}

// The backend is a StatefulSet, whose replacement is made only when the old pod is gone. A Deployment's is made
// at once, and the dying backend sometimes lives just long enough to admit it.
func deployWebhookBackend(ctx context.Context, s *stage) (backend *app, authority []byte) {
	const name = "gatekeeper"
	chain, key, err := cert.GenerateSelfSignedCertKey(name+"."+s.Namespace+".svc", nil, nil)
	s.Must(err)
	s.Must(s.Resources.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name},
		Data:       map[string][]byte{"TLS_CERT": chain, "TLS_KEY": key},
	}))
	return s.Deploy(ctx, workload{Name: name, Replicas: 1, Stateful: true, Service: true, Port: webhookPort, Prefer: s.Workers(ctx, 1)[0],
		Edit: func(pod *corev1.PodSpec) {
			pod.Containers[0].Args = []string{"webhook"}
			pod.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{
				LocalObjectReference: corev1.LocalObjectReference{Name: name},
			}}}
		},
	}), chain
}

func failClosedWebhook(namespace, service string, authority []byte) *admissionv1.ValidatingWebhookConfiguration {
	return &admissionv1.ValidatingWebhookConfiguration{
		TypeMeta:   metav1.TypeMeta{APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingWebhookConfiguration"},
		ObjectMeta: metav1.ObjectMeta{Name: namespace},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "pods.shakedown.dev",
			ClientConfig: admissionv1.WebhookClientConfig{
				CABundle: authority,
				Service:  &admissionv1.ServiceReference{Namespace: namespace, Name: service, Port: new(int32(webhookPort))},
			},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
			NamespaceSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
			FailurePolicy:           new(admissionv1.Fail),
			SideEffects:             new(admissionv1.SideEffectClassNone),
			TimeoutSeconds:          new(int32(3)),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}
}

func admitsPods(ctx context.Context, s *stage) error {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "dry-run"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{s.container(workload{})}},
	}
	_, err := s.Cluster.Client.CoreV1().Pods(s.Namespace).Create(ctx, pod,
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

// refusedByWebhook is the condition that the backend has no pod, and that its controller blames the webhook.
func refusedByWebhook(backend *app) chaos.Condition {
	return func(ctx context.Context) error {
		if pods, err := backend.Pods(ctx); err != nil || len(pods) > 0 {
			return errors.Join(fmt.Errorf("the backend has %d pods", len(pods)), err)
		}
		s := backend.stage
		events, err := s.Cluster.Client.CoreV1().Events(s.Namespace).List(ctx,
			metav1.ListOptions{FieldSelector: "reason=FailedCreate"})
		if err == nil && !slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, "failed calling webhook") }) {
			return errors.New("no event says that the webhook refused a pod")
		}
		return err
	}
}
