package sim

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// supply is a source of new nodes.
type supply struct {
	*upgrade.Supply
	// room is what its limits leave, before the roll.
	room map[corev1.ResourceName]float64
}

// delivery is a node that a supply has added.
type delivery struct {
	supply *supply
	offer  *upgrade.Offer
	made   *nodeCopy
}

func (w *World) readSupplies() {
	w.memberOf = map[*placement.Node]*supply{}
	w.offered = map[*upgrade.Offer][]*nodeCopy{}
	for _, given := range w.plugins.Supplies {
		s := &supply{Supply: given, room: map[corev1.ResourceName]float64{}}
		for name, limit := range given.Limits {
			s.room[name] = limit.AsApproximateFloat64() - capacityOf(given.Members, name)
		}
		for _, member := range given.Members {
			w.memberOf[w.nodeOf(member)] = s
		}
		w.supplies = append(w.supplies, s)
	}
}

func capacityOf(nodes []*corev1.Node, name corev1.ResourceName) (sum float64) {
	for _, node := range nodes {
		sum += upgrade.CapacityOf(node, name)
	}
	return sum
}

// charge changes what a supply's nodes add up to, by a node that comes (1) or goes (-1).
func (p *play) charge(s *supply, node *corev1.Node, sign float64) {
	if s == nil {
		return
	}
	for name := range s.room {
		p.charged[ledger{s, name}] += sign * upgrade.CapacityOf(node, name)
	}
}

// ledger names one limit of one supply.
type ledger struct {
	supply *supply
	name   corev1.ResourceName
}

// exceeded returns the first limit of the supply that a node would break, or "".
func (p *play) exceeded(s *supply, node *corev1.Node) corev1.ResourceName {
	const rounding = 1e-6
	for _, name := range slices.Sorted(maps.Keys(s.room)) {
		if need := upgrade.CapacityOf(node, name); need > s.room[name]-p.charged[ledger{s, name}]+rounding {
			return name
		}
	}
	return ""
}

// isNearLimit tells whether a supply, which may be nil, could not add another node like this one.
func (p *play) isNearLimit(s *supply, like *placement.Node) bool {
	return s != nil && p.exceeded(s, like.Object) != ""
}

// leastNode returns the smallest node that could hold a pod.
func leastNode(q *pod) *corev1.Node {
	requests := resourcehelper.PodRequests(&corev1.Pod{Spec: *q.Spec}, resourcehelper.PodResourcesOptions{})
	return &corev1.Node{Status: corev1.NodeStatus{Capacity: requests}}
}

// hasOwnNode tells whether a supply is sure to start a node for this pod alone.
func (w *World) hasOwnNode(q *pod) bool {
	source := q.source
	if source == nil && len(q.owner.pods) > 0 {
		source = q.owner.pods[0].source
	}
	return source != nil && slices.ContainsFunc(w.supplies, func(s *supply) bool {
		return s.Dedicated != nil && s.Dedicated(source)
	})
}

// autoscale finds a new node for a pod that fits on none. A pod that is placed without a node runs on one of which
// nothing is known.
func (p *play) autoscale(q *pod) (node *placement.Node, placed bool) {
	if p.housed[q] {
		return nil, true
	}
	if q.doubt.Kind == cause.OtherScheduler && !p.cluster.Pinned(q.Shape) {
		return nil, true // Its filters need not be ours. The roll is optimistic, or the pod would not have come this far.
	}
	if !p.mayAsk(q) || p.unsupplied[q.variant] == p.round+1 {
		return nil, false
	}
	// An upgrader that makes nodes on demand does so as surely as another makes a successor.
	group := p.groupOf(q.left)
	node, placed = p.supplyNode(q, q.left, group != nil && group.OnDemand)
	if !placed {
		p.unsupplied[q.variant] = p.round + 1
	}
	return node, placed
}

// mayAsk tells whether the pod is one for an autoscaler. That has had its chance with a pod that has long waited.
func (p *play) mayAsk(q *pod) bool {
	hadItsChance := !q.fresh && q.condition == unschedulable
	return len(p.supplies) > 0 && q.Only == nil && !hadItsChance
}

// supplyNode adds a node that takes the pod, by choice one like the node that the pod comes from.
func (p *play) supplyNode(q *pod, from *placement.Node, sure bool) (node *placement.Node, placed bool) {
	for s, offer := range p.offersFor(q, from) {
		if p.refusalBy(s, offer, q).Filter != placement.Fits {
			continue
		}
		if offer == nil || offer.Guess {
			return nil, p.optimistic()
		}
		if !sure && !p.optimistic() {
			return nil, false
		}
		made := p.nextNode(offer)
		p.supplied = append(p.supplied, delivery{s, offer, made})
		p.taken[offer]++
		p.charge(s, offer.Node, 1)
		p.upgraded[made.node] = sure
		p.join(made)
		return made.node, true
	}
	return nil, false
}

// withdrawSupplied takes back the nodes that were added since the list had this length, and that are still empty.
func (p *play) withdrawSupplied(length int) {
	for _, d := range p.supplied[length:] {
		p.vacate(d.made)
		p.taken[d.offer]--
		p.charge(d.supply, d.offer.Node, -1)
	}
	p.supplied = p.supplied[:length]
}

