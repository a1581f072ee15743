package kubevirt

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// withinQuota checks that the namespace can hold a second launcher, since both run until the migration ends.
func (f *Fleet) withinQuota(vm *VM) Fate {
	quotas := views.Quotas.In(f.snapshot, vm.Namespace)
	if vm.Pod == nil || len(quotas) == 0 {
		return Fate{}
	}
	var facts []string
	charge := quotaCharge(vm.Pod)
	for _, quota := range quotas {
		if !covers(quota, vm.Pod) {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			hard, used, more := quota.Spec.Hard[name], quota.Status.Used[name], charge[name]
			total := used.DeepCopy()
			if total.Add(more); !more.IsZero() && total.Cmp(hard) > 0 {
				facts = append(facts, fmt.Sprintf("ResourceQuota %s has used %s of %s %s, and a second launcher pod needs %s",
					words.Name(quota), &used, &hard, name, &more))
			}
		}
	}
	if len(facts) == 0 {
		return Fate{}
	}
	return f.overQuota(facts)
}

func (f *Fleet) raisesQuota() bool { return f.hop.HarvesterFrom("1.2.0") }

func (f *Fleet) overQuota(facts []string) Fate {
	fate := Fate{Obstacle: NoQuota, Facts: facts}
	if f.raisesQuota() {
		fate.Outcome, fate.Rule = MayHold, "Harvester raises the quota that Rancher manages for the length of a migration, but no other quota"
		return fate
	}
	return f.held(fate, "KubeVirt refuses the eviction, and can't create the migration's target pod")
}

// quotaCharge is what a pod counts for, under each name that a quota can use.
func quotaCharge(pod *corev1.Pod) corev1.ResourceList {
	one := *resource.NewQuantity(1, resource.DecimalSI)
	charge := corev1.ResourceList{corev1.ResourcePods: one, "count/pods": one}
	for name, quantity := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		charge[name], charge["requests."+name] = quantity, quantity
	}
	for name, quantity := range resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{}) {
		charge["limits."+name] = quantity
	}
	return charge
}

// covers tells whether a quota's scopes take in a launcher, which has requests and no deadline.
func covers(quota *corev1.ResourceQuota, pod *corev1.Pod) bool {
	var scopes []corev1.ScopedResourceSelectorRequirement
	for _, name := range quota.Spec.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: name, Operator: corev1.ScopeSelectorOpExists})
	}
	if selector := quota.Spec.ScopeSelector; selector != nil {
		scopes = append(scopes, selector.MatchExpressions...)
	}
	return !slices.ContainsFunc(scopes, func(scope corev1.ScopedResourceSelectorRequirement) bool { return !inScope(scope, pod) })
}

func inScope(scope corev1.ScopedResourceSelectorRequirement, pod *corev1.Pod) bool {
	if scope.ScopeName != corev1.ResourceQuotaScopePriorityClass {
		return scope.ScopeName == corev1.ResourceQuotaScopeNotTerminating || scope.ScopeName == corev1.ResourceQuotaScopeNotBestEffort
	}
	class := pod.Spec.PriorityClassName
	switch scope.Operator {
	case corev1.ScopeSelectorOpIn:
		return slices.Contains(scope.Values, class)
	case corev1.ScopeSelectorOpNotIn:
		return !slices.Contains(scope.Values, class)
	}
	return (class != "") == (scope.Operator == corev1.ScopeSelectorOpExists)
}
