package placement

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	operators "k8s.io/apimachinery/pkg/selection"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// spread is one topology spread constraint.
type spread struct {
	*counter
	maxSkew, minDomains int32
	// self is 1 when the pod matches its own constraint.
	self int32
}

// scope is the nodes that a hard constraint spreads over. Unless it honours taints, a cordoned node stays in it.
type scope struct {
	key      string
	topology *topology
	admits   func(*Node) bool
	// keepsCordoned is false when the cordon's taint takes a node out.
	keepsCordoned bool
	// admitted and counts are indexed by node: by its labels and taints, and by its state as well.
	admitted, counts []bool
	// sizes is the number of counted nodes in each domain.
	sizes   tally
	version int64
}

func (c *Cluster) readSpread(shape *Shape) {
	g := shape.group
	for i := range shape.Spec.TopologySpreadConstraints {
		constraint := &shape.Spec.TopologySpreadConstraints[i]
		selector := withOwnLabels(parseSelector(constraint.LabelSelector), g, constraint.MatchLabelKeys, operators.In)
		s := spread{maxSkew: constraint.MaxSkew, minDomains: ptr.Deref(constraint.MinDomains, 1)}
		if selector.Matches(labels.Set(g.labels)) {
			s.self = 1
		}
		if selector.Empty() {
			selector = labels.Nothing() // The scheduler counts no pods for an empty selector.
		}
		pods := []selection{{c.namespaceSet([]string{g.namespace}, nil), selector}}
		if constraint.WhenUnsatisfiable == corev1.ScheduleAnyway {
			s.counter = c.counter(pods, constraint.TopologyKey, nil)
			shape.softSpreads = append(shape.softSpreads, s)
		} else {
			s.counter = c.counter(pods, constraint.TopologyKey, c.scopeOf(shape.Spec, constraint))
			shape.spreads = append(shape.spreads, s)
		}
	}
}

func (c *Cluster) scopeOf(spec *corev1.PodSpec, constraint *corev1.TopologySpreadConstraint) *scope {
	var rules corev1.PodSpec
	if ptr.Deref(constraint.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor {
		rules.NodeSelector, rules.Affinity = spec.NodeSelector, spec.Affinity
	}
	honoursTaints := ptr.Deref(constraint.NodeTaintsPolicy, "") == corev1.NodeInclusionPolicyHonor
	if honoursTaints {
		rules.Tolerations = spec.Tolerations
	}
	var keys []string
	for i := range spec.TopologySpreadConstraints {
		if other := &spec.TopologySpreadConstraints[i]; other.WhenUnsatisfiable != corev1.ScheduleAnyway {
			keys = append(keys, other.TopologyKey)
		}
	}
	key := fmt.Sprint(constraint.TopologyKey, keys, honoursTaints, rulesKey(&rules))
	if s := c.scopes[key]; s != nil {
		return s
	}
	affinity, tolerations := nodeaffinity.NewRequiredNodeAffinity(rules.NodeSelector, rules.Affinity), rules.Tolerations
	s := &scope{
		key:           key,
		topology:      c.topology(constraint.TopologyKey),
		keepsCordoned: !honoursTaints || views.ToleratesCordon(tolerations),
	}
	s.admits = func(node *Node) bool {
		matches, _ := affinity.Match(node.Object)
		return matches && (!honoursTaints || untolerated(tolerations, node) < 0) &&
			!slices.ContainsFunc(keys, func(key string) bool {
				_, labelled := node.Object.Labels[key]
				return !labelled
			})
	}
	for _, node := range c.Nodes {
		s.add(node)
	}
	c.scopes[key] = s
	return s
}

func (s *scope) add(node *Node) {
	s.admitted, s.counts = append(s.admitted, s.admits(node)), append(s.counts, false)
	s.update(node)
}

func (s *scope) update(node *Node) {
	counts := s.admitted[node.ID] && node.Present && (s.keepsCordoned || !node.Cordoned)
	if counts == s.counts[node.ID] {
		return
	}
	s.counts[node.ID] = counts
	s.version++
	if counts {
		s.sizes.add(s.topology.of(node), 1)
	} else {
		s.sizes.add(s.topology.of(node), -1)
	}
}

// fewest is the count in the emptiest domain.
func (s spread) fewest() int32 {
	if domains := len(s.scope.sizes); len(s.matching) < domains || domains < int(s.minDomains) {
		return 0
	}
	for n := 1; n < len(s.levels); n++ {
		if s.levels[n] > 0 {
			return int32(n)
		}
	}
	return 0
}

func (s *Shape) spreadRefuses(node *Node) refusal {
	for i, constraint := range s.spreads {
		domain := constraint.topology.of(node)
		if domain == noDomain {
			return refusal{NoTopologyLabel, i}
		}
		if excess := constraint.matching[domain] + constraint.self - constraint.maxSkew; excess > 0 &&
			excess > constraint.fewest() {
			return refusal{Skewed, i}
		}
	}
	return refusal{}
}
