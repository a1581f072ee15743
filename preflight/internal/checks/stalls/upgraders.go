package stalls

import (
	"fmt"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// This file phrases the causes that lie with the upgrader, and what the autoscalers can't do.

// outcome is the second half of the message.
func (p *phrasing) outcome() string {
	node := p.hop.NodeTitle(p.Node)
	if p.nodeIsAnExample() {
		node = "a node such as " + node
	}
	will := p.will()
	switch p.Cause.(type) {
	case sim.ValidationFails:
		return fmt.Sprintf("%s %s fail its validation and stop at %s", p.hop.RolledBy(p.Node), will, node)
	case sim.UpgraderHalts, sim.NoNodeForPod:
	default:
		if drain := drainOf(p.hop, p.Stall); !drain.NeedsOpenBudgets || drain.DeletesAfterTimeout {
			return fmt.Sprintf("draining %s %s", node, p.consequence())
		}
	}
	verb := "upgrade"
	if p.hop.Removes(p.Node) {
		verb = "replace"
	}
	return fmt.Sprintf("%s %s not %s %s", p.hop.RolledBy(p.Node), will, verb, node)
}

// nodeIsAnExample tells whether the stall is sure to come, but at a node that depends on the upgrader's order.
func (p *phrasing) nodeIsAnExample() bool { return p.Certain && p.Elsewhere != nil }

func (p *phrasing) upgraderHalts(c sim.UpgraderHalts) {
	p.reason = c.Halt.Reason
	p.fault = c.Halt.Message
	p.evidence = slices.Clone(c.Halt.Evidence)
	p.remedy = c.Halt.Remedy
}

func (p *phrasing) validationFails(c sim.ValidationFails) {
	p.fault = title(p.Pod) + " is a critical pod that is not Ready"
	p.say(0, "%s takes no further node while a pod of a system-critical priority class is not Ready",
		p.hop.RolledBy(p.Node))
	p.sayChains(c.Unready)
	p.remedy.Text = "Get the pod Ready, scale its workload to what the nodes can hold, or give it a lower priority class."
}

func (p *phrasing) waitedFor(c sim.WaitedFor) {
	p.reason = c.Exception.Reason
	p.fault = title(p.Pod) + " " + c.Exception.Mark
	p.say(0, "%s doesn't evict such a pod, and waits for it to end", p.hop.RolledBy(p.Node))
	p.remedy = c.Exception.Remedy
}

func (p *phrasing) budgetAtZero(c sim.BudgetAtZero) {
	upgrader := p.hop.RolledBy(p.Node)
	p.fault = words.Name(c.Budget) + " allows no disruption"
	p.say(0, "%s begins no drain while a budget of any pod on the node allows none, as that of %s does",
		upgrader, title(p.Pod))
	switch {
	case c.Held:
		p.say(0, "its operator opens it only once the node is cordoned, and %s cordons nothing before then", upgrader)
		p.remedy.Text = "Cordon each such node by hand in its turn, so that the operator moves the pod, or keep these pods " +
			"on nodes that " + upgrader + " doesn't roll."
	case c.DaemonSet:
		p.say(0, "unlike kubectl drain, %s also evicts the pods of DaemonSets", upgrader)
		p.remedy.Text = "Delete the budget, or narrow its selector so that it leaves out the DaemonSet's pods."
	default:
		p.say(0, "the pod is not Ready, so the Eviction API would let it go, but it is never asked")
		p.remedy.Text = "Get the pod Ready, or set the budget's unhealthyPodEvictionPolicy to AlwaysAllow."
	}
}

func (p *phrasing) noNodeForPod(c sim.NoNodeForPod) {
	name := p.Pod.Workload.String()
	if p.Pod.Name != "" {
		name = p.Pod.Workload.Namespace + "/" + p.Pod.Name
	}
	p.fault = name + " fits on no other node, and on none that can be added"
	p.say(0, "%s begins no drain until every pod of the node has a place, and finds none for this pod of %s",
		p.hop.RolledBy(p.Node), p.Pod.Workload)
	p.sayAll(1, describeNoRoom(p.Pod, c.NoRoom))
	p.remedy.Text = "Make the pod and a pool's template agree on taints, labels, zones and size, " +
		"or make room on another node."
	if i := slices.IndexFunc(c.NoRoom.Supplies, func(r sim.SupplyRefusal) bool { return r.Limit != "" }); i >= 0 {
		full := c.NoRoom.Supplies[i]
		p.remedy.Text = fmt.Sprintf("Raise the %s limit of %s to at least what its nodes have now, "+
			"or make room on another node.",
			full.Limit, full.Supply.Name)
	}
}

// describeSupplies gives a line for each reason for which pools add no node.
func describeSupplies(refusals []sim.SupplyRefusal) []string {
	var causes words.Causes
	for _, r := range refusals {
		causes.Add(r.Supply.Name, r.Supply.Autoscaler+" adds no node: "+describeSupply(r))
	}
	return causes.Lines()
}

func describeSupply(r sim.SupplyRefusal) string {
	switch {
	case r.Supply.Closed != "":
		return r.Supply.Closed
	case r.Limit == upgrade.NodeCount:
		return "one more would exceed the limit on its size"
	case r.Limit != "":
		limit := r.Supply.Limits[r.Limit]
		return fmt.Sprintf("one more would exceed its %s limit of %s", r.Limit, limit.String())
	}
	switch r.Filter {
	case placement.Tainted:
		return "it would be tainted " + r.Taint
	case placement.NotSelected:
		return "it would not match the pod's node selector or node affinity"
	case placement.VolumeElsewhere:
		return "it would be out of reach of the pod's volume"
	case placement.NoCPU, placement.NoMemory, placement.NoOtherResource, placement.NoPodSlot:
		return "it would be too small"
	case placement.PortTaken:
		return "a DaemonSet would hold the pod's host port"
	}
	return "the pod's affinity or spread constraints would rule it out"
}
