package karpenter

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// providerDomains hold the labels that a kubelet or a cloud provider sets. Any other label is on a new node only if
// the pool's template or requirements name it.
var providerDomains = []string{
	"kubernetes.io", "k8s.io", "karpenter.sh", "k8s.aws", "aws.com", "amazonaws.com", "azure.com", "kwok.sh", "x-k8s.io",
}

func isProviders(key string) bool {
	domain, _, qualified := strings.Cut(key, "/")
	if !qualified || strings.HasPrefix(domain, "node-role.") || strings.HasPrefix(domain, "node-restriction.") {
		return false
	}
	return slices.ContainsFunc(providerDomains, func(own string) bool {
		return domain == own || strings.HasSuffix(domain, "."+own)
	})
}

// isZone also knows the labels by which storage drivers repeat the zone.
func isZone(key string) bool { return isProviders(key) && strings.HasSuffix(key, "/zone") }

// isOfInstanceType tells whether a label follows from the instance type, so that Karpenter can't choose it freely.
func isOfInstanceType(key string) bool {
	_, name, _ := strings.Cut(key, "/")
	return isProviders(key) && (name == "arch" || strings.HasPrefix(name, "instance-") || strings.HasPrefix(name, "sku-"))
}

func oneOf(key string, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

// meets applies a requirement to a label that is there. Karpenter has Gte and Lte beside the scheduler's operators.
func meets(r corev1.NodeSelectorRequirement, value string) bool {
	switch r.Operator {
	case corev1.NodeSelectorOpIn:
		return slices.Contains(r.Values, value)
	case corev1.NodeSelectorOpNotIn:
		return !slices.Contains(r.Values, value)
	case corev1.NodeSelectorOpExists:
		return true
	}
	number, err := strconv.Atoi(value)
	bound, bounded := boundOf(r)
	if err != nil || !bounded {
		return false
	}
	switch r.Operator {
	case corev1.NodeSelectorOpGt:
		return number > bound
	case corev1.NodeSelectorOpLt:
		return number < bound
	case "Gte":
		return number >= bound
	}
	return r.Operator == "Lte" && number <= bound
}

func boundOf(r corev1.NodeSelectorRequirement) (int, bool) {
	if len(r.Values) != 1 {
		return 0, false
	}
	bound, err := strconv.Atoi(r.Values[0])
	return bound, err == nil
}

func meetsAll(requirements []corev1.NodeSelectorRequirement, value string) bool {
	return !slices.ContainsFunc(requirements, func(r corev1.NodeSelectorRequirement) bool { return !meets(r, value) })
}

// candidates returns the values that some of the requirements list, and that all of them admit.
func candidates(requirements []corev1.NodeSelectorRequirement) []string {
	for _, r := range requirements {
		if r.Operator == corev1.NodeSelectorOpIn {
			return slices.DeleteFunc(slices.Clone(r.Values), func(value string) bool { return !meetsAll(requirements, value) })
		}
	}
	return nil
}

// invent finds a value for requirements that list none.
func invent(requirements []corev1.NodeSelectorRequirement) (string, bool) {
	tries := []string{"any"}
	for _, r := range requirements {
		if bound, bounded := boundOf(r); bounded {
			tries = append(tries, strconv.Itoa(bound), strconv.Itoa(bound+1), strconv.Itoa(bound-1))
		}
	}
	i := slices.IndexFunc(tries, func(value string) bool { return meetsAll(requirements, value) })
	return tries[max(i, 0)], i >= 0
}

// termsOf returns the alternatives that a pod's node selector and required node affinity leave, each by label.
func termsOf(spec *corev1.PodSpec) []map[string][]corev1.NodeSelectorRequirement {
	alternatives := []corev1.NodeSelectorTerm{{}}
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil &&
		a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		alternatives = a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	var terms []map[string][]corev1.NodeSelectorRequirement
	for _, alternative := range alternatives {
		term := map[string][]corev1.NodeSelectorRequirement{}
		for key, value := range spec.NodeSelector {
			term[key] = append(term[key], oneOf(key, value))
		}
		for _, r := range alternative.MatchExpressions {
			term[r.Key] = append(term[r.Key], r)
		}
		terms = append(terms, term)
	}
	return terms
}
