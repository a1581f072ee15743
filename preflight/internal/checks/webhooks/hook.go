package webhooks

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// request is a kind of call that a roll depends on.
type request struct {
	admission.Call
	// unlabelled is set where the object that is sent carries none of the pod's labels.
	unlabelled bool
}

var (
	createPod = request{Call: admission.CreatePod}
	evictPod  = request{Call: admission.EvictPod, unlabelled: true}
	deletePod = request{Call: admission.DeletePod}
	bindPod   = request{unlabelled: true, Call: admission.Call{
		Operation: admissionv1.Create, Resource: "pods/binding", Scope: admissionv1.NamespacedScope,
	}}
	cordonNode = request{
		Call: admission.Call{Operation: admissionv1.Update, Resource: "nodes", Scope: admissionv1.ClusterScope},
	}
	renewLeader = request{Call: admission.Call{
		Operation: admissionv1.Update, Group: "coordination.k8s.io", Resource: "leases", Scope: admissionv1.NamespacedScope,
	}}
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
				all = append(all, hook{
					w, p, view.Ref(configuration), admission.Selector(w.NamespaceSelector), admission.Selector(w.ObjectSelector),
				})
			}
		}
	}
	return all
}

func (h hook) failsClosed() bool { return *h.FailurePolicy == admissionv1.Fail }

// covers tells whether one of the hook's rules names this kind of request.
func (h hook) covers(r request) bool { return slices.ContainsFunc(h.Rules, r.In) }

// intercepts tells whether the hook is called for this request about an object.
func (h hook) intercepts(r request, namespace string, objectLabels labels.Set) bool {
	if r.unlabelled {
		objectLabels = nil
	}
	return h.covers(r) && h.objects.Matches(objectLabels) && (namespace == "" || h.watches(namespace))
}

func (h hook) watches(name string) bool {
	selects, known := admission.SelectsNamespace(h.pass.Snapshot, h.namespaces, name)
	if !known {
		h.pass.Missing(views.Namespaces.View, "",
			"the labels of namespaces decide what webhook %s covers, and they are not all there", h.Name)
	}
	return selects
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

// reportAt is report for a finding that stops the roll at a node, if it is a blocker. The node may be nil.
func (h hook) reportAt(node *corev1.Node, f check.Finding) {
	if node != nil && f.Severity == report.Blocker && len(h.MatchConditions) == 0 {
		stalls.Mark(h.pass, node, f.Severity)
	}
	h.report(f)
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
