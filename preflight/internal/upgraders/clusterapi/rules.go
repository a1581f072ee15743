package clusterapi

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// drainLabel lets a pod say how it is drained, which goes before any rule.
const drainLabel = prefix + "drain"

var drainRules = snapshot.Define[drainRule](snapshot.View{
	Group: "cluster.x-k8s.io", Version: "v1beta1", Kind: "MachineDrainRule", Resource: "machinedrainrules",
	Namespaced: true, Custom: true, Optional: true,
}, nil)

// drainRule says how some pods are drained from some Machines of its namespace. An empty list selects all.
type drainRule struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Drain struct {
			Behavior string `json:"behavior,omitempty"`
		} `json:"drain"`
		Machines []struct {
			Selector        *metav1.LabelSelector `json:"selector,omitempty"`
			ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`
		} `json:"machines,omitempty"`
		Pods []struct {
			Selector          *metav1.LabelSelector `json:"selector,omitempty"`
			NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
		} `json:"pods,omitempty"`
	} `json:"spec"`
}

// podRule is one of a rule's pod selectors, parsed.
type podRule struct {
	pods, namespaces labels.Selector
	exception        *upgrade.Exception
}

// selectorOf takes nil for everything, as Cluster API does.
func selectorOf(given *metav1.LabelSelector) labels.Selector {
	if given == nil {
		return labels.Everything()
	}
	selector, err := metav1.LabelSelectorAsSelector(given)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

func (r *drainRule) covers(s *snapshot.Snapshot, machine *views.CAPIMachine) bool {
	var ofCluster labels.Set
	if cluster := views.CAPIClusters.Get(s, machine.Namespace, machine.Spec.ClusterName); cluster != nil {
		ofCluster = cluster.Labels
	}
	for _, m := range r.Spec.Machines {
		if selectorOf(m.Selector).Matches(labels.Set(machine.Labels)) && selectorOf(m.ClusterSelector).Matches(ofCluster) {
			return true
		}
	}
	return len(r.Spec.Machines) == 0
}

// rulesFor returns the rules of a Machine, which may be nil, in the order of their names. The first that matches wins.
func rulesFor(s *snapshot.Snapshot, machine *views.CAPIMachine) []podRule {
	if machine == nil {
		return nil
	}
	var rules []podRule
	for _, rule := range drainRules.In(s, machine.Namespace) {
		if !rule.covers(s, machine) {
			continue
		}
		exception := exceptionOf(rule.Spec.Drain.Behavior, "MachineDrainRule "+words.Name(rule))
		if len(rule.Spec.Pods) == 0 {
			rules = append(rules, podRule{labels.Everything(), labels.Everything(), exception})
		}
		for _, p := range rule.Spec.Pods {
			rules = append(rules, podRule{selectorOf(p.Selector), selectorOf(p.NamespaceSelector), exception})
		}
	}
	return rules
}

// exceptionOf reads a behaviour in the spelling of a rule or of the label. It is nil for an ordinary drain.
func exceptionOf(behaviour, source string) *upgrade.Exception {
	switch strings.ToLower(strings.Replace(behaviour, "-", "", 1)) {
	case "skip":
		return upgrade.Left
	case "waitcompleted":
		return &upgrade.Exception{
			Reason: "wait-completed", Mark: "must complete before its node goes, by " + source,
			Remedy: report.Remedy{
				Text: "Keep that behaviour for pods that end by themselves, or give the Machines a drain timeout.",
			},
		}
	}
	return nil
}

func exceptionsFor(s *snapshot.Snapshot, machine *views.CAPIMachine) func(*corev1.Pod) *upgrade.Exception {
	rules := rulesFor(s, machine)
	return func(pod *corev1.Pod) *upgrade.Exception {
		if exception := exceptionOf(pod.Labels[drainLabel], "its label "+drainLabel); exception != nil || len(rules) == 0 {
			return exception
		}
		ofNamespace := labels.Set{corev1.LabelMetadataName: pod.Namespace}
		if namespace := views.Namespaces.Get(s, "", pod.Namespace); namespace != nil {
			ofNamespace = labels.Merge(ofNamespace, namespace.Labels)
		}
		for _, rule := range rules {
			if rule.pods.Matches(labels.Set(pod.Labels)) && rule.namespaces.Matches(ofNamespace) {
				return rule.exception
			}
		}
		return nil
	}
}
