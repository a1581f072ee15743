package placement

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	namespaces *namespaceSet
	selector   labels.Selector
}

// namespaceSet is shared by the terms that name the same namespaces in the same way.
type namespaceSet struct {
	key string
	// names is sorted.
	names []string
}

// namespaceSet returns those that are listed or selected. The selector may be nil.
func (c *Cluster) namespaceSet(listed []string, selected *metav1.LabelSelector) *namespaceSet {
	names := slices.Sorted(slices.Values(listed))
	key := strings.Join(names, ",")
	selector := parseSelector(selected)
	if _, selectable := selector.Requirements(); selectable {
		key += " and " + selector.String()
	}
	if known := c.namespaceSets[key]; known != nil {
		return known
	}
	for i := 0; selected != nil && i < len(c.namespaces); i++ {
		if ns := c.namespaces[i]; selector.Matches(ns.labels) {
			names = append(names, ns.name)
		}
	}
	slices.Sort(names)
	c.namespaceSets[key] = &namespaceSet{key: key, names: slices.Compact(names)}
	return c.namespaceSets[key]
}

// severalNamespaces is where a term over more than one is filed, so that it is filed once.
const severalNamespaces = "*"

func (s selection) filedUnder() string {
	if names := s.namespaces.names; len(names) == 1 {
		return names[0]
	}
	return severalNamespaces
}

func (s selection) matches(g *group) bool {
	_, found := slices.BinarySearch(s.namespaces.names, g.namespace)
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
		byName[object.Name] = &namespace{
			name:   object.Name,
			labels: labels.Merge(object.Labels, labels.Set{corev1.LabelMetadataName: object.Name}),
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		c.namespaces = append(c.namespaces, byName[name])
	}
}

func (c *Cluster) namespace(name string) *namespace {
	i, found := slices.BinarySearchFunc(c.namespaces, name, func(n *namespace, name string) int {
		return strings.Compare(n.name, name)
	})
	if !found {
		c.namespaces = slices.Insert(c.namespaces, i,
			&namespace{name: name, labels: labels.Set{corev1.LabelMetadataName: name}})
	}
	return c.namespaces[i]
}

// resolve finds a group's counters. It is put off until the group is needed, when nearly all counters exist.
func (c *Cluster) resolve(g *group) {
	if g.resolved {
		return
	}
	g.resolved = true
	candidates := append(c.watching.Match(g.namespace, g.labels), c.watching.Match(severalNamespaces, g.labels)...)
	g.counters = slices.DeleteFunc(candidates, func(k *counter) bool { return !k.selects(g) })
	ns := c.namespace(g.namespace)
	ns.groups = append(ns.groups, g)
}

func (k *counter) selects(g *group) bool {
	return !slices.ContainsFunc(k.selections, func(s selection) bool { return !s.matches(g) })
}

func (c *Cluster) counter(selections []selection, topologyKey string, within *scope) *counter {
	key := counterKey(selections, topologyKey, within)
	if c.counters[key] == nil {
		c.counters[key] = &counter{selections: selections, topology: c.topology(topologyKey), scope: within}
		c.watch(c.counters[key])
	}
	return c.counters[key]
}

func counterKey(selections []selection, topologyKey string, within *scope) string {
	parts := []string{topologyKey}
	for _, s := range selections {
		if _, selectable := s.selector.Requirements(); !selectable {
			parts = append(parts, "nothing")
		}
		parts = append(parts, s.namespaces.key, s.selector.String())
	}
	if within != nil {
		parts = append(parts, within.key)
	}
	return strings.Join(parts, "\x00")
}

// watch starts a counter, and catches up with the pods that are bound already.
func (c *Cluster) watch(k *counter) {
	late := false
	first := k.selections[0]
	c.watching.Add(first.filedUnder(), first.selector, k)
	for _, name := range first.namespaces.names {
		for _, g := range c.namespace(name).groups {
			if k.selects(g) {
				g.counters = append(g.counters, k)
				late = true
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
