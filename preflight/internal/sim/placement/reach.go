package placement

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// reach is the nodes that a pod's selectors, tolerations and volumes allow. No move changes it, so all pods with
// the same rules share one.
type reach struct {
	affinity        nodeaffinity.RequiredNodeAffinity
	tolerations     []corev1.Toleration
	volumes         []*nodeaffinity.LazyErrorNodeSelector
	zones           []zoneRule
	toleratesCordon bool
	// nodes is sorted by ID, and covers the first seen nodes of the cluster.
	nodes []*Node
	seen  int
	// generation is the cluster's when the reach was made.
	generation int
}

// zoneRule is a topology label on a volume, which older provisioners set in place of a node affinity.
type zoneRule struct {
	keys   [2]string
	values []string
}

var zoneKeys = [][2]string{
	{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone},
	{corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion},
}

func requiredNodes(spec *corev1.PodSpec) *corev1.NodeSelector {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// rulesKey is equal for specs that admit the same nodes.
func rulesKey(spec *corev1.PodSpec) string {
	rules := corev1.PodSpec{NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations}
	if required := requiredNodes(spec); required != nil {
		rules.Affinity = &corev1.Affinity{
			NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required},
		}
	}
	key, _ := rules.Marshal() // Generated code that can't fail on these fields.
	return string(key)
}

