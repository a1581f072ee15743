package admission

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// defaulted matches one part of the LimitRanger's annotation, such as "cpu, memory request for container web".
var defaulted = regexp.MustCompile(`[:;] ([^:;]+) (request|limit) for (?:init )?container ([^;]+)`)

// dropOldDefaults takes away what the LimitRanges of the model's day gave it.
func dropOldDefaults(containers []corev1.Container, annotation string) {
	for _, match := range defaulted.FindAllStringSubmatch(annotation, -1) {
		i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == match[3] })
		if i < 0 {
			continue
		}
		list := &containers[i].Resources.Requests
		if match[2] == "limit" {
			list = &containers[i].Resources.Limits
		}
		*list = maps.Clone(*list)
		for name := range strings.SplitSeq(match[1], ", ") {
			delete(*list, corev1.ResourceName(name))
		}
	}
}

func (n *creation) setResourceDefaults() {
	n.setPodRequests()
	for _, limitRange := range views.LimitRanges.In(n.snapshot, n.Namespace) {
		for _, item := range limitRange.Spec.Limits {
			if item.Type != corev1.LimitTypeContainer {
				continue
			}
			// The API server fills these in when it stores the LimitRange, which it has not done for a manifest.
			limits := filled(item.Default, item.Max)
			requests := filled(filled(item.DefaultRequest, limits), item.Min)
			for _, container := range containersOf(n.spec) {
				resources := &container.Resources
				resources.Requests = filled(resources.Requests, requests)
				resources.Limits = filled(resources.Limits, limits)
			}
		}
	}
}

// setPodRequests gives a pod with limits of its own the requests that it lacks: the sum of its containers' where
// they have any, and otherwise the limit.
func (n *creation) setPodRequests() {
	own := n.spec.Resources
	if own == nil || len(own.Limits) == 0 {
		return
	}
	sums := resourcehelper.AggregateContainerRequests(&corev1.Pod{Spec: *n.spec}, resourcehelper.PodResourcesOptions{})
	maps.DeleteFunc(sums, func(name corev1.ResourceName, _ resource.Quantity) bool {
		return name != corev1.ResourceCPU && name != corev1.ResourceMemory
	})
	requests := filled(filled(own.Requests, sums), own.Limits)
	n.spec.Resources = &corev1.ResourceRequirements{Requests: requests, Limits: own.Limits}
}

func (n *creation) checkLimitRanges() *Refusal {
	for _, limitRange := range views.LimitRanges.In(n.snapshot, n.Namespace) {
		for i := range limitRange.Spec.Limits {
			if bound := brokenByPod(&limitRange.Spec.Limits[i], n.spec); bound != nil {
				return &Refusal{Kind: OutOfRange, Object: *views.LimitRanges.Ref(limitRange), Bound: bound}
			}
		}
	}
	return nil
}

func brokenByPod(item *corev1.LimitRangeItem, spec *corev1.PodSpec) *Bound {
	switch item.Type {
	case corev1.LimitTypeContainer:
		for _, container := range containersOf(spec) {
			if bound := broken(item, container.Name, container.Resources); bound != nil {
				return bound
			}
		}
	case corev1.LimitTypePod:
		pod := &corev1.Pod{Spec: *spec}
		options := resourcehelper.PodResourcesOptions{ExcludeOverhead: true}
		return broken(item, "", corev1.ResourceRequirements{
			Requests: resourcehelper.PodRequests(pod, options),
			Limits:   resourcehelper.PodLimits(pod, options),
		})
	}
	return nil
}

// rules says when a request and a limit break each of a LimitRange's fields. Either is nil where it is not set.
var rules = []struct {
	rule   Rule
	values func(*corev1.LimitRangeItem) corev1.ResourceList
	broken func(allowed resource.Quantity, request, limit *resource.Quantity) bool
}{
	{
		Min, func(item *corev1.LimitRangeItem) corev1.ResourceList { return item.Min },
		func(allowed resource.Quantity, request, limit *resource.Quantity) bool {
			return request == nil || request.Cmp(allowed) < 0 || limit != nil && limit.Cmp(allowed) < 0
		},
	},
	{
		Max, func(item *corev1.LimitRangeItem) corev1.ResourceList { return item.Max },
		func(allowed resource.Quantity, request, limit *resource.Quantity) bool {
			return limit == nil || limit.Cmp(allowed) > 0 || request != nil && request.Cmp(allowed) > 0
		},
	},
	{
		MaxRatio, func(item *corev1.LimitRangeItem) corev1.ResourceList { return item.MaxLimitRequestRatio },
		func(allowed resource.Quantity, request, limit *resource.Quantity) bool {
			if request == nil || limit == nil || request.IsZero() || limit.IsZero() {
				return true
			}
			return float64(limit.MilliValue())/float64(request.MilliValue())*1000 > float64(allowed.MilliValue())
		},
	},
	{
		Default, func(item *corev1.LimitRangeItem) corev1.ResourceList { return item.Default },
		func(_ resource.Quantity, request, limit *resource.Quantity) bool {
			return request != nil && limit != nil && request.Cmp(*limit) > 0
		},
	},
}

func broken(item *corev1.LimitRangeItem, name string, resources corev1.ResourceRequirements) *Bound {
	for _, r := range rules {
		values := r.values(item)
		for _, resourceName := range slices.Sorted(maps.Keys(values)) {
			request := amountOf(resources.Requests, resourceName)
			limit := amountOf(resources.Limits, resourceName)
			if r.broken(values[resourceName], request, limit) {
				return &Bound{
					Type: item.Type, Name: name, Resource: resourceName,
					Rule: r.rule, Allowed: values[resourceName], Request: request, Limit: limit,
				}
			}
		}
	}
	return nil
}

func amountOf(list corev1.ResourceList, name corev1.ResourceName) *resource.Quantity {
	amount, set := list[name]
	if !set {
		return nil
	}
	return &amount
}