// offersFor yields what the open supplies offer: first nodes like the given one, then other known kinds, then guesses.
// The offer is nil for a supply of whose nodes nothing is known.
func (p *play) offersFor(q *pod, like *placement.Node) iter.Seq2[*supply, *upgrade.Offer] {
	const ranks = 3
	rank := func(s *supply, offer *upgrade.Offer) int {
		const size = corev1.LabelInstanceTypeStable
		switch {
		case offer == nil || offer.Guess:
			return 2
		case like != nil && p.memberOf[like] == s && offer.Node.Labels[size] == like.Object.Labels[size]:
			return 0
		}
		return 1
	}
	return func(yield func(*supply, *upgrade.Offer) bool) {
		for wanted := range ranks {
			for _, s := range p.supplies {
				if s.Closed != "" || s.Dedicated != nil {
					continue
				}
				for _, offer := range s.offers(q) {
					if rank(s, offer) == wanted && !yield(s, offer) {
						return
					}
				}
			}
		}
	}
}

func (s *supply) offers(q *pod) []*upgrade.Offer {
	if s.Offers == nil {
		return []*upgrade.Offer{nil}
	}
	return s.Offers(q.Spec)
}

// SupplyRefusal says why a supply has no node for a pod.
type SupplyRefusal struct {
	Supply *upgrade.Supply
	// Filter is what its new nodes have against the pod, or ByCaller if the supply is closed or at a limit.
	Filter placement.Filter
	Taint  string
	Limit  corev1.ResourceName
}

// refusalBy tries the pod on a node of one offer, and takes that node away again.
func (p *play) refusalBy(s *supply, offer *upgrade.Offer, q *pod) SupplyRefusal {
	refusal := SupplyRefusal{Supply: s.Supply}
	if offer == nil && p.cluster.Pinned(q.Shape) {
		refusal.Filter = placement.NotSelected
	} else if offer != nil {
		refusal.Filter, refusal.Taint = p.cluster.Admits(q.Shape, offer.Node)
	}
	if refusal.Filter != placement.Fits {
		return refusal
	}
	if offer == nil || offer.Guess {
		refusal.Limit = p.exceeded(s, leastNode(q))
	} else {
		refusal.Limit = p.exceeded(s, offer.Node)
	}
	if refusal.Limit != "" {
		refusal.Filter = placement.ByCaller
	} else if offer != nil {
		made := p.nextNode(offer)
		p.occupy(made)
		refusal.Filter = p.cluster.FilterOn(q.Shape, made.node)
		p.vacate(made)
	}
	return refusal
}

// nextNode returns a node of this offer that the play has not used yet. Later plays use the same ones again.
func (p *play) nextNode(offer *upgrade.Offer) *nodeCopy {
	if p.taken[offer] == len(p.offered[offer]) {
		like := p.nodeOf(offer.Like)
		csiName := ""
		if like != nil {
			csiName = like.Object.Name
		}
		name := fmt.Sprintf("%s(new %d)", offer.Node.Name, len(p.offered[offer])+1)
		p.offered[offer] = append(p.offered[offer], p.equip(p.cluster.AddLike(offer.Node, name, csiName), like))
	}
	return p.offered[offer][p.taken[offer]]
}

// mayScaleFor tells whether an autoscaler could help the pod now.
func (p *play) mayScaleFor(q *pod) bool {
	if !p.mayAsk(q) {
		return false
	}
	for s, offer := range p.offersFor(q, nil) {
		if p.refusalBy(s, offer, q).Filter == placement.Fits {
			return true
		}
	}
	return false
}

func (w *World) scalingDoubt() cause.Doubt {
	var names []string
	for _, s := range w.supplies {
		if s.Dedicated == nil && !slices.Contains(names, s.Autoscaler) {
			names = append(names, s.Autoscaler)
		}
	}
	return cause.Doubt{Kind: cause.AutoscalerMayAdd, About: strings.Join(names, " or ")}
}

// whyUnsupplied gives the nearest miss of each supply. It is empty if one of them could help.
func (p *play) whyUnsupplied(q *pod) []SupplyRefusal {
	if !p.mayAsk(q) {
		return nil
	}
	var refusals []SupplyRefusal
	for _, s := range p.supplies {
		if s.Dedicated != nil {
			continue
		}
		nearest := SupplyRefusal{Supply: s.Supply, Filter: placement.ByCaller}
		if s.Closed == "" {
			for i, offer := range s.offers(q) {
				refusal := p.refusalBy(s, offer, q)
				if refusal.Filter == placement.Fits {
					return nil
				}
				if i == 0 || nearest.Limit == "" && (refusal.Limit != "" || refusal.Filter > nearest.Filter) {
					nearest = refusal
				}
			}
		}
		refusals = append(refusals, nearest)
	}
	return refusals
}

// toSupply ties a pod to every node of its pool, which may be nil, if that has limits: even an empty node's turn
// makes room under them.
func (t *ties) toSupply(q *pod, s *supply) {
	if s == nil || len(s.Limits) == 0 || !t.share(q, s) {
		return
	}
	for _, member := range s.Members {
		t.toNode(q, t.world.nodeOf(member))
	}
}
