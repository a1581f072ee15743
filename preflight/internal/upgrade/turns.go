package upgrade

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Chance says whether something holds in every order that the platform may take, in some, or in none.
type Chance int

// The chances, least first.
const (
	Never Chance = iota
	Maybe
	Surely
)

// Turns tells which nodes are in service while another is drained.
type Turns struct {
	fixed    bool
	position map[string]int
}

// Turns indexes the order of the hop's nodes.
func (p *Hop) Turns() Turns {
	turns := Turns{fixed: p.NameOrder, position: make(map[string]int, len(p.Nodes))}
	for i, node := range p.Nodes {
		turns.position[node.Name] = i
	}
	return turns
}

// InService tells whether a node is Ready and uncordoned during another's turn. A cordon lasts until the node's own turn.
func (t Turns) InService(node, during *corev1.Node) Chance {
	position, upgraded := t.position[node.Name]
	switch {
	case node.Name == during.Name || !views.NodeReady(node):
		return Never
	case !node.Spec.Unschedulable:
		return Surely
	case !upgraded:
		return Never
	case !t.fixed:
		return Maybe
	case position < t.position[during.Name]:
		return Surely
	}
	return Never
}

// HarvesterFrom tells whether the cluster runs this Harvester release or a later one. A development build, whose
// version has no numbers, is taken for the newest.
func (p *Hop) HarvesterFrom(release string) bool {
	return p.Name == Harvester && (!p.Version.Known() || p.Version.AtLeast(release))
}

// ReplacesNodes tells whether each node, with its disks, gives way to a new one.
func (p *Hop) ReplacesNodes() bool { return p.Strategy == Surge || p.Strategy == Replace }
