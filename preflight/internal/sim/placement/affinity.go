package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	operators "k8s.io/apimachinery/pkg/selection"
)

type weighted struct {
	*counter
	weight int32
}

func (c *Cluster) readAffinity(shape *Shape) {
	affinity := shape.Spec.Affinity
	if affinity == nil {
		return
	}
	if a := affinity.PodAffinity; a != nil {
		// A pod satisfies required affinity only if it matches every term at once.
		var all []selection
		for i := range a.RequiredDuringSchedulingIgnoredDuringExecution {
			all = append(all, c.selectionOf(shape.group, &a.RequiredDuringSchedulingIgnoredDuringExecution[i]))
		}
		for i := range a.RequiredDuringSchedulingIgnoredDuringExecution {
			k := c.counter(all, a.RequiredDuringSchedulingIgnoredDuringExecution[i].TopologyKey, nil)
			shape.affinity = append(shape.affinity, k)
			shape.pulls = append(shape.pulls, weighted{k, 1})
			shape.ownAffinity = k.selects(shape.group)
		}
		c.readPreferences(shape, a.PreferredDuringSchedulingIgnoredDuringExecution, 1)
	}
	if a := affinity.PodAntiAffinity; a != nil {
		for i := range a.RequiredDuringSchedulingIgnoredDuringExecution {
			shape.antiAffinity = append(shape.antiAffinity,
				c.counterOf(shape.group, &a.RequiredDuringSchedulingIgnoredDuringExecution[i]))
		}
		c.readPreferences(shape, a.PreferredDuringSchedulingIgnoredDuringExecution, -1)
	}
}

// mostAlike bounds the preferences that are followed of those whose selectors share their labels, as when each pod of
// a large batch avoids all the others. To follow them all would cost the square of the pods, and change only scores.
const mostAlike = 16

func (c *Cluster) readPreferences(shape *Shape, terms []corev1.WeightedPodAffinityTerm, sign int32) {
	for i := range terms {
		pods := c.selectionOf(shape.group, &terms[i].PodAffinityTerm)
		topologyKey := terms[i].PodAffinityTerm.TopologyKey
		isNew := c.counters[counterKey([]selection{pods}, topologyKey, nil)] == nil
		if isNew && c.watching.Crowd(pods.filedUnder(), pods.selector) >= mostAlike {
			continue
		}
		term := weighted{c.counter([]selection{pods}, topologyKey, nil), sign * terms[i].Weight}
		shape.likes = append(shape.likes, term)
		shape.pulls = append(shape.pulls, term)
	}
}

func (c *Cluster) counterOf(g *group, term *corev1.PodAffinityTerm) *counter {
	return c.counter([]selection{c.selectionOf(g, term)}, term.TopologyKey, nil)
}

func (c *Cluster) selectionOf(g *group, term *corev1.PodAffinityTerm) selection {
	listed := term.Namespaces
	if len(listed) == 0 && term.NamespaceSelector == nil {
		listed = []string{g.namespace}
	}
	selector := withOwnLabels(parseSelector(term.LabelSelector), g, term.MatchLabelKeys, operators.In)
	selector = withOwnLabels(selector, g, term.MismatchLabelKeys, operators.NotIn)
	return selection{c.namespaceSet(listed, term.NamespaceSelector), selector}
}

func parseSelector(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

// withOwnLabels applies matchLabelKeys or mismatchLabelKeys.
func withOwnLabels(selector labels.Selector, g *group, keys []string, operator operators.Operator) labels.Selector {
	for _, key := range keys {
		if value, ok := g.labels[key]; ok {
			if requirement, err := labels.NewRequirement(key, operator, []string{value}); err == nil {
				selector = selector.Add(*requirement)
			}
		}
	}
	return selector
}

func (s *Shape) affinityRefuses(node *Node) refusal {
	for i, k := range s.affinity {
		// The first of a group of pods that want each other may go anywhere.
		first := s.ownAffinity && !slices.ContainsFunc(s.affinity, func(k *counter) bool { return len(k.matching) > 0 })
		if domain := k.topology.of(node); domain == noDomain || k.matching[domain] == 0 && !first {
			return refusal{NoCompanion, i}
		}
	}
	for i, k := range s.antiAffinity {
		if k.matching[k.topology.of(node)] > 0 {
			return refusal{Repelled, i}
		}
	}
	for i, k := range s.group.counters {
		if len(k.holders) > 0 && k.holders[k.topology.of(node)] > 0 {
			return refusal{Repels, i}
		}
	}
	return refusal{}
}
