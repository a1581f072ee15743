package admission

import (
	"cmp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

const defaultAccount = "default"

func isDefaultAccount(account *corev1.ServiceAccount) bool { return account.Name == defaultAccount }

func (n *creation) setServiceAccount() *Refusal {
	if !n.detailed {
		return nil
	}
	name := cmp.Or(n.spec.ServiceAccountName, defaultAccount)
	n.spec.ServiceAccountName = name
	// Every namespace has a default account, so a list without it is not the whole list.
	whole := n.listed(views.ServiceAccounts.View, n.Namespace) &&
		views.ServiceAccounts.Get(n.snapshot, n.Namespace, defaultAccount) != nil
	if whole && views.ServiceAccounts.Get(n.snapshot, n.Namespace, name) == nil {
		return &Refusal{Kind: Missing, Object: named(views.ServiceAccounts.View, n.Namespace, name)}
	}
	return nil
}

func (n *creation) setPriority() *Refusal {
	spec := n.spec
	classes := views.PriorityClasses.List(n.snapshot)
	// The system's classes are always there, so an empty list was not collected.
	if !n.listed(views.PriorityClasses.View, "") || len(classes) == 0 {
		n.copyPriority()
		return nil
	}

	// A class that the template doesn't name was the default of its day, unless a webhook set it.
	if n.Template != nil &&
		(n.mutator == nil || views.PriorityClasses.Get(n.snapshot, "", spec.PriorityClassName) == nil) {
		spec.PriorityClassName = n.Template.Spec.PriorityClassName
	}
	class := views.PriorityClasses.Get(n.snapshot, "", spec.PriorityClassName)
	if spec.PriorityClassName == "" {
		class = globalDefault(classes)
	}

	switch {
	case class != nil:
		spec.PriorityClassName = class.Name
		spec.Priority = &class.Value
		spec.PreemptionPolicy = cmp.Or(class.PreemptionPolicy, spec.PreemptionPolicy)
	case spec.PriorityClassName == "":
		if n.Model != nil && n.Model.Spec.PriorityClassName != "" {
			spec.Priority = new(int32(0))
			spec.PreemptionPolicy = new(corev1.PreemptLowerPriority)
		}
	case strings.HasPrefix(spec.PriorityClassName, "system-"):
		n.copyPriority()
	default:
		return &Refusal{Kind: Missing, Object: named(views.PriorityClasses.View, "", spec.PriorityClassName)}
	}
	return n.checkFixedPriority(class)
}

// checkFixedPriority finds a template that sets a number which its class, or the lack of one, no longer gives.
func (n *creation) checkFixedPriority(class *schedulingv1.PriorityClass) *Refusal {
	if n.Template == nil || n.Template.Spec.Priority == nil || class == nil && n.spec.PriorityClassName != "" {
		return nil
	}
	class = cmp.Or(class, &schedulingv1.PriorityClass{})
	fixed := *n.Template.Spec.Priority
	if fixed == class.Value {
		return nil
	}
	return &Refusal{Kind: FixedPriority, Object: *views.PriorityClasses.Ref(class), Detail: strconv.Itoa(int(fixed))}
}

// globalDefault returns the default class, or nil. Of several, the API server takes the lowest.
func globalDefault(classes []*schedulingv1.PriorityClass) *schedulingv1.PriorityClass {
	var lowest *schedulingv1.PriorityClass
	for _, class := range classes {
		if class.GlobalDefault && (lowest == nil || class.Value < lowest.Value) {
			lowest = class
		}
	}
	return lowest
}

// copyPriority does without the class.
func (n *creation) copyPriority() {
	spec := n.spec
	like := cmp.Or(n.Model, n.Earlier)
	if like != nil && (spec.PriorityClassName == "" || spec.PriorityClassName == like.Spec.PriorityClassName) {
		spec.PriorityClassName = like.Spec.PriorityClassName
		spec.Priority = like.Spec.Priority
		spec.PreemptionPolicy = like.Spec.PreemptionPolicy
	}
}

func (n *creation) setRuntimeClass() *Refusal {
	spec := n.spec
	name := ptr.Deref(spec.RuntimeClassName, "")
	if name == "" {
		return nil
	}
	class := views.RuntimeClasses.Get(n.snapshot, "", name)
	if class == nil {
		if n.Earlier != nil && ptr.Equal(spec.RuntimeClassName, n.Earlier.Spec.RuntimeClassName) {
			spec.Overhead = filled(spec.Overhead, n.Earlier.Spec.Overhead)
		}
		if n.listed(views.RuntimeClasses.View, "") {
			return &Refusal{Kind: Missing, Object: named(views.RuntimeClasses.View, "", name)}
		}
		return nil
	}

	spec.Overhead = nil
	if class.Overhead != nil {
		spec.Overhead = class.Overhead.PodFixed
	}
	if class.Scheduling == nil {
		return nil
	}
	spec.Tolerations = withTolerations(spec.Tolerations, class.Scheduling.Tolerations)
	spec.NodeSelector = filled(class.Scheduling.NodeSelector, spec.NodeSelector)
	if label := n.contradicted(class.Scheduling.NodeSelector); label != "" {
		return &Refusal{Kind: SelectorConflict, Object: *views.RuntimeClasses.Ref(class), Detail: label}
	}
	return nil
}
