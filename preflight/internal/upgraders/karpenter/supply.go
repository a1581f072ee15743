package karpenter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders/autoscaler"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Supplies returns a supply for each pool, heaviest first.
func Supplies(s *snapshot.Snapshot, hop *upgrade.Hop) []*upgrade.Supply {
	members := nodesByPool(s)
	pools := slices.Clone(nodePools.List(s))
	slices.SortStableFunc(pools, func(a, b *nodePool) int { return cmp.Compare(b.Spec.Weight, a.Spec.Weight) })
	var supplies []*upgrade.Supply
	for _, pool := range pools {
		own := members[pool.Name]
		delete(members, pool.Name)
		supply := &upgrade.Supply{
			Autoscaler: "Karpenter", Name: "NodePool " + pool.Name, Limits: pool.Spec.Limits, Members: own,
		}
		switch {
		case pool.DeletionTimestamp != nil || pool.Status.Conditions.Is("Ready", "False"):
			supply.Closed = "the pool is not Ready"
		case pool.Spec.Replicas != nil:
			supply.Closed = "the pool has a fixed size"
		case len(own) > 0 && !slices.ContainsFunc(own, func(node *corev1.Node) bool {
			return hop.FateOf(node) != upgrade.Retired
		}):
			supply.Closed = "the pool is being retired"
		case poolNamed(s, pool.Name) != nil:
			supply.Offers = newCatalogue(s, pool, own).offersFor
		}
		supplies = append(supplies, supply)
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		supplies = append(supplies, &upgrade.Supply{Autoscaler: "Karpenter", Name: "NodePool " + name})
	}
	if len(supplies) == 0 && !nodePools.Complete(s) && autoscaler.Runs(s, "karpenter/controller") {
		supplies = append(supplies, &upgrade.Supply{Autoscaler: "Karpenter", Name: "its NodePools"})
	}
	return supplies
}

// catalogue is the kinds of node that one pool can make. The provider's list of instance types is not in the API, so
// the kinds that are known are those of nodes in the cluster.
type catalogue struct {
	pool *nodePool
	// bounds holds the pool's requirements and fixed labels, by label.
	bounds map[string][]corev1.NodeSelectorRequirement
	// samples has a node of each known kind, the pool's own first.
	samples []*corev1.Node
	// open is set where the pool admits instance types of which there is no sample.
	open  bool
	zones []zone
	// vast holds plenty of every resource that any node has.
	vast corev1.ResourceList
	// offers is indexed by the labels that were chosen for a pod.
	offers map[string][]*upgrade.Offer
}

// zone is sure where the pool names it, or has a node there.
type zone struct {
	name string
	sure bool
}

func newCatalogue(s *snapshot.Snapshot, pool *nodePool, own []*corev1.Node) *catalogue {
	c := &catalogue{
		pool: pool, bounds: map[string][]corev1.NodeSelectorRequirement{},
		vast: corev1.ResourceList{}, offers: map[string][]*upgrade.Offer{},
	}
	for _, r := range pool.Spec.Template.Spec.Requirements {
		c.bounds[r.Key] = append(c.bounds[r.Key], r)
	}
	fixed := labels.Merge(pool.Spec.Template.Metadata.Labels, labels.Set{poolLabel: pool.Name})
	for key, value := range fixed {
		c.bounds[key] = append(c.bounds[key], oneOf(key, value))
	}
	kinds := map[string]bool{}
	types := map[string]bool{}
	for _, node := range slices.Concat(own, views.Nodes.List(s)) {
		for name := range node.Status.Allocatable {
			c.vast[name] = *resource.NewQuantity(1<<48, resource.DecimalSI)
		}
		size := node.Labels[corev1.LabelInstanceTypeStable]
		kind := cmp.Or(size, node.Status.Allocatable.Cpu().String()+"/"+node.Status.Allocatable.Memory().String())
		if poolNameOf(node) != "" && !kinds[kind] && c.couldMake(node) {
			kinds[kind] = true
			types[size] = true
			c.samples = append(c.samples, node)
		}
	}
	listed := c.values(corev1.LabelInstanceTypeStable)
	c.open = len(listed) == 0 || slices.ContainsFunc(listed, func(size string) bool { return !types[size] })
	c.findZones(views.Nodes.List(s))
	return c
}

