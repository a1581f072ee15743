package sim

import (
	"cmp"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// hasRoomFor tells whether another node may go out. Each group has a limit of its own, and waits for the others
// unless both roll side by side. A limit that the user gave is shared by all the workers.
func (p *play) hasRoomFor(node *placement.Node) bool {
	if len(p.window) == 0 {
		return true
	}
	own := p.groupOf(node)
	shared := p.hop.MaxUnavailableGiven && !own.Managers
	out := 0
	for _, t := range p.window {
		switch {
		case t.group == own || shared && !t.group.Managers:
			out++
		case !own.Parallel || !t.group.Parallel:
			return false
		}
	}
	switch {
	case own.Managers:
		return out < own.MaxUnavailable
	case shared:
		return out < cmp.Or(p.MaxUnavailable, p.hop.MaxUnavailable)
	}
	return out < cmp.Or(p.MaxUnavailable, own.MaxUnavailable)
}

// drains tells whether the upgrade drains a node.
func (w *World) drains(node *placement.Node) bool {
	group := w.groupOf(node)
	return group != nil && group.Strategy != upgrade.Restart
}
