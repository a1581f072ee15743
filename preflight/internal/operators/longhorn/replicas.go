package longhorn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// indexNodes finds, for each node, the volumes that the drain policy looks at and the engines that will stay.
func (st *Storage) indexNodes() {
	st.stored = map[string][]*Volume{}
	st.engines = map[string][]*operator.Hold{}
	st.allDisks = st.disks()
	users := st.claimUsers()
	replicasSeen := views.LonghornReplicas.CompleteIn(st.snapshot, st.Namespace)
	for _, volume := range st.Volumes {
		if volume.DeletionTimestamp != nil {
			continue
		}
		for _, name := range st.countedNodes(volume) {
			if replicasSeen && st.guarded(name) {
				st.stored[name] = append(st.stored[name], volume)
			}
		}
		if node := volume.Status.Node; volume.Status.State == "attached" && st.guarded(node) {
			if hold := st.lingeringEngine(volume, node, users); hold != nil {
				st.engines[node] = append(st.engines[node], hold)
			}
		}
	}
}

// countedNodes names the nodes with a replica of the volume that the drain policy looks at.
func (st *Storage) countedNodes(volume *Volume) []string {
	var names []string
	for _, replica := range volume.Replicas {
		if st.counts(volume, replica) && !slices.Contains(names, replica.Spec.Node) {
			names = append(names, replica.Spec.Node)
		}
	}
	return names
}

// counts tells whether the drain policy looks at a replica. One that never held data needs no peer.
func (st *Storage) counts(volume *Volume, replica *views.LonghornReplica) bool {
	switch st.Policy {
	case "", AlwaysAllow:
		return false
	case EvictAll:
		return true
	case AllowStopped:
		stopped := replica.Spec.DesireState == "stopped" && replica.Status.State == "stopped"
		// The drain detaches a strict-local volume, and no other node can attach it, so its replica stops.
		if stopped || volume.isStrictLocal() {
			return false
		}
	}
	return replica.Spec.HealthyAt != "" || replica.Spec.FailedAt != ""
}

// replicaHolds says which replicas keep a cordoned node from being released now.
func (p *play) replicaHolds(node *corev1.Node) []*operator.Hold {
	var holds []*operator.Hold
	var leaving []*Volume
	for _, volume := range p.stored[node.Name] {
		last := !p.hasCopyBeside(volume, node)
		switch {
		case last && (!p.Evicts() || len(volume.HealthyNodes()) == 0):
			holds = append(holds, p.lastReplica(volume, node))
		case last || p.Policy == EvictAll:
			leaving = append(leaving, volume)
		}
	}
	return append(holds, p.evict(leaving, node)...)
}

func (p *play) hasCopyBeside(volume *Volume, node *corev1.Node) bool {
	return slices.ContainsFunc(volume.Replicas, func(replica *views.LonghornReplica) bool {
		return replica.Healthy() && replica.Spec.Node != node.Name && p.discounts(volume, replica.Spec.Node) == ""
	})
}

const isCordoned = "is cordoned"

// discounts says why the good copy on a node doesn't count now, or "". It counts on a node that is in service, and
// guarded by a budget of its own.
func (p *play) discounts(volume *Volume, name string) string {
	peer := views.Nodes.Get(p.snapshot, "", name)
	switch {
	case p.wiped[name] && p.Rebuilds(volume):
		return ""
	case p.wiped[name]:
		return "has been replaced by then, and a detached volume is not rebuilt"
	case peer == nil:
		return "no longer exists"
	case !views.NodeReady(peer):
		return "is not Ready"
	case !p.guarded(name):
		return "has no running instance manager"
	case !p.cluster.Schedulable(name):
		return isCordoned
	}
	return ""
}

// Rebuilds tells whether Longhorn makes up for a copy that goes with its node.
func (st *Storage) Rebuilds(volume *Volume) bool {
	offline := volume.Spec.OfflineRebuilding
	if offline == "" || offline == "ignored" {
		offline = st.setting("offline-replica-rebuilding")
	}
	return volume.InUse() || st.Evicts() || offline == "enabled" || offline == "true" ||
		strings.Contains(strings.ReplaceAll(offline, " ", ""), `"v1":"true"`)
}

