package upgrade

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Hop is one upgrade, from the running version to a target: what was detected, with the user's choices applied.
type Hop struct {
	Platform Platform
	Traits
	// Version and Target are in the platform's own numbers.
	Version, Target Version
	// TargetAssumed is set when Target is only the next minor. A finding that rests on it is at most a warning.
	TargetAssumed                bool
	Kubernetes, TargetKubernetes Version
	// Groups are in the order of the roll, managers first. Nodes are theirs, in the likeliest order.
	Groups []*NodeGroup
	Nodes  []*corev1.Node
	// Strategy and Drain are those of the largest group that is drained, of workers if there is one. So Strategy is
	// Restart only where no node is drained. Prefer GroupOf and DrainOf.
	Strategy Strategy
	Drain    Drain
	// NameOrder is set where the user picks the whole order, which is then taken to be that of Nodes.
	NameOrder bool
	// MaxUnavailable is how many workers are out at once in all, if MaxUnavailableGiven says that the user set that.
	MaxUnavailable      int
	MaxUnavailableGiven bool
	// ExpectedManagers is the control-plane size that the user gave, or 0.
	ExpectedManagers int
	Now              time.Time

	underWay bool
	groupOf  map[string]*NodeGroup
}

// NewHop applies a valid request to a snapshot of this platform. The upgrader is the one that the user named, or nil.
func NewHop(s *snapshot.Snapshot, r Request, platform Platform, upgrader Upgrader) (*Hop, error) {
	selector, err := labels.Parse(r.Nodes)
	if err != nil {
		return nil, fmt.Errorf("--nodes: %w", err)
	}
	all := views.Nodes.List(s)
	selected := slices.DeleteFunc(slices.Clone(all), func(node *corev1.Node) bool {
		return !selector.Matches(labels.Set(node.Labels))
	})
	if len(selected) == 0 && len(all) > 0 {
		return nil, fmt.Errorf("--nodes: %q selects none of the %d nodes", r.Nodes, len(all))
	}
	if r.ControlPlaneOnly && slices.ContainsFunc(all, views.IsManager) && !slices.ContainsFunc(selected, views.IsManager) {
		return nil, fmt.Errorf("--nodes: %q selects only workers, and --control-plane-only leaves those "+
			"out; give one of them",
			r.Nodes)
	}
	hop := &Hop{
		Platform: platform, Traits: platform.Traits(), ExpectedManagers: r.Managers, Now: cmp.Or(r.Now, s.CapturedAt),
	}
	if r.Platform == "" || r.Platform == "auto" {
		hop.Hosted = hop.Hosted && !ManagersInSight(s)
	}
	hop.underWay = r.UnderWay
	hop.setVersions(s, r)
	platform.Refine(s, hop)
	hop.Groups = findGroups(s, hop, selected, upgrader)
	hop.applyFlags(r, len(selected), len(all))
	hop.index()
	if r.ControlPlaneOnly {
		return hop.WithoutWorkers(), nil
	}
	return hop, nil
}

func (h *Hop) setVersions(s *snapshot.Snapshot, r Request) {
	h.Target = ParseVersion(r.To)
	h.Kubernetes = kubernetesVersion(s)
	h.Version = h.Platform.Running(s, h.Kubernetes, h.Target)
	if r.From != "" {
		h.Version = ParseVersion(r.From)
		h.Kubernetes = cmp.Or(h.Platform.KubernetesOf(h.Version), h.Kubernetes)
	}
	h.TargetAssumed = r.To == ""
	if h.TargetAssumed && h.Version.Known() {
		h.Target = h.Platform.Next(h.Version)
	}
	h.TargetKubernetes = h.Platform.KubernetesOf(h.Target)
}

// index derives from the groups what the hop holds beside them.
func (h *Hop) index() {
	h.Nodes = rollOrder(h.Groups)
	h.groupOf = map[string]*NodeGroup{}
	largest := &NodeGroup{Managers: true, Roll: Roll{Strategy: InPlace, Order: UsersOrder, Drain: ForcedDrain(0)}}
	for _, group := range h.Groups {
		for _, node := range group.Nodes {
			h.groupOf[node.Name] = group
		}
		if slices.Compare(weightOf(group), weightOf(largest)) > 0 {
			largest = group
		}
	}
	h.Strategy = largest.Strategy
	h.Drain = largest.Drain
	h.NameOrder = !slices.ContainsFunc(h.Groups, func(group *NodeGroup) bool { return group.Order != UsersOrder })
	if !h.MaxUnavailableGiven {
		h.MaxUnavailable = max(largest.MaxUnavailable, 1)
	}
}

