// Package sim plays one roll on a snapshot, node by node: cordon, evict by the API server's rules, replace as the
// controllers would, place by the scheduler's filters, and bring the node back. It returns a trace of what happened,
// with the cause of each stall as data. It compares no rolls, and phrases nothing.
package sim

import (
	"cmp"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/cause"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/placement"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/selectors"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Needs returns the evidence without which no roll can be said to complete.
func Needs() []*snapshot.View {
	return []*snapshot.View{views.Nodes.View, views.Pods.View, views.Budgets.View}
}

// Views returns everything that the simulator itself reads.
func Views() []*snapshot.View {
	return append(slices.Concat(Needs(), replacementViews()),
		views.Deployments.View,
		views.ReplicaSets.View,
		views.StatefulSets.View,
		views.Jobs.View,
		views.ReplicationControllers.View,
		views.CSINodes.View,
	)
}

// Plugins are the rules that other packages add to the simulator. A rule returns nil when it has no objection.
type Plugins struct {
	// Operators decide how the pods that they claim leave their nodes. The first to claim a pod has it.
	Operators []operator.Operator
	// Supplies add nodes for pods that fit nowhere. The first that can, does.
	Supplies []*upgrade.Supply
	// Start rules say whether a pod can start on a node that has had its turn, or is new.
	Start []func(*corev1.Pod, *corev1.Node) *cause.Refusal
}

// World is the cluster on which rolls are played. It is built once, and put back after each roll. It is not safe
// for concurrent use.
type World struct {
	snapshot *snapshot.Snapshot
	hop      *upgrade.Hop
	plugins  Plugins
	cluster  *placement.Cluster

	// pods begins with the snapshot's pods, in its order.
	pods      []*pod
	budgets   []*budget
	selecting selectors.Index[*budget]
	owners    map[ownerKey]*owner
	workloads map[ownerKey]*workload

	admission *admission.Chain
	limits    map[limitKey]*limit
	// evictions caches what policies say to each pod's eviction. It is nil where there are none.
	evictions  map[*pod]admission.Verdict
	exclusive  map[*corev1.PersistentVolume]*exclusive
	autoscaled map[*budget][]autoscaled
	// attached holds the names of the volumes that have a VolumeAttachment.
	attached map[string]bool

	// order is the hop's nodes.
	order []*placement.Node
	// joining holds the new nodes that only their start-up taints keep out of service.
	joining []*placement.Node
	// groups is indexed by a node's ID.
	groups []*upgrade.NodeGroup
	// validated holds the pods that an upgrader validates, by its name.
	validated map[string][]*pod
	// copies holds the new nodes that have been made like others.
	copies   map[copyKey]*nodeCopy
	supplies []*supply
	memberOf map[*placement.Node]*supply
	// offered holds the nodes that have been made of each offer.
	offered map[*upgrade.Offer][]*nodeCopy

	// residents are the pods that every node like this one runs.
	residents map[*placement.Node][]*pod
	// finished holds the pods that had ended in the snapshot, by node.
	finished map[*placement.Node][]*pod
	// unsettled are the pods that are waiting for something in the snapshot.
	unsettled []*pod
	// jobs are the pods of Jobs that run, wait for a node, or are about to be cleaned up.
	jobs []*pod

	// parts are made on first use; partOf is indexed by a pod's ID.
	parts  []*Part
	partOf []*Part

	// serial numbers the rolls.
	serial       int32
	touchedPods  []*pod
	touchedNodes []*placement.Node
	// beforeEviction lets a test check every step. It may be nil.
	beforeEviction func(*play, *pod)
}

// New reads a snapshot.
func New(s *snapshot.Snapshot, hop *upgrade.Hop, plugins Plugins) *World {
	w := &World{
		snapshot:  s,
		hop:       hop,
		plugins:   plugins,
		cluster:   placement.New(s),
		owners:    map[ownerKey]*owner{},
		workloads: map[ownerKey]*workload{},
		copies:    map[copyKey]*nodeCopy{},
		residents: map[*placement.Node][]*pod{},
		finished:  map[*placement.Node][]*pod{},
		validated: map[string][]*pod{},
	}
	w.readOrder()
	w.readJoining()
	w.readSupplies()
	w.readBudgets()
	w.readAdmission(hop)
	for _, o := range w.readPods() {
		w.completeOwner(o)
	}
	w.readRollouts()
	// Binding comes last, when every term of affinity and spread is known.
	for _, p := range w.pods {
		w.apply(p, p.first)
	}
	w.noteFirstState()
	w.noteReplacements()
	w.owners = nil
	w.workloads = nil
	return w
}

// Work counts the nodes looked at and the pods moved so far. Callers bound their effort by it, not by the clock.
func (w *World) Work() int64 { return w.cluster.Work }

// readPods returns the pods' owners, in the order of their first pods.
func (w *World) readPods() []*owner {
	sources := views.Pods.List(w.snapshot)
	slots := make([]pod, len(sources))
	var owners []*owner
	for i, source := range sources {
		p := &slots[i]
		p.source = source
		p.owner = w.ownerOf(source)
		if len(p.owner.pods) == 0 {
			owners = append(owners, p.owner)
		}
		p.claimedBy = w.claimant(source)
		p.first = state{variant: w.variantOf(p), node: w.cluster.Node(source.Spec.NodeName)}
		w.readState(p)
		w.add(p, p.first.variant)
		w.noteResident(p)
	}
	return owners
}

// claimant returns the index of the operator that claims a pod, or -1.
func (w *World) claimant(source *corev1.Pod) int8 {
	return int8(slices.IndexFunc(w.plugins.Operators, func(o operator.Operator) bool { return o.Claims(source) }))
}

func (w *World) add(p *pod, v *variant) {
	p.ID = int32(len(w.pods))
	w.pods = append(w.pods, p)
	p.owner.pods = append(p.owner.pods, p)
	for _, b := range v.budgets {
		b.pods = append(b.pods, p)
	}
}

// noteFirstState records what must be known of the snapshot while it is still untouched.
func (w *World) noteFirstState() {
	for _, b := range w.budgets {
		w.reconcile(b)
	}
	chooser := &placement.Chooser{Rand: rand.New(rand.NewPCG(0, 0)), AnyNode: true, Protected: w.isProtected}
	for _, p := range w.pods {
		p.owner.workload.readyAtFirst = p.owner.workload.ready
		if p.phase == owed || p.phase == pending || p.condition == starting || p.isDueToGo() {
			w.unsettled = append(w.unsettled, p)
		}
		if w.endsBySelf(p) {
			w.jobs = append(w.jobs, p)
		}
		if p.phase == finished {
			w.finished[p.node] = append(w.finished[p.node], p)
		}
		if p.phase == pending {
			w.tryAtFirst(p, chooser)
		}
	}
}

// tryAtFirst notes whether a Pending pod fits anywhere in the snapshot, so that no roll has to find that out again.
func (w *World) tryAtFirst(p *pod, chooser *placement.Chooser) {
	node, victims := w.cluster.Schedule(&p.Pod, chooser)
	p.fitsNowhereAtFirst = node == nil
	if node != nil && victims == nil && p.condition == unschedulable {
		p.condition = unexplained
	}
}

// nodeOf returns nil for nil.
func (w *World) nodeOf(object *corev1.Node) *placement.Node {
	if object == nil {
		return nil
	}
	return w.cluster.Node(object.Name)
}

// podOf returns nil for a pod that is not the snapshot's.
func (w *World) podOf(source *corev1.Pod) *pod {
	i, found := slices.BinarySearchFunc(views.Pods.List(w.snapshot), source, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	if !found {
		return nil
	}
	return w.pods[i]
}

// podsOn returns the pods that take up room on a node, in a fixed order.
func (w *World) podsOn(node *placement.Node) []*pod {
	pods := make([]*pod, len(node.Pods))
	for i, placed := range node.Pods {
		pods[i] = w.pods[placed.ID]
	}
	slices.SortFunc(pods, func(a, b *pod) int { return cmp.Compare(a.ID, b.ID) })
	return pods
}
