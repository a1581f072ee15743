package admission

import (
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Call is a kind of request to the API server.
type Call struct {
	Operation admissionv1.OperationType
	Group     string
	// Resource may name a subresource, as "pods/eviction" does.
	Resource string
	Scope    admissionv1.ScopeType
}

// The calls by which a pod comes and goes.
var (
	CreatePod = Call{Operation: admissionv1.Create, Resource: "pods", Scope: admissionv1.NamespacedScope}
	EvictPod  = Call{Operation: admissionv1.Create, Resource: "pods/eviction", Scope: admissionv1.NamespacedScope}
	DeletePod = Call{Operation: admissionv1.Delete, Resource: "pods", Scope: admissionv1.NamespacedScope}
)

// In tells whether a webhook's or a policy's rule names the call.
func (c Call) In(rule admissionv1.RuleWithOperations) bool {
	resource, subresource, _ := strings.Cut(c.Resource, "/")
	names := func(pattern string) bool {
		first, second, _ := strings.Cut(pattern, "/")
		return (first == "*" || first == resource) && (second == "*" || second == subresource)
	}
	return includes(rule.Operations, c.Operation) && includes(rule.APIGroups, c.Group) &&
		servedAs(c.Group, rule.APIVersions) && slices.ContainsFunc(rule.Resources, names) &&
		(rule.Scope == nil || includes([]admissionv1.ScopeType{*rule.Scope}, c.Scope))
}

func (c Call) namedBy(match *admissionv1.MatchResources) bool {
	return slices.ContainsFunc(match.ResourceRules, func(rule admissionv1.NamedRuleWithOperations) bool {
		return c.In(rule.RuleWithOperations)
	})
}

// servedAs tells whether a rule's versions catch a call. The core group has only v1; in another, the API server
// converts the request to whichever version the rule names.
func servedAs(group string, versions []string) bool {
	return group != "" || len(versions) == 0 || includes(versions, "v1")
}

func includes[T ~string](list []T, want T) bool {
	return slices.Contains(list, want) || slices.Contains(list, "*")
}

// Selector matches everything when absent, as in the API server, and also when it doesn't parse, to miss nothing.
func Selector(s *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(s)
	if s == nil || err != nil {
		return labels.Everything()
	}
	return parsed
}

// SelectsNamespace is not known if the namespace is not in the snapshot and the selector asks for more than its name.
func SelectsNamespace(s *snapshot.Snapshot, selector labels.Selector, name string) (selects, known bool) {
	if selector.Empty() {
		return true, true
	}
	own := labels.Set{corev1.LabelMetadataName: name}
	if namespace := views.Namespaces.Get(s, "", name); namespace != nil {
		return selector.Matches(labels.Merge(namespace.Labels, own)), true
	}
	requirements, _ := selector.Requirements()
	if slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() != corev1.LabelMetadataName }) {
		return false, false
	}
	return selector.Matches(own), true
}

// mutator is a mutating webhook or policy that is called for new pods.
type mutator struct {
	title               string
	created             time.Time
	namespaces, objects labels.Selector
}

// readMutators returns the newest first.
func readMutators(s *snapshot.Snapshot) []mutator {
	var mutators []mutator
	for _, configuration := range views.MutatingWebhooks.List(s) {
		for i := range configuration.Webhooks {
			if hook := &configuration.Webhooks[i]; slices.ContainsFunc(hook.Rules, CreatePod.In) {
				mutators = append(mutators, mutator{
					title: "the webhook " + hook.Name, created: configuration.CreationTimestamp.Time,
					namespaces: Selector(hook.NamespaceSelector), objects: Selector(hook.ObjectSelector),
				})
			}
		}
	}
	for _, policy := range views.MutatingPolicies.List(s) {
		if match := &policy.Spec.MatchConstraints; CreatePod.namedBy(match) {
			mutators = append(mutators, mutator{
				title: views.MutatingPolicies.Ref(policy).String(), created: policy.CreationTimestamp.Time,
				namespaces: Selector(match.NamespaceSelector), objects: Selector(match.ObjectSelector),
			})
		}
	}
	slices.SortStableFunc(mutators, func(a, b mutator) int { return b.created.Compare(a.created) })
	return mutators
}

// newestMutator returns one that may change such a pod, or nil.
func (c *Chain) newestMutator(namespace string, podLabels labels.Set) *mutator {
	for i := range c.mutators {
		m := &c.mutators[i]
		selects, known := SelectsNamespace(c.snapshot, m.namespaces, namespace)
		if (selects || !known) && m.objects.Matches(podLabels) {
			return m
		}
	}
	return nil
}
