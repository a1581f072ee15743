package views

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// ServedWebhook is a webhook that pods of the cluster answer.
type ServedWebhook struct {
	Name          string
	Configuration *report.Object
	FailsClosed   bool
	Address       *admissionv1.ServiceReference
	// Service is nil if there is none at that address.
	Service *corev1.Service
}

// ServedWebhooks returns the webhooks that call a Service.
func ServedWebhooks(s *snapshot.Snapshot) []ServedWebhook {
	var all []ServedWebhook
	for _, view := range []snapshot.Of[WebhookConfiguration]{MutatingWebhooks, ValidatingWebhooks} {
		for _, configuration := range view.List(s) {
			for _, hook := range configuration.Webhooks {
				address := hook.ClientConfig.Service
				if address == nil {
					continue
				}
				all = append(all, ServedWebhook{
					Name: hook.Name, Configuration: view.Ref(configuration), FailsClosed: *hook.FailurePolicy == admissionv1.Fail,
					Address: address, Service: Services.Get(s, address.Namespace, address.Name),
				})
			}
		}
	}
	return all
}

// Backends returns the live pods that a Service selects. There are none for a nil Service, or one without a selector.
func Backends(s *snapshot.Snapshot, service *corev1.Service) []*corev1.Pod {
	if service == nil || len(service.Spec.Selector) == 0 {
		return nil
	}
	var pods []*corev1.Pod
	behind := labels.SelectorFromValidatedSet(service.Spec.Selector)
	for _, pod := range Pods.In(s, service.Namespace) {
		if pod.DeletionTimestamp == nil && !PodFinished(pod) && behind.Matches(labels.Set(pod.Labels)) {
			pods = append(pods, pod)
		}
	}
	return pods
}
