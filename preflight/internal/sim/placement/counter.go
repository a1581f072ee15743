package placement

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// tally is a count for each domain. It holds no zeros.
type tally map[int32]int32

func (t *tally) add(domain, delta int32) {
	if domain == noDomain {
		return
	}
	if *t == nil {
		*t = tally{}
	}
	if sum := (*t)[domain] + delta; sum == 0 {
		delete(*t, domain)
	} else {
		(*t)[domain] = sum
	}
}

// Peers counts one controller's pods, which the scheduler spreads by default.
type Peers struct{ byNode, byZone tally }

// selection is a set of pods, by namespace and labels.
type selection struct {
	// namespaces is sorted.
	namespaces []string
	selector   labels.Selector
}

func (s selection) matches(g *group) bool {
	_, found := slices.BinarySearch(s.namespaces, g.namespace)
	return found && s.selector.Matches(labels.Set(g.labels))
}

// counter follows one term of affinity or spread. All pods with an equal term share it.
type counter struct {
	// selections must all match a pod for it to count.
	selections []selection
	topology   *topology
	// scope, for a hard spread constraint, is the nodes that count.
	scope *scope
	// matching counts the selected pods; holders, those that have this term as required anti-affinity; pull, the
	// weights of those that have it as a preference.
	matching, holders, pull tally
	// levels[n] is the number of domains that hold n selected pods, for n from 1. It is kept only with a scope.
	levels  []int32
	version int64
}

// group is a namespace and a set of labels, with the counters that select them.
type group struct {
	namespace string
	labels    map[string]string
	counters  []*counter
	resolved  bool
}

type namespace struct {
	name   string
	labels labels.Set
	groups []*group
}

func (c *Cluster) listNamespaces() {
	byName := map[string]*namespace{}
	for _, pod := range views.Pods.List(c.snapshot) {
		if byName[pod.Namespace] == nil {
			byName[pod.Namespace] = &namespace{name: pod.Namespace, labels: labels.Set{corev1.LabelMetadataName: pod.Namespace}}
		}
	}
	for _, object := range views.Namespaces.List(c.snapshot) {
		byName[object.Name] = &namespace{name: object.Name, labels: labels.Merge(object.Labels, labels.Set{corev1.LabelMetadataName: object.Name})}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		c.namespaces = append(c.namespaces, byName[name])
	}
}

func (c *Cluster) namespace(name string) *namespace {
	i, found := slices.BinarySearchFunc(c.namespaces, name, func(n *namespace, name string) int { return strings.Compare(n.name, name) })
	if !found {
		c.namespaces = slices.Insert(c.namespaces, i, &namespace{name: name, labels: labels.Set{corev1.LabelMetadataName: name}})
	}
	return c.namespaces[i]
}

// resolve finds a group's counters. It is put off until the group is needed, when nearly all counters exist.
func (c *Cluster) resolve(g *group) {
	if g.resolved {
		return
	}
	g.resolved = true
	g.counters = slices.DeleteFunc(c.watching.Match(g.namespace, g.labels), func(k *counter) bool { return !k.selects(g) })
	ns := c.namespace(g.namespace)
	ns.groups = append(ns.groups, g)
}

func (k *counter) selects(g *group) bool {
	return !slices.ContainsFunc(k.selections, func(s selection) bool { return !s.matches(g) })
}

func (c *Cluster) counter(selections []selection, topologyKey string, within *scope) *counter {
	parts := []string{topologyKey}
	for _, s := range selections {
		if _, selectable := s.selector.Requirements(); !selectable {
			parts = append(parts, "nothing")
		}
		parts = append(parts, strings.Join(s.namespaces, ","), s.selector.String())
	}
	if within != nil {
		parts = append(parts, within.key)
	}
	key := strings.Join(parts, "\x00")
	if c.counters[key] == nil {
		c.counters[key] = &counter{selections: selections, topology: c.topology(topologyKey), scope: within}
		c.watch(c.counters[key])
	}
	return c.counters[key]
}

// watch starts a counter, and catches up with the pods that are bound already.
func (c *Cluster) watch(k *counter) {
	late := false
	for _, name := range k.selections[0].namespaces {
		c.watching.Add(name, k.selections[0].selector, k)
		for _, g := range c.namespace(name).groups {
			if k.selects(g) {
				g.counters, late = append(g.counters, k), true
			}
		}
	}
	if !late {
		return
	}
	for _, node := range c.Nodes {
		for _, pod := range node.Pods {
			if counters := pod.Shape.group.counters; len(counters) > 0 && counters[len(counters)-1] == k {
				k.countMatch(node, 1)
			}
		}
	}
}

func (k *counter) countMatch(node *Node, delta int32) {
	domain := k.topology.of(node)
	if k.scope == nil {
		k.matching.add(domain, delta)
		return
	}
	if !k.scope.counts[node.ID] {
		return
	}
	before := k.matching[domain]
	k.matching.add(domain, delta)
	for len(k.levels) <= int(before)+1 {
		k.levels = append(k.levels, 0)
	}
	k.levels[before]--
	k.levels[before+delta]++
}

// countSpread adds or removes a pod in the counters whose scope may gain or lose its node.
func (g *group) countSpread(node *Node, delta int32) {
	for _, k := range g.counters {
		if k.scope != nil {
			k.countMatch(node, delta)
		}
	}
}
