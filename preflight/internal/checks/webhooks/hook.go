package webhooks

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// request is a kind of call that a roll depends on.
type request struct {
	operation       admissionv1.OperationType
	group, resource string
	scope           admissionv1.ScopeType
	// unlabelled is set where the object that is sent carries none of the pod's labels.
	unlabelled bool
}

var (
	createPod   = request{operation: admissionv1.Create, resource: "pods", scope: admissionv1.NamespacedScope}
	bindPod     = request{operation: admissionv1.Create, resource: "pods/binding", scope: admissionv1.NamespacedScope, unlabelled: true}
	evictPod    = request{operation: admissionv1.Create, resource: "pods/eviction", scope: admissionv1.NamespacedScope, unlabelled: true}
	cordonNode  = request{operation: admissionv1.Update, resource: "nodes", scope: admissionv1.ClusterScope}
	renewLeader = request{operation: admissionv1.Update, group: "coordination.k8s.io", resource: "leases", scope: admissionv1.NamespacedScope}
)

// hook is one webhook, with the configuration that holds it.
type hook struct {
	*admissionv1.ValidatingWebhook
	pass                *check.Pass
	object              *report.Object
	namespaces, objects labels.Selector
}

func hooks(p *check.Pass) []hook {
	var all []hook
	for _, view := range []snapshot.Of[views.WebhookConfiguration]{views.MutatingWebhooks, views.ValidatingWebhooks} {
		for _, configuration := range view.List(p.Snapshot) {
			for i := range configuration.Webhooks {
				w := &configuration.Webhooks[i]
				all = append(all, hook{w, p, view.Ref(configuration), selector(w.NamespaceSelector), selector(w.ObjectSelector)})
			}
		}
	}
	return all
}

// selector matches everything when absent, as in the API server, and also when it doesn't parse, to miss nothing.
func selector(s *metav1.LabelSelector) labels.Selector {
	if parsed, err := metav1.LabelSelectorAsSelector(s); s != nil && err == nil {
		return parsed
	}
	return labels.Everything()
}

func (h hook) failsClosed() bool { return *h.FailurePolicy == admissionv1.Fail }

// covers tells whether one of the hook's rules names this kind of request.
func (h hook) covers(r request) bool {
	resource, subresource, _ := strings.Cut(r.resource, "/")
	names := func(pattern string) bool {
		first, second, _ := strings.Cut(pattern, "/")
		return (first == "*" || first == resource) && (second == "*" || second == subresource)
	}
	return slices.ContainsFunc(h.Rules, func(rule admissionv1.RuleWithOperations) bool {
		return listed(rule.Operations, r.operation) && listed(rule.APIGroups, r.group) && slices.ContainsFunc(rule.Resources, names) &&
			(rule.Scope == nil || listed([]admissionv1.ScopeType{*rule.Scope}, r.scope))
	})
}

func listed[T ~string](list []T, want T) bool {
	return slices.Contains(list, want) || slices.Contains(list, "*")
}

// intercepts tells whether the hook is called for this request about an object.
func (h hook) intercepts(r request, namespace string, objectLabels labels.Set) bool {
	if r.unlabelled {
		objectLabels = nil
	}
	return h.covers(r) && h.objects.Matches(objectLabels) && (namespace == "" || h.watches(namespace))
}

func (h hook) watches(name string) bool {
	own := labels.Set{corev1.LabelMetadataName: name}
	if namespace := views.Namespaces.Get(h.pass.Snapshot, "", name); namespace != nil {
		return h.namespaces.Matches(labels.Merge(namespace.Labels, own))
	}
	requirements, _ := h.namespaces.Requirements()
	if slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() != corev1.LabelMetadataName }) {
		h.pass.Missing(views.Namespaces.View, "", "the labels of namespaces decide what webhook %s covers, and they are not all there", h.Name)
		return false
	}
	return h.namespaces.Matches(own)
}

// stopsReplacing names the request by which the hook, while down, keeps a pod's replacement from starting, or "".
func (h hook) stopsReplacing(pod *corev1.Pod) string {
	switch {
	case h.intercepts(createPod, pod.Namespace, pod.Labels):
		return "creation"
	case h.intercepts(bindPod, pod.Namespace, pod.Labels):
		return "scheduling"
	}
	return ""
}

func (h hook) report(f check.Finding) {
	f.Object, f.Subject = h.object, h.Name
	f.Evidence = append([]string{fmt.Sprintf("webhook %s has failurePolicy %s", h.Name, *h.FailurePolicy)}, f.Evidence...)
	if len(h.MatchConditions) > 0 {
		f.Evidence = append(f.Evidence, "its matchConditions, which were not evaluated, may exempt these requests")
		if f.Severity == report.Blocker {
			f.Severity = report.Warning
		}
	}
	h.pass.Report(f)
}
