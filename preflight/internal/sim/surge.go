package sim

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
)

// prepareGroup does what an upgrader does once, before the first of a group's turns. The queue begins with that turn.
func (p *play) prepareGroup(group *upgrade.NodeGroup, queue []*placement.Node) {
	if p.prepared[group] {
		return
	}
	p.prepared[group] = true
	if !group.CordonsAll {
		return
	}
	zones := map[string]bool{}
	for _, node := range queue {
		if p.groupOf(node) != group {
			continue
		}
		if zone := node.Object.Labels[corev1.LabelTopologyZone]; group.Strategy == upgrade.Surge && !zones[zone] {
			zones[zone] = true
			p.joinSuccessor(node)
		}
		p.setNode(node, true, true)
	}
}

// addSurgeNode adds the node that makes up for one that is about to be drained, if the group has one to spare.
func (p *play) addSurgeNode(t *turn) {
	group := t.group
	if group.Strategy != upgrade.Surge || group.OnDemand {
		return
	}
	if group.Reimages {
		if len(p.standIns[group]) < cmp.Or(p.MaxUnavailable, group.MaxUnavailable) {
			made := p.copyOf(t.node, standIn)
			p.standIns[group] = append(p.standIns[group], made.node)
			p.upgraded[made.node] = true
			p.join(made)
		}
		return
	}
	surged := 0
	for _, other := range p.window {
		if other.group == group && other.surged {
			surged++
		}
	}
	if group.MaxSurge == 0 || surged < group.MaxSurge {
		t.surged = true
		p.joinSuccessor(t.node)
	}
}

// dismissStandIns closes the stand-ins of the other groups, whose rolls are over. Their own drains are not played:
// their pods fit on the last node that came back empty.
func (p *play) dismissStandIns(except *upgrade.NodeGroup) {
	for group, nodes := range p.standIns {
		if group == except || p.hop.MaxUnavailableGiven {
			continue
		}
		for _, node := range nodes {
			p.setNode(node, true, true)
		}
		delete(p.standIns, group)
	}
}
