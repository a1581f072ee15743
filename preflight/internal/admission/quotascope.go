package admission

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

type scope = corev1.ScopedResourceSelectorRequirement

func scopesOf(quota *corev1.ResourceQuota) []scope {
	var scopes []scope
	for _, name := range quota.Spec.Scopes {
		scopes = append(scopes, scope{ScopeName: name, Operator: corev1.ScopeSelectorOpExists})
	}
	if quota.Spec.ScopeSelector != nil {
		scopes = append(scopes, quota.Spec.ScopeSelector.MatchExpressions...)
	}
	return scopes
}

func inScopes(scopes []scope, spec *corev1.PodSpec) bool {
	return !slices.ContainsFunc(scopes, func(s scope) bool { return !inScope(s, spec) })
}

func inScope(s scope, spec *corev1.PodSpec) bool {
	switch s.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return spec.ActiveDeadlineSeconds != nil
	case corev1.ResourceQuotaScopeNotTerminating:
		return spec.ActiveDeadlineSeconds == nil
	case corev1.ResourceQuotaScopeBestEffort:
		return bestEffort(spec)
	case corev1.ResourceQuotaScopeNotBestEffort:
		return !bestEffort(spec)
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return slices.ContainsFunc(affinityTerms(spec.Affinity), func(term corev1.PodAffinityTerm) bool {
			return len(term.Namespaces) > 0 || term.NamespaceSelector != nil
		})
	case corev1.ResourceQuotaScopePriorityClass:
		switch s.Operator {
		case corev1.ScopeSelectorOpIn:
			return slices.Contains(s.Values, spec.PriorityClassName)
		case corev1.ScopeSelectorOpNotIn:
			return !slices.Contains(s.Values, spec.PriorityClassName)
		}
		return (spec.PriorityClassName != "") == (s.Operator == corev1.ScopeSelectorOpExists)
	}
	return false
}

func bestEffort(spec *corev1.PodSpec) bool {
	asks := func(r *corev1.ResourceRequirements) bool {
		return !r.Requests.Cpu().IsZero() || !r.Requests.Memory().IsZero() ||
			!r.Limits.Cpu().IsZero() || !r.Limits.Memory().IsZero()
	}
	if spec.Resources != nil && asks(spec.Resources) {
		return false
	}
	return !slices.ContainsFunc(containersOf(spec), func(c *corev1.Container) bool { return asks(&c.Resources) })
}

// affinityTerms returns the terms of pod affinity and anti-affinity, required and preferred.
func affinityTerms(affinity *corev1.Affinity) []corev1.PodAffinityTerm {
	if affinity == nil {
		return nil
	}
	var terms []corev1.PodAffinityTerm
	for _, rules := range []*corev1.PodAffinity{affinity.PodAffinity, (*corev1.PodAffinity)(affinity.PodAntiAffinity)} {
		if rules == nil {
			continue
		}
		terms = append(terms, rules.RequiredDuringSchedulingIgnoredDuringExecution...)
		for _, preferred := range rules.PreferredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, preferred.PodAffinityTerm)
		}
	}
	return terms
}
