package versions

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// gatesWorkloads tells whether a webhook is called for what every drain or upgrade writes.
func gatesWorkloads(s *snapshot.Snapshot, hook *admissionv1.ValidatingWebhook) bool {
	if !slices.ContainsFunc(hook.Rules, coversWorkloads) {
		return false
	}
	namespaces, objects := selector(hook.NamespaceSelector), selector(hook.ObjectSelector)
	if namespaces.Matches(labels.Set{}) && objects.Matches(labels.Set{}) {
		return true
	}
	// Here only those who opt in are covered, and there may be none.
	return slices.ContainsFunc(views.Pods.List(s), func(pod *corev1.Pod) bool {
		if !objects.Matches(labels.Set(pod.Labels)) {
			return false
		}
		namespace := views.Namespaces.Get(s, "", pod.Namespace)
		return namespace == nil || namespaces.Matches(labels.Set(namespace.Labels))
	})
}

func selector(s *metav1.LabelSelector) labels.Selector {
	if parsed, err := metav1.LabelSelectorAsSelector(s); s != nil && err == nil {
		return parsed
	}
	return labels.Everything()
}

func coversWorkloads(rule admissionv1.RuleWithOperations) bool {
	return slices.ContainsFunc(rule.APIGroups,
		func(group string) bool { return slices.Contains([]string{"", "*", "apps"}, group) }) &&
		slices.ContainsFunc(rule.Resources, func(resource string) bool {
			name, subresource, _ := strings.Cut(resource, "/")
			return slices.Contains([]string{"*", "pods", "nodes", "daemonsets", "deployments", "replicasets"}, name) &&
				slices.Contains([]string{"", "*", "binding", "eviction", "status"}, subresource)
		})
}