// weightOf ranks groups that are drained above others, then workers above managers, then by size.
func weightOf(group *NodeGroup) []int {
	weight := []int{0, 0, len(group.Nodes)}
	if group.Strategy != Restart && len(group.Nodes) > 0 {
		weight[0] = 1
	}
	if !group.Managers {
		weight[1] = 1
	}
	return weight
}

// rollOrder takes the groups one after another, but for those that roll side by side, which come after the managers.
func rollOrder(groups []*NodeGroup) []*corev1.Node {
	var managers, sideBySide, rest []*corev1.Node
	wave := map[*corev1.Node]int{}
	for _, group := range groups {
		switch {
		case group.Parallel:
			for i, node := range group.Nodes {
				wave[node] = i / group.MaxUnavailable
			}
			sideBySide = append(sideBySide, group.Nodes...)
		case group.Managers:
			managers = append(managers, group.Nodes...)
		default:
			rest = append(rest, group.Nodes...)
		}
	}
	slices.SortStableFunc(sideBySide, func(a, b *corev1.Node) int { return wave[a] - wave[b] })
	return slices.Concat(managers, sideBySide, rest)
}

// RolledBy is what a sentence calls the upgrader of a node.
func (h *Hop) RolledBy(node *corev1.Node) string {
	if group := h.GroupOf(node); group != nil && !group.Assumed {
		return group.Upgrader.Title()
	}
	return h.Title
}

// Path returns the platform's legal hops from the running version to the target.
func (h *Hop) Path() []Step { return h.Platform.Path(h.Version, h.Target) }

// GroupOf returns the group of a node, or nil if the node is not part of this upgrade.
func (h *Hop) GroupOf(node *corev1.Node) *NodeGroup { return h.groupOf[node.Name] }

// Upgrades tells whether the node is part of this upgrade.
func (h *Hop) Upgrades(node *corev1.Node) bool { return h.GroupOf(node) != nil }

// Evicts tells whether the upgrade drains the node.
func (h *Hop) Evicts(node *corev1.Node) bool {
	return h.Upgrades(node) && h.GroupOf(node).Strategy != Restart
}

// DrainOf returns how a node is drained. For one that is not part of the upgrade, that is as most are.
func (h *Hop) DrainOf(node *corev1.Node) Drain {
	if group := h.GroupOf(node); group != nil {
		return group.DrainOf(node)
	}
	return h.Drain
}

// FateOf returns what the upgrade does to a node and its disks.
func (h *Hop) FateOf(node *corev1.Node) Fate {
	if group := h.GroupOf(node); group != nil {
		return group.Fate()
	}
	return Untouched
}

// Removes tells whether the node is deleted, with its local disks and its name.
func (h *Hop) Removes(node *corev1.Node) bool {
	return h.FateOf(node) == Replaced || h.FateOf(node) == Retired
}

// WithGroups returns a copy of the hop in which change has been applied to a copy of each group. It may give a group
// other settings or another slice of nodes, and must not write to the slices and maps that the group has.
func (h *Hop) WithGroups(change func(*NodeGroup)) *Hop {
	changed := *h
	changed.Groups = make([]*NodeGroup, len(h.Groups))
	for i, group := range h.Groups {
		own := *group
		change(&own)
		changed.Groups[i] = &own
	}
	changed.index()
	return &changed
}

// WithMaxUnavailable returns a copy of the hop in which one group takes this many nodes at once. Each group then goes
// by its own limit.
func (h *Hop) WithMaxUnavailable(name string, atOnce int) *Hop {
	unlimited := *h
	unlimited.MaxUnavailableGiven = false
	return unlimited.WithGroups(func(group *NodeGroup) {
		if group.Name == name {
			group.MaxUnavailable = max(atOnce, 1)
			group.MaxSurge = 0
		}
	})
}

// NodeTitle is the node's name, with the name that the platform's own tools use where that differs.
func (h *Hop) NodeTitle(node *corev1.Node) string {
	if id := node.Labels[h.InstanceLabel]; id != "" {
		return node.Name + " (" + fmt.Sprintf(h.InstanceFormat, id) + ")"
	}
	return node.Name
}

// WithoutWorkers returns a copy of the hop that moves only the control plane.
func (h *Hop) WithoutWorkers() *Hop {
	changed := *h
	changed.Groups = slices.DeleteFunc(slices.Clone(h.Groups), func(group *NodeGroup) bool { return !group.Managers })
	changed.index()
	return &changed
}
