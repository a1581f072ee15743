package admission

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// The annotations that confine a namespace's pods to some nodes. OpenShift always enforces its own. The other one
// needs the PodNodeSelector plugin, which is off by default.
const (
	projectSelector = "openshift.io/node-selector"
	pluginSelector  = "scheduler.alpha.kubernetes.io/node-selector"
)

// setNodeSelector applies the namespace's node selector where that is known to be enforced. Otherwise it returns the
// spec that enforcing it would give.
func (n *creation) setNodeSelector() (*corev1.PodSpec, *Refusal) {
	namespace := views.Namespaces.Get(n.snapshot, "", n.Namespace)
	if namespace == nil {
		return nil, nil
	}
	text, enforced := namespace.Annotations[projectSelector]
	if !enforced {
		text = namespace.Annotations[pluginSelector]
	}
	selector, err := labels.ConvertSelectorToLabelsMap(text)
	if err != nil || len(selector) == 0 {
		return nil, nil
	}
	enforced = enforced || n.wasGiven(selector)

	if label := n.contradicted(selector); label != "" {
		refusal := &Refusal{Kind: SelectorConflict, Object: *views.Namespaces.Ref(namespace), Detail: label}
		if !enforced {
			refusal.Doubt = PluginUnseen
		}
		return nil, refusal
	}
	merged := labels.Merge(n.spec.NodeSelector, selector)
	if enforced || maps.Equal(merged, n.spec.NodeSelector) {
		n.spec.NodeSelector = merged
		return nil, nil
	}
	confined := *n.spec
	confined.NodeSelector = merged
	return &confined, nil
}

// wasGiven tells whether the plugin gave the model a node selector: one of these labels, with today's value or an
// earlier one, or a label that nothing else can have added.
func (n *creation) wasGiven(selector labels.Set) bool {
	if n.Model == nil || n.Template == nil {
		return false
	}
	onlySource := n.mutator == nil && n.spec.RuntimeClassName == nil && n.listed(views.MutatingWebhooks.View, "")
	for label := range n.Model.Spec.NodeSelector {
		_, asked := n.Template.Spec.NodeSelector[label]
		if !asked && (onlySource || selector.Has(label)) {
			return true
		}
	}
	return false
}

// contradicted returns a label for which the template asks for another value, or "".
func (n *creation) contradicted(selector map[string]string) string {
	if n.Template == nil {
		return ""
	}
	for _, label := range slices.Sorted(maps.Keys(selector)) {
		if value, asked := n.Template.Spec.NodeSelector[label]; asked && value != selector[label] {
			return label
		}
	}
	return ""
}
