package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// limit is one line of a ResourceQuota, in thousandths.
type limit struct {
	quota      *corev1.ResourceQuota
	name       corev1.ResourceName
	hard, used int64
}

// charge is what one pod takes of a limit.
type charge struct {
	*limit
	amount int64
}

func (w *World) readQuotas() {
	w.limits = map[string][]*limit{}
	for _, quota := range views.Quotas.List(w.snapshot) {
		for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			// A limit too large to count in thousandths is no limit.
			if hard := quota.Spec.Hard[name]; hard.Value() < resource.MaxMilliValue {
				w.limits[quota.Namespace] = append(w.limits[quota.Namespace], &limit{quota: quota, name: name, hard: hard.MilliValue()})
			}
		}
	}
}

// chargesOf returns what a pod takes of its namespace's quotas, and why they refuse it outright if they do.
func (w *World) chargesOf(namespace string, spec *corev1.PodSpec) (charges []charge, refused *cause.Refusal) {
	if len(w.limits[namespace]) == 0 {
		return nil, nil
	}
	whole := &corev1.Pod{Spec: *spec}
	requests := resourcehelper.PodRequests(whole, resourcehelper.PodResourcesOptions{})
	limits := resourcehelper.PodLimits(whole, resourcehelper.PodResourcesOptions{})
	for _, l := range w.limits[namespace] {
		if !inScope(l.quota, spec) {
			continue
		}
		name, isLimit := strings.CutPrefix(string(l.name), "limits.")
		resourceName := corev1.ResourceName(strings.TrimPrefix(name, "requests."))
		amount := requests[resourceName]
		if isLimit {
			amount = limits[resourceName]
		} else if name == "pods" || name == "count/pods" {
			amount = *resource.NewQuantity(1, resource.DecimalSI)
		}
		if (resourceName == corev1.ResourceCPU || resourceName == corev1.ResourceMemory) && !states(spec, resourceName, isLimit) {
			refused = &cause.Refusal{
				Reason:  "quota",
				Message: fmt.Sprintf("ResourceQuota %s demands that every container sets %s", words.Name(l.quota), l.name),
			}
		}
		if !amount.IsZero() {
			charges = append(charges, charge{l, amount.MilliValue()})
		}
	}
	return charges, refused
}

// states tells whether every container has a request, or a limit, for the resource.
func states(spec *corev1.PodSpec, name corev1.ResourceName, isLimit bool) bool {
	return spec.Resources != nil || !slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c corev1.Container) bool {
		list := c.Resources.Requests
		if isLimit {
			list = c.Resources.Limits
		}
		_, set := list[name]
		return !set
	})
}

func inScope(quota *corev1.ResourceQuota, spec *corev1.PodSpec) bool {
	var scopes []corev1.ScopedResourceSelectorRequirement
	for _, scope := range quota.Spec.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	if quota.Spec.ScopeSelector != nil {
		scopes = append(scopes, quota.Spec.ScopeSelector.MatchExpressions...)
	}
	return !slices.ContainsFunc(scopes, func(scope corev1.ScopedResourceSelectorRequirement) bool { return !matchesScope(scope, spec) })
}

func matchesScope(scope corev1.ScopedResourceSelectorRequirement, spec *corev1.PodSpec) bool {
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating:
		return (spec.ActiveDeadlineSeconds != nil) == (scope.ScopeName == corev1.ResourceQuotaScopeTerminating)
	case corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeNotBestEffort:
		return bestEffort(spec) == (scope.ScopeName == corev1.ResourceQuotaScopeBestEffort)
	case corev1.ResourceQuotaScopePriorityClass:
		switch scope.Operator {
		case corev1.ScopeSelectorOpIn, corev1.ScopeSelectorOpNotIn:
			return slices.Contains(scope.Values, spec.PriorityClassName) == (scope.Operator == corev1.ScopeSelectorOpIn)
		default:
			return (spec.PriorityClassName != "") == (scope.Operator == corev1.ScopeSelectorOpExists)
		}
	}
	return false
}

func bestEffort(spec *corev1.PodSpec) bool {
	return spec.Resources == nil && !slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c corev1.Container) bool {
		r := c.Resources
		return !r.Requests.Cpu().IsZero() || !r.Requests.Memory().IsZero() || !r.Limits.Cpu().IsZero() || !r.Limits.Memory().IsZero()
	})
}

// overQuota returns the charge that one more such pod would take past its limit, or nil.
func (v *variant) overQuota() *charge {
	for i := range v.charges {
		if c := &v.charges[i]; c.used+c.amount > c.hard {
			return c
		}
	}
	return nil
}

// QuotaExcess is a line of a ResourceQuota that one more pod would exceed. The amounts are in thousandths.
type QuotaExcess struct {
	Quota            *corev1.ResourceQuota
	Resource         corev1.ResourceName
	Hard, Used, Need int64
}

// excess returns nil for nil.
func (c *charge) excess() *QuotaExcess {
	if c == nil {
		return nil
	}
	return &QuotaExcess{Quota: c.quota, Resource: c.name, Hard: c.hard, Used: c.used, Need: c.amount}
}
