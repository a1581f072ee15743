package sim

import (
	"cmp"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// lane is a group of nodes of which only so many are out at once. Lanes roll side by side.
type lane struct{ width int }

// readLanes gives each of OpenShift's pools a lane, unless the user has set a limit; elsewhere all workers share one.
// Managers have none, and neither have nodes that no pool is going to roll, so each of those goes alone.
func (w *World) readLanes() {
	w.lanes = make([]*lane, len(w.cluster.Nodes))
	pools := views.PoolsOfNodes(w.snapshot)
	if w.hop.Name != upgrade.OpenShift || w.hop.MaxUnavailableGiven || len(pools) == 0 {
		shared := &lane{w.hop.MaxUnavailable}
		for _, node := range w.order[w.managers:] {
			w.lanes[node.ID] = shared
		}
		return
	}
	members := map[*views.MachineConfigPool]int{}
	lanes := map[*views.MachineConfigPool]*lane{}
	for _, pool := range pools {
		members[pool]++
	}
	for pool, count := range members {
		if !pool.Spec.Paused {
			lanes[pool] = &lane{pool.MaxUnavailable(count)}
		}
	}
	for _, node := range w.order[w.managers:] {
		w.lanes[node.ID] = lanes[pools[node.Object.Name]]
	}
}

// hasRoomFor tells whether another node may go out.
func (p *play) hasRoomFor(node *placement.Node) bool {
	if len(p.window) == 0 {
		return true
	}
	own := p.lanes[node.ID]
	out := 0
	for _, t := range p.window {
		if p.lanes[t.node.ID] == own {
			out++
		}
	}
	return own != nil && p.lanes[p.window[0].node.ID] != nil && out < cmp.Or(p.MaxUnavailable, own.width)
}

// drains tells whether the upgrade drains a node.
func (w *World) drains(node *placement.Node) bool {
	return w.hop.Strategy != upgrade.Restart && w.hop.Upgrades(node.Object)
}