func (c *catalogue) findZones(nodes []*corev1.Node) {
	const key = corev1.LabelTopologyZone
	sure := map[string]bool{}
	for _, name := range c.values(key) {
		sure[name] = true
	}
	for _, node := range nodes {
		if name := node.Labels[key]; name != "" && meetsAll(c.bounds[key], name) {
			sure[name] = sure[name] || poolNameOf(node) == c.pool.Name
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sure)) {
		c.zones = append(c.zones, zone{name, sure[name]})
	}
	if len(c.zones) == 0 {
		c.zones = []zone{{sure: true}}
	}
}

// couldMake tells whether the pool admits the instance type of a node.
func (c *catalogue) couldMake(node *corev1.Node) bool {
	for key, bounds := range c.bounds {
		value, labelled := node.Labels[key]
		if !isOfInstanceType(key) || !labelled && poolNameOf(node) == c.pool.Name {
			continue
		}
		if labelled && !meetsAll(bounds, value) || !labelled && len(c.values(key)) > 0 {
			return false
		}
	}
	return true
}

// values returns those that the pool lists for a label and admits.
func (c *catalogue) values(key string) []string { return candidates(c.bounds[key]) }

// offersFor gives the known kinds in each zone, and a guess where there may be others, with labels that suit the pod.
func (c *catalogue) offersFor(spec *corev1.PodSpec) []*upgrade.Offer {
	terms := termsOf(spec)
	if len(terms) == 1 {
		return c.offersWith(c.choose(terms[0]))
	}
	var offers []*upgrade.Offer
	for _, term := range terms {
		offers = append(offers, c.offersWith(c.choose(term))...)
	}
	return offers
}

// choose picks, for each label that the pod asks about and that Karpenter can set, a value that suits pod and pool.
func (c *catalogue) choose(wants map[string][]corev1.NodeSelectorRequirement) labels.Set {
	chosen := labels.Set{}
	for key, wanted := range wants {
		if key == corev1.LabelHostname || isZone(key) || c.bounds[key] == nil && !isProviders(key) {
			continue
		}
		if values := candidates(slices.Concat(wanted, c.bounds[key])); len(values) > 0 {
			chosen[key] = values[0]
		} else if len(candidates(wanted)) == 0 && c.open {
			if value, found := invent(slices.Concat(wanted, c.bounds[key])); found {
				chosen[key] = value
			}
		}
	}
	return chosen
}

func (c *catalogue) offersWith(chosen labels.Set) []*upgrade.Offer {
	signature := chosen.String()
	if offers, known := c.offers[signature]; known {
		return offers
	}
	var offers []*upgrade.Offer
	for _, z := range c.zones {
		for _, sample := range c.samples {
			node := c.template(sample, z.name, chosen, false)
			node.Status.Capacity = sample.Status.Capacity
			node.Status.Allocatable = sample.Status.Allocatable
			offers = append(offers, &upgrade.Offer{Node: node, Like: sample, Guess: !z.sure})
		}
		if c.open {
			like := &corev1.Node{}
			if len(c.samples) > 0 {
				like = c.samples[0]
			}
			node := c.template(like, z.name, chosen, true)
			node.Status.Allocatable = c.vast
			offers = append(offers, &upgrade.Offer{Node: node, Guess: true})
		}
	}
	for i, offer := range offers {
		offer.Node.Name = fmt.Sprintf("%s-%d.%d", c.pool.Name, len(c.offers), i)
	}
	c.offers[signature] = offers
	return offers
}

// template gives a new node the provider's labels of a sample, and the pool's labels and taints as they are now. The
// labels that describe the instance type can be chosen only for a type that is a guess.
func (c *catalogue) template(sample *corev1.Node, zone string, chosen labels.Set, guess bool) *corev1.Node {
	node := &corev1.Node{}
	node.Spec.Taints = c.pool.Spec.Template.Spec.Taints
	node.Status.NodeInfo = sample.Status.NodeInfo
	node.Labels = map[string]string{corev1.LabelHostname: "", corev1.LabelOSStable: "linux"}
	for key, value := range sample.Labels {
		if isProviders(key) {
			node.Labels[key] = value
		}
		if isZone(key) && zone != "" {
			node.Labels[key] = zone
		}
	}
	for key, bounds := range c.bounds {
		value, labelled := node.Labels[key]
		if values := c.values(key); len(values) > 0 && (!labelled || !meetsAll(bounds, value)) {
			node.Labels[key] = values[0]
		}
	}
	for key, value := range chosen {
		if guess || !isOfInstanceType(key) {
			node.Labels[key] = value
		}
	}
	if zone != "" {
		node.Labels[corev1.LabelTopologyZone] = zone
	}
	return node
}
