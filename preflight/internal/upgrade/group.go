package upgrade

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Upgrader is a program that rolls nodes.
type Upgrader interface {
	// Name is what --upgrader takes, and Title what a sentence calls it.
	Name() string
	Title() string
	// Views is what the other methods read, beside the nodes. All of it is optional.
	Views() []*snapshot.View
	// Recognise returns a function that says what shows that this upgrader rolls a node, or "" if nothing does.
	Recognise(*snapshot.Snapshot) func(*corev1.Node) string
	// Groups splits nodes, which are all managers or all workers and in name order, into pools, and says how each
	// rolls. The hop has its versions and traits, and no groups yet.
	Groups(*snapshot.Snapshot, *Hop, []*corev1.Node) []*NodeGroup
	// Setting says how to make the upgrader take this many of the group's nodes at once, or "" if that can't be set.
	Setting(group *NodeGroup, atOnce int) string
}

// NodeGroup is a pool of nodes that one upgrader rolls in one way.
type NodeGroup struct {
	// Name is unique in a hop.
	Name string
	// unnamed is set where nothing shows what the upgrader calls the pool.
	unnamed bool
	// Nodes are in the order of the roll, as far as that is known.
	Nodes    []*corev1.Node
	Managers bool
	Upgrader Upgrader
	// Why says what shows the upgrader. Assumed is set where nothing does.
	Why     string
	Assumed bool
	// Notes say where the settings of the roll come from, and which were assumed.
	Notes []string
	Roll
	// Drains replaces Drain for single nodes, by name.
	Drains map[string]Drain
	// Halts holds what keeps the upgrader from taking a node at all, by the node's name.
	Halts map[string]*Objection
	// Warnings are settings that delay the roll or put it at risk.
	Warnings []Objection
	// Other is set where the upgrader has another kind of upgrade, which this cluster will need as well.
	Other *OtherUpgrade
}

// Objection is a fault in an upgrader's own settings.
type Objection struct {
	Reason string
	Object *report.Object
	// Message is a whole finding's for a warning. For a halt it is the first half, to which ", so …" is added.
	Message  string
	Evidence []string
	Remedy   report.Remedy
	// Doubt is set on a halt that may end by itself. It completes "it depends on …".
	Doubt string
	// Blocks makes a blocker of one of a group's Warnings: the roll goes on, but is certain to do harm.
	Blocks bool
}

// OtherUpgrade is an upgrade of the same nodes that rolls them in another way.
type OtherUpgrade struct {
	// Title is what a sentence calls it: "an upgrade of the OS".
	Title string
	Roll  Roll
}

// Halt keeps the upgrader from taking these nodes, unless something does already.
func (g *NodeGroup) Halt(why *Objection, nodes ...*corev1.Node) {
	if g.Halts == nil {
		g.Halts = map[string]*Objection{}
	}
	for _, node := range nodes {
		g.Halts[node.Name] = cmp.Or(g.Halts[node.Name], why)
	}
}

// SetDrain gives one node a drain of its own.
func (g *NodeGroup) SetDrain(node *corev1.Node, drain Drain) {
	if g.Drains == nil {
		g.Drains = map[string]Drain{}
	}
	g.Drains[node.Name] = drain
}

// Note adds to the group's notes.
func (g *NodeGroup) Note(format string, args ...any) {
	g.Notes = append(g.Notes, fmt.Sprintf(format, args...))
}

// Roll is how an upgrader takes the nodes of a group.
type Roll struct {
	Strategy Strategy
	// Reimages is set where a surge node only stands in, while each node is wiped and comes back under its own name.
	Reimages bool
	// OnDemand is set where surge nodes come from the Supplies, and only for pods that fit nowhere else. No drain
	// then begins until each of its pods has a place.
	OnDemand bool
	// MaxSurge, if it is not zero, limits the surge nodes. Any further nodes that go at once are replaced afterwards.
	MaxSurge int
	// CordonsAll is set where every node is cordoned before the first drain, once each zone has a surge node if any.
	CordonsAll bool
	// CordonsOnly is set where a node is cordoned in its turn, though it is not drained.
	CordonsOnly bool
	// KeepsPods is set where only the kubelet restarts, and pods run on.
	KeepsPods bool
	// Validates picks the pods that must be Ready before and after each node. It may be nil.
	Validates func(*corev1.Pod) bool
	// MaxUnavailable is how many nodes are drained at once, whether or not surge nodes make up for them.
	MaxUnavailable int
	Order          Order
	// Parallel is set where the group rolls beside other such groups, and not after them.
	Parallel bool
	Drain    Drain
}

// Strategy says what happens to a node in its turn.
type Strategy string

// The strategies.
const (
	InPlace Strategy = "in-place" // It is drained, and comes back.
	Surge   Strategy = "surge"    // A new node joins, then it is drained and removed.
	Replace Strategy = "replace"  // It is drained and removed, then a new node joins.
	Restart Strategy = "restart"  // It restarts without a drain.
	Retire  Strategy = "retire"   // It is drained and removed, with no successor.
)

// Order says who decides which node of a group goes next.
type Order int

// The orders.
const (
	AnyOrder   Order = iota // The upgrader does, in a way that can't be foreseen.
	FixedOrder              // The upgrader does, and takes them as the group lists them.
	UsersOrder              // The user does, and is assumed to take them as the group lists them.
)

// Fate is what an upgrade does to a node and its disks.
type Fate int

// The fates.
const (
	Untouched Fate = iota // It is not part of the upgrade.
	Kept                  // It is upgraded where it stands, and keeps its disks.
	Reimaged              // It keeps its name, and gets a new system disk.
	Replaced              // It is deleted, and a new node takes its place.
	Retired               // It is deleted, with no successor.
)

// Fate returns what the roll does to each node.
func (r *Roll) Fate() Fate {
	switch {
	case r.Reimages:
		return Reimaged
	case r.Strategy == Surge || r.Strategy == Replace:
		return Replaced
	case r.Strategy == Retire:
		return Retired
	}
	return Kept
}

// Setting says, in the upgrader's own terms, how to take this many nodes at once, or "" if that can't be set.
func (g *NodeGroup) Setting(atOnce int) string {
	if g.Strategy == Retire {
		return fmt.Sprintf("drain at most %d at a time", atOnce)
	}
	pool := *g
	if g.unnamed {
		pool.Name = "<name>"
	}
	return g.Upgrader.Setting(&pool, atOnce)
}

// DrainOf returns how one of the group's nodes is drained.
func (g *NodeGroup) DrainOf(node *corev1.Node) Drain {
	if own, found := g.Drains[node.Name]; found {
		return own
	}
	return g.Drain
}

// Split puts nodes with the same pool name in one group, each with this roll. Groups are in the order of their first
// nodes. Nodes whose pool has no name are called managers or workers in the end.
func Split(nodes []*corev1.Node, roll Roll, poolOf func(*corev1.Node) string) []*NodeGroup {
	var groups []*NodeGroup
	byName := map[string]*NodeGroup{}
	for _, node := range nodes {
		name := poolOf(node)
		if byName[name] == nil {
			byName[name] = &NodeGroup{Name: name, Roll: roll}
			groups = append(groups, byName[name])
		}
		byName[name].Nodes = append(byName[name].Nodes, node)
	}
	return groups
}
