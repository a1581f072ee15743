package upgrade

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// claim is an upgrader's share of the nodes.
type claim struct {
	upgrader Upgrader
	// shows says what shows that a node is the upgrader's, or "".
	shows   func(*corev1.Node) string
	assumed bool
}

// findGroups gives each node to the first upgrader that recognises it, and has each upgrader split its own.
func findGroups(s *snapshot.Snapshot, hop *Hop, nodes []*corev1.Node, given Upgrader) []*NodeGroup {
	claims := claimsOf(s, hop, given)
	var groups []*NodeGroup
	for _, managers := range []bool{true, false} {
		shares := make([][]*corev1.Node, len(claims))
		for _, node := range nodes {
			if views.IsManager(node) == managers {
				i := slices.IndexFunc(claims, func(c claim) bool { return c.shows(node) != "" })
				shares[i] = append(shares[i], node)
			}
		}
		first := len(groups)
		for i, c := range claims {
			if len(shares[i]) == 0 {
				continue
			}
			for _, group := range c.upgrader.Groups(s, hop, shares[i]) {
				group.Managers = managers
				group.Upgrader = c.upgrader
				group.Why = c.shows(group.Nodes[0])
				group.Assumed = c.assumed
				groups = append(groups, group)
			}
		}
		slices.SortStableFunc(groups[first:], func(a, b *NodeGroup) int { return cmp.Compare(firstName(a), firstName(b)) })
	}
	nameApart(groups)
	return groups
}

// claimsOf ends with a claim that takes every node.
func claimsOf(s *snapshot.Snapshot, hop *Hop, given Upgrader) []claim {
	if given != nil {
		return []claim{{upgrader: given, shows: func(*corev1.Node) string { return "--upgrader says so" }}}
	}
	var claims []claim
	for _, upgrader := range hop.Platform.Upgraders() {
		claims = append(claims, claim{upgrader: upgrader, shows: upgrader.Recognise(s)})
	}
	usual := func(*corev1.Node) string { return "nothing in the API shows what rolls these nodes" }
	return append(claims, claim{upgrader: claims[len(claims)-1].upgrader, shows: usual, assumed: true})
}

func firstName(group *NodeGroup) string { return slices.MinFunc(group.Nodes, byName).Name }

func byName(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) }

// nameApart names the groups that have no name, and numbers those that share one.
func nameApart(groups []*NodeGroup) {
	seen := map[string]int{}
	for _, group := range groups {
		group.unnamed = group.Name == ""
		switch {
		case group.Name == "" && group.Managers:
			group.Name = "managers"
		case group.Name == "":
			group.Name = "workers"
		}
		seen[group.Name]++
		if seen[group.Name] > 1 {
			group.Name += fmt.Sprintf(" (%d)", seen[group.Name])
		}
	}
}

// applyFlags lets what the user gave win over what was detected.
func (h *Hop) applyFlags(r Request, selected, all int) {
	if r.MaxUnavailable != "" {
		limit := intstr.Parse(r.MaxUnavailable)
		scaled, _ := intstr.GetScaledValueFromIntOrPercent(&limit, selected, false) // Validate has checked it.
		h.MaxUnavailable = max(scaled, 1)
		h.MaxUnavailableGiven = true
	}
	for _, group := range h.Groups {
		if all == 1 && group.Strategy == InPlace && r.Strategy == "" {
			group.Strategy = Restart
			group.Notes = append(group.Notes, "a lone node has nowhere to drain to, so it is taken to restart")
		}
		if r.Strategy != "" {
			group.setStrategy(Strategy(r.Strategy))
		}
		if h.MaxUnavailableGiven && !group.Managers {
			group.MaxUnavailable = h.MaxUnavailable
			group.MaxSurge = 0
			group.Notes = append(group.Notes, "--max-unavailable sets how many go at once")
		}
		group.MaxUnavailable = min(max(group.MaxUnavailable, 1), len(group.Nodes))
		group.Drain = r.applyTo(group.Drain)
		for name, drain := range group.Drains {
			group.Drains[name] = r.applyTo(drain)
		}
	}
}

// setStrategy drops what was particular to the upgrader's own strategy, if the user names another.
func (g *NodeGroup) setStrategy(strategy Strategy) {
	g.Note("--strategy sets the strategy")
	if strategy == g.Strategy {
		return
	}
	g.Roll = Roll{
		Strategy: strategy, MaxUnavailable: g.MaxUnavailable, Order: g.Order, Parallel: g.Parallel, Drain: g.Drain,
		Validates: g.Validates,
		// In a blue/green change the old pool takes no more pods once the new one is there.
		CordonsAll: strategy == Retire,
	}
	g.Other = nil
	if strategy == Retire {
		// The old pool is emptied and deleted, so what its upgrader asks of a rolling replacement doesn't apply.
		g.Validates = nil
		g.Halts = nil
		g.Warnings = nil
		g.Notes = g.Notes[len(g.Notes)-1:]
	}
}

func (r Request) applyTo(drain Drain) Drain {
	drain.Force = ptr.Deref(r.DrainForce, drain.Force)
	drain.DeleteEmptyDir = ptr.Deref(r.DrainDeleteEmptyDir, drain.DeleteEmptyDir)
	drain.Timeout = ptr.Deref(r.DrainTimeout, drain.Timeout)
	drain.DeletesAfterTimeout = drain.DeletesAfterTimeout && drain.Timeout > 0
	return drain
}