func (c *Cluster) reachOf(shape *Shape) *reach {
	if shape.reach == nil || shape.reach.generation != c.generation {
		shape.reach = c.findReach(shape)
		if a := shape.Spec.Affinity; a != nil && a.NodeAffinity != nil &&
			len(a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0 {
			// Terms that don't parse prefer nothing.
			shape.preferred, _ = nodeaffinity.NewPreferredSchedulingTerms(a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
		}
	}
	r := shape.reach
	for ; r.seen < len(c.Nodes); r.seen++ {
		if node := c.Nodes[r.seen]; r.refuses(node).filter == Fits {
			r.nodes = append(r.nodes, node)
		}
	}
	return r
}

func (c *Cluster) findReach(shape *Shape) *reach {
	spec := c.withoutIdleTolerations(shape.Spec)
	key := rulesKey(spec)
	var selectors []*corev1.NodeSelector
	var zones []zoneRule
	for _, volume := range shape.volumes {
		if a := volume.Spec.NodeAffinity; a != nil && a.Required != nil {
			selectors = append(selectors, a.Required)
			key += a.Required.String()
		}
		for _, keys := range zoneKeys {
			if value := cmp.Or(volume.Labels[keys[0]], volume.Labels[keys[1]]); value != "" {
				zones = append(zones, zoneRule{keys, strings.Split(value, "__")})
				key += "\x00" + keys[0] + "=" + value
			}
		}
	}
	if r := c.reaches[key]; r != nil {
		return r
	}
	r := &reach{
		affinity: nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity), tolerations: spec.Tolerations,
		zones: zones, toleratesCordon: views.ToleratesCordon(spec.Tolerations), seen: len(c.Nodes),
		generation: c.generation,
	}
	for _, selector := range selectors {
		r.volumes = append(r.volumes, nodeaffinity.NewLazyErrorNodeSelector(selector))
	}
	for _, node := range c.narrow(spec.NodeSelector, append(selectors, requiredNodes(spec))) {
		if r.refuses(node).filter == Fits {
			r.nodes = append(r.nodes, node)
		}
	}
	c.reaches[key] = r
	return r
}

// withoutIdleTolerations returns the rules of a spec, less the tolerations of taints that no node has. Pods that differ
// only in those then share their reach.
func (c *Cluster) withoutIdleTolerations(spec *corev1.PodSpec) *corev1.PodSpec {
	rules := &corev1.PodSpec{NodeSelector: spec.NodeSelector, Affinity: spec.Affinity}
	for _, toleration := range spec.Tolerations {
		if toleration.Key == "" || c.taintKeys[toleration.Key] {
			toleration.TolerationSeconds = nil
			rules.Tolerations = append(rules.Tolerations, toleration)
		}
	}
	return rules
}

// noteTaints has every reach made anew if a node brings a new kind of taint.
func (c *Cluster) noteTaints(node *Node) {
	for _, taint := range node.taints {
		if !c.taintKeys[taint.Key] {
			c.taintKeys[taint.Key] = true
			c.generation++
			clear(c.reaches)
		}
	}
}

// untolerated returns the index of a taint that keeps the pod away, or -1.
func untolerated(tolerations []corev1.Toleration, node *Node) int {
	for i := range node.taints {
		if !views.Tolerates(tolerations, &node.taints[i]) {
			return i
		}
	}
	return -1
}

func (r *reach) refuses(node *Node) refusal {
	if i := untolerated(r.tolerations, node); i >= 0 {
		return refusal{Tainted, i}
	}
	if matches, _ := r.affinity.Match(node.Object); !matches {
		return refusal{filter: NotSelected}
	}
	for _, volume := range r.volumes {
		if matches, _ := volume.Match(node.Object); !matches {
			return refusal{filter: VolumeElsewhere}
		}
	}
	for _, rule := range r.zones {
		if value := cmp.Or(node.Object.Labels[rule.keys[0]], node.Object.Labels[rule.keys[1]]); value != "" &&
			!slices.Contains(rule.values, value) {
			return refusal{filter: VolumeElsewhere}
		}
	}
	return refusal{}
}

func (r *reach) contains(node *Node) bool {
	_, found := slices.BinarySearchFunc(r.nodes, node.ID, func(n *Node, id int) int { return n.ID - id })
	return found
}

// Reach returns the nodes, present or not, that the pod's selectors, tolerations and volumes allow.
func (c *Cluster) Reach(shape *Shape) []*Node { return c.reachOf(shape).nodes }

// ToleratesCordon tells whether the pod may be placed on a cordoned node.
func (s *Shape) ToleratesCordon() bool { return views.ToleratesCordon(s.Spec.Tolerations) }

// Pinned tells whether the pod is tied to particular nodes, so that a new one like them is no use to it.
func (c *Cluster) Pinned(shape *Shape) bool {
	r := c.reachOf(shape)
	if len(r.nodes) == 0 {
		return len(r.volumes) > 0 || shape.Spec.NodeSelector[corev1.LabelHostname] != ""
	}
	return r.refuses(&Node{Object: copyNode(r.nodes[0].Object, "another node")}).filter != Fits
}

// narrow returns a superset of the nodes that match all of these, sorted by ID. It spares a pod that is tied to
// one host a look at every node.
func (c *Cluster) narrow(nodeSelector map[string]string, selectors []*corev1.NodeSelector) []*Node {
	best := c.Nodes
	for key, value := range nodeSelector {
		if nodes := c.labelled(key, value); len(nodes) < len(best) {
			best = nodes
		}
	}
	for _, selector := range selectors {
		if selector == nil {
			continue
		}
		var union []*Node
		for i := 0; i < len(selector.NodeSelectorTerms) && len(union) < len(best); i++ {
			union = append(union, c.narrowTerm(&selector.NodeSelectorTerms[i])...)
		}
		if len(union) < len(best) {
			slices.SortFunc(union, func(a, b *Node) int { return a.ID - b.ID })
			best = slices.Compact(union)
		}
	}
	return best
}

func (c *Cluster) narrowTerm(term *corev1.NodeSelectorTerm) []*Node {
	for _, field := range term.MatchFields {
		if field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 && c.byName[field.Values[0]] != nil {
			return []*Node{c.byName[field.Values[0]]}
		}
	}
	best := c.Nodes
	for _, expression := range term.MatchExpressions {
		if expression.Operator != corev1.NodeSelectorOpIn {
			continue
		}
		var nodes []*Node
		for _, value := range expression.Values {
			nodes = append(nodes, c.labelled(expression.Key, value)...)
		}
		if len(nodes) < len(best) {
			best = nodes
		}
	}
	return best
}

type labelIndex struct {
	nodes map[string][]*Node
	seen  int
}

func (c *Cluster) labelled(key, value string) []*Node {
	index := c.byLabel[key]
	if index == nil {
		index = &labelIndex{nodes: map[string][]*Node{}}
		c.byLabel[key] = index
	}
	for ; index.seen < len(c.Nodes); index.seen++ {
		node := c.Nodes[index.seen]
		if has, ok := node.Object.Labels[key]; ok {
			index.nodes[has] = append(index.nodes[has], node)
		}
	}
	return index.nodes[value]
}
