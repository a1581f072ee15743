package sim

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// The reasons for which a node is copied, which also end the copy's name.
const (
	successor = "new"
	addition  = "extra"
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
	if w.copies[key] != nil {
		return w.copies[key]
	}
	// The brackets keep the name apart from every real node's.
	made := &nodeCopy{node: w.cluster.AddCopy(like, like.Object.Name+"("+reason+")"), like: like}
	for _, resident := range w.residents[like] {
		twin := &pod{source: resident.source, owner: resident.owner, claimedBy: -1, next: w.daemonLike(resident)}
		twin.Only = made.node
		w.add(twin, twin.next)
		made.pods = append(made.pods, twin)
	}
	w.copies[key] = made
	return made
}

func (w *World) isCopy(node *placement.Node) bool {
	return node.ID >= len(views.Nodes.List(w.snapshot))
}

// joinSuccessor adds the new node that takes the place of an old one.
func (p *play) joinSuccessor(old *placement.Node) {
	made := p.copyOf(old, successor)
	p.upgraded[made.node] = true
	p.join(made)
}

func (p *play) join(made *nodeCopy) {
	p.setNode(made.node, true, false)
	for i, twin := range made.pods {
		if !p.takesDaemon(made.node, twin) {
			continue
		}
		p.record.watchLike(twin, p.residents[made.like][i])
		p.set(twin, state{variant: twin.next, node: made.node, phase: bound, fresh: true})
		p.bound = append(p.bound, twin)
	}
}