func (p *play) lastReplica(volume *Volume, node *corev1.Node) *operator.Hold {
	hold := newHold(volume, "last-replica")
	hold.Cause = node.Name + " holds the last healthy replica of Longhorn volume " + volume.Title()
	hold.Evidence = []string{volume.Summary()}
	var cordonedNow, cordonedByRoll, wiped string
	for _, name := range volume.HealthyNodes() {
		if name == node.Name {
			continue
		}
		why := p.discounts(volume, name)
		hold.Evidence = append(hold.Evidence, "the copy on "+name+" doesn't count, since that node "+why)
		switch {
		case p.wiped[name]:
			wiped = name
		case why == isCordoned && views.Nodes.Get(p.snapshot, "", name).Spec.Unschedulable:
			cordonedNow = cmp.Or(cordonedNow, name)
		case why == isCordoned:
			cordonedByRoll = name
		}
	}
	hold.Evidence = append(hold.Evidence, p.policyLine())
	switch {
	case len(volume.HealthyNodes()) == 0:
		p.explainFaulted(hold, volume, node)
	case cordonedNow != "":
		hold.Remedy.Text = "Uncordon a node that holds another copy, once you know why it is cordoned."
		hold.Remedy.Commands = []string{words.Command("kubectl", "uncordon", "node/"+cordonedNow)}
	case cordonedByRoll != "" && p.cordonsEarly(node, volume):
		hold.Reason = "copies-cordoned"
		hold.Doubt = "whether the pool's other nodes are cordoned, and not only tainted, ahead of their turns"
		hold.Remedy.Text = "Set node-drain-policy to " + EvictLast + ", so that Longhorn copies the volume to a new node."
	case cordonedByRoll != "":
		hold.Remedy.Text = fmt.Sprintf("Upgrade at most %s at a time.", words.Count(len(volume.HealthyNodes())-1, "node"))
	case wiped != "":
		hold.Remedy.Text = "Attach the volume for the upgrade, turn on offline-replica-rebuilding, or set " +
			"node-drain-policy to " + EvictLast + "."
		if p.hop.FateOf(node) == upgrade.Reimaged {
			hold.Doubt = OnSystemDisk
		}
	case p.hop.FateOf(node) != upgrade.Kept && (volume.isStrictLocal() || !p.Rebuilds(volume)):
		hold.Remedy = volume.KeepData() // A second replica would go with its own node.
	case volume.Spec.Replicas == 1:
		hold.Remedy = p.AddReplica(volume)
	default:
		hold.Remedy.Text = "Let Longhorn rebuild another replica, which needs the volume attached and a disk with room."
	}
	if !volume.InUse() && p.Policy == BlockLast && p.hop.FateOf(node) == upgrade.Kept {
		hold.Remedy.Text += " Or, since the node comes back with its disks, set node-drain-policy to " + AllowStopped + "."
	}
	return hold
}

// cordonsEarly tells whether the upgrader closes the nodes of the volume's other copies without draining them yet.
func (st *Storage) cordonsEarly(node *corev1.Node, volume *Volume) bool {
	group := st.hop.GroupOf(node)
	return group != nil && group.CordonsAll && group.MaxUnavailable < len(volume.HealthyNodes())
}

func (st *Storage) explainFaulted(hold *operator.Hold, volume *Volume, node *corev1.Node) {
	hold.Reason = "faulted"
	hold.Cause = node.Name + " holds a replica of Longhorn volume " + volume.Title() + ", which has no healthy one"
	hold.Remedy.Text = SalvageAdvice
	others := slices.DeleteFunc(st.countedNodes(volume), func(name string) bool { return name == node.Name })
	if len(others) > 0 {
		hold.Evidence = append(hold.Evidence, "it holds "+words.List(others)+" in the same way")
	}
}

// OnSystemDisk is the doubt about the replicas of a node that is reimaged.
const OnSystemDisk = "whether Longhorn keeps its replicas on the system disk, which a reimage wipes"

// KeepData is the remedy for a volume whose replicas go with their nodes.
func (v *Volume) KeepData() report.Remedy {
	if v.isStrictLocal() {
		return report.Remedy{Text: "A strict-local volume can't leave its node. Copy its data to another volume, " +
			"or upgrade that node in place."}
	}
	return report.Remedy{Text: "Set node-drain-policy to " + EvictLast + ", and back the volume up."}
}

// SalvageAdvice is the remedy for a volume with no healthy replica.
const SalvageAdvice = "Salvage the volume or restore it from a backup; delete it only if its data is no longer needed."

// AddReplica is the remedy for a volume of one replica.
func (st *Storage) AddReplica(volume *Volume) report.Remedy {
	if volume.isStrictLocal() {
		return report.Remedy{Text: "A strict-local volume can't have a second replica. Set node-drain-policy to " +
			AllowStopped + ", and let its workload stop while the node is out."}
	}
	return report.Remedy{
		Text: "Give the volume a second replica, and wait until it is healthy; " +
			"a detached volume must be attached to build it.",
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
	} else if st.setting("node-drain-policy") == BlockLast && st.Policy == AllowStopped {
		policy += " (which Harvester's upgrade sets first)"
	}
	return "under node-drain-policy " + policy + ", Longhorn keeps the instance manager's budget at zero"
}
