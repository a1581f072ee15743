package sim

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// The reasons for which a node is copied, which also end the copy's name.
const (
	successor = "new"
	addition  = "extra"
	standIn   = "surge"
)

type copyKey struct {
	like   *placement.Node
	reason string
}

// nodeCopy is a new node, with its own pod of each DaemonSet.
type nodeCopy struct {
	node *placement.Node
	like *placement.Node
	pods []*pod
}

func (w *World) copyOf(like *placement.Node, reason string) *nodeCopy {
	key := copyKey{like, reason}
	if w.copies[key] == nil {
		// The brackets keep the name apart from every real node's.
		w.copies[key] = w.equip(w.cluster.AddCopy(like, like.Object.Name+"("+reason+")"), like)
	}
	return w.copies[key]
}

// equip gives a new node the DaemonSet pods of another, which may be nil.
func (w *World) equip(node, like *placement.Node) *nodeCopy {
	made := &nodeCopy{node: node, like: like}
	for _, resident := range w.residents[like] {
		twin := &pod{source: resident.source, owner: resident.owner, claimedBy: -1, next: w.daemonLike(resident)}
		twin.Only = made.node
		w.add(twin, twin.next)
		made.pods = append(made.pods, twin)
	}
	return made
}

func (w *World) isCopy(node *placement.Node) bool {
	return node.ID >= len(views.Nodes.List(w.snapshot))
}

// joinSuccessor adds the new node that takes the place of an old one, unless it is there already.
func (p *play) joinSuccessor(old *placement.Node) *placement.Node {
	made := p.copyOf(old, successor)
	if !made.node.Present {
		p.upgraded[made.node] = true
		p.join(made)
	}
	return made.node
}

// occupy makes a new node present, with its DaemonSet pods taking up their room.
func (p *play) occupy(made *nodeCopy) {
	p.setNode(made.node, true, false)
	for _, twin := range made.pods {
		if p.takesDaemon(made.node, twin) {
			p.set(twin, state{variant: twin.next, node: made.node, phase: bound, fresh: true})
		}
	}
}

// vacate undoes occupy.
func (p *play) vacate(made *nodeCopy) {
	for _, twin := range made.pods {
		p.set(twin, state{variant: twin.next})
	}
	p.setNode(made.node, false, false)
}

// join also has the pods started.
func (p *play) join(made *nodeCopy) {
	p.occupy(made)
	for i, twin := range made.pods {
		if twin.node == nil {
			continue
		}
		p.record.watchLike(twin, p.residents[made.like][i])
		p.bound = append(p.bound, twin)
	}
}
