package longhorn

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Obstacle is a volume that keeps Longhorn from releasing a node.
type Obstacle struct {
	Volume *Volume
	Node   *corev1.Node
	Reason string
	// Cause is the first half of a finding's message.
	Cause string
	// Doubt is empty when the obstacle is certain. Otherwise it completes "it depends on …".
	Doubt    string
	Evidence []string
	Remedy   report.Remedy

	// peers are the cordoned nodes with a good copy. Any of them in service ends the obstacle.
	peers []string
}

func (st *Storage) findObstacles() {
	stored, attached := map[string][]*Volume{}, map[string][]*Volume{}
	for _, volume := range st.Volumes {
		if volume.DeletionTimestamp != nil {
			continue
		}
		for _, replica := range volume.Replicas {
			if here := stored[replica.Spec.Node]; st.counts(replica) && (len(here) == 0 || here[len(here)-1] != volume) {
				stored[replica.Spec.Node] = append(here, volume)
			}
		}
		if volume.Status.State == "attached" {
			attached[volume.Status.Node] = append(attached[volume.Status.Node], volume)
		}
	}
	users, disks := st.claimUsers(), st.disks()
	for _, node := range st.hop.Nodes {
		if !st.guarded(node.Name) {
			continue
		}
		var found []*Obstacle
		for _, volume := range attached[node.Name] {
			found = append(found, st.lingeringEngine(volume, node, users))
		}
		if views.LonghornReplicas.CompleteIn(st.snapshot, st.Namespace) {
			found = append(found, st.replicaObstacles(node, stored[node.Name], disks)...)
		}
		st.byNode[node.Name] = slices.DeleteFunc(found, func(o *Obstacle) bool { return o == nil })
		st.Obstacles = append(st.Obstacles, st.byNode[node.Name]...)
	}
}

// counts tells whether the drain policy looks at a replica. One that never held data needs no peer.
func (st *Storage) counts(replica *views.LonghornReplica) bool {
	switch st.Policy {
	case "", AlwaysAllow:
		return false
	case EvictAll:
		return true
	case AllowStopped:
		if replica.Spec.DesireState == "stopped" && replica.Status.State == "stopped" {
			return false
		}
	}
	return replica.Spec.HealthyAt != "" || replica.Spec.FailedAt != ""
}

func (st *Storage) replicaObstacles(node *corev1.Node, volumes []*Volume, disks []disk) []*Obstacle {
	var obstacles []*Obstacle
	var leaving []*Volume
	for _, volume := range volumes {
		switch last := st.lastReplica(volume, node); {
		case last != nil && (!st.Evicts() || len(volume.HealthyNodes()) == 0):
			obstacles = append(obstacles, last)
		case last != nil || st.Policy == EvictAll:
			leaving = append(leaving, volume)
		}
	}
	return append(obstacles, st.evict(leaving, node, disks)...)
}

// lastReplica returns nil if the volume has a good copy on another node that is in service and guarded by its own budget.
func (st *Storage) lastReplica(volume *Volume, node *corev1.Node) *Obstacle {
	o := &Obstacle{Volume: volume, Node: node, Reason: "last-replica"}
	for _, name := range volume.HealthyNodes() {
		peer := views.Nodes.Get(st.snapshot, "", name)
		state := "is cordoned"
		switch {
		case name == node.Name:
			continue
		case peer == nil:
			state = "no longer exists"
		case !views.NodeReady(peer):
			state = "is not Ready"
		case !st.guarded(name):
			state = "has no running instance manager"
		case st.turns.InService(peer, node) == upgrade.Surely:
			return nil
		case st.turns.InService(peer, node) == upgrade.Maybe:
			o.Doubt = "whether " + name + " is upgraded and uncordoned first"
			fallthrough
		default:
			o.peers = append(o.peers, name)
		}
		o.Evidence = append(o.Evidence, "the copy on "+name+" doesn't count, since that node "+state)
	}
	st.explainLast(o)
	return o
}

func (st *Storage) explainLast(o *Obstacle) {
	volume := o.Volume
	o.Cause = o.Node.Name + " holds the last healthy replica of Longhorn volume " + volume.Title()
	o.Evidence = slices.Concat([]string{volume.Summary()}, o.Evidence, []string{st.policyLine()})
	switch {
	case len(volume.HealthyNodes()) == 0:
		o.Reason, o.Cause = "faulted", o.Node.Name+" holds a replica of Longhorn volume "+volume.Title()+", which has no healthy one"
		o.Remedy.Text = SalvageAdvice
	case len(o.peers) > 0:
		o.Remedy = report.Remedy{
			Text:     "Uncordon a node that holds another copy, once you know why it is cordoned.",
			Commands: []string{words.Command("kubectl", "uncordon", "node/"+o.peers[0])},
		}
	case volume.Spec.Replicas == 1:
		o.Remedy = st.AddReplica(volume)
	default:
		o.Remedy.Text = "Let Longhorn rebuild another replica, which needs the volume attached and a disk with room."
	}
	if !volume.InUse() && st.Policy == BlockLast && !st.hop.ReplacesNodes() {
		o.Remedy.Text += " Or, since the node comes back with its disks, set node-drain-policy to " + AllowStopped + "."
		if st.hop.Name == upgrade.Harvester && st.hop.Target.AtLeast("1.4.0") {
			o.Remedy.Text += " The upgrade may make that change itself, unless the harvester chart's values set the policy."
		}
	}
}

// SalvageAdvice is the remedy for a volume with no healthy replica.
const SalvageAdvice = "Salvage the volume or restore it from a backup; delete it only if its data is no longer needed."

// AddReplica is the remedy for a volume of one replica.
func (st *Storage) AddReplica(volume *Volume) report.Remedy {
	if volume.Spec.DataLocality == "strict-local" {
		return report.Remedy{Text: "A strict-local volume can't have a second replica. Stop its workload, with node-drain-policy " + AllowStopped + "."}
	}
	return report.Remedy{
		Text: "Give the volume a second replica, and wait until it is healthy; a detached volume must be attached to build it.",
		Commands: []string{words.Command("kubectl", "--namespace="+st.Namespace, "patch", "volumes.longhorn.io/"+volume.Name,
			"--type=merge", "-p", `{"spec":{"numberOfReplicas":2}}`)},
	}
}

// Summary gives a volume's state and where its good copies are.
func (v *Volume) Summary() string {
	return fmt.Sprintf("the volume is %s and asks for %s; healthy on %s", cmp.Or(v.Status.State, "new"),
		words.Count(v.Spec.Replicas, "replica"), cmp.Or(words.List(v.HealthyNodes()), "no node"))
}

func (st *Storage) policyLine() string {
	policy := st.Policy
	if st.setting("node-drain-policy") == "" {
		policy += " (the default, since the setting is absent)"
	}
	return "under node-drain-policy " + policy + ", Longhorn keeps the instance manager's budget at zero"
}
