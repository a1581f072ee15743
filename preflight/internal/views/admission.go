package views

import (
	"net/url"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Views of what the API server calls out to, and of the Services behind it.
var (
	MutatingWebhooks   = webhooks("MutatingWebhookConfiguration", "mutatingwebhookconfigurations")
	ValidatingWebhooks = webhooks("ValidatingWebhookConfiguration", "validatingwebhookconfigurations")

	APIServices = snapshot.Define[APIService](snapshot.View{
		Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService", Resource: "apiservices",
	}, nil)

	Services = snapshot.Define(snapshot.View{Version: "v1", Kind: "Service", Resource: "services", Namespaced: true},
		func(service *corev1.Service, _ snapshot.Trim) bool {
			service.Spec = corev1.ServiceSpec{
				Type:                     service.Spec.Type,
				Selector:                 service.Spec.Selector,
				PublishNotReadyAddresses: service.Spec.PublishNotReadyAddresses,
			}
			service.Status = corev1.ServiceStatus{}
			return true
		})
)

// WebhookConfiguration is a mutating or a validating one; what checks read is the same in both.
type WebhookConfiguration struct {
	metav1.ObjectMeta `json:"metadata"`
	Webhooks          []admissionv1.ValidatingWebhook `json:"webhooks"`
}

func webhooks(kind, resource string) snapshot.Of[WebhookConfiguration] {
	view := snapshot.View{Group: "admissionregistration.k8s.io", Version: "v1", Kind: kind, Resource: resource}
	return snapshot.Define(view, func(configuration *WebhookConfiguration, trim snapshot.Trim) bool {
		for i := range configuration.Webhooks {
			hook := &configuration.Webhooks[i]
			if hook.FailurePolicy == nil && trim.Version == "v1beta1" {
				hook.FailurePolicy = new(admissionv1.Ignore)
			} else if hook.FailurePolicy == nil {
				hook.FailurePolicy = new(admissionv1.Fail)
			}
			if hook.ClientConfig.URL != nil { // Its path can hold a token.
				address, err := url.Parse(*hook.ClientConfig.URL)
				hook.ClientConfig.URL = new("")
				if err == nil {
					hook.ClientConfig.URL = new("https://" + address.Host)
				}
			}
		}
		return true
	})
}

// APIService registers an API group; one with a Service is served by pods.
type APIService struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Service *struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"service,omitempty"`
		CABundle []byte `json:"caBundle,omitempty"`
	} `json:"spec"`
	Status struct {
		Conditions Conditions `json:"conditions"`
	} `json:"status"`
}
