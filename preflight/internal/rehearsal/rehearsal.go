// Package rehearsal plays an upgrade on a snapshot, node by node: cordon, evict by the API server's rules, replace as
// the controllers would, place by the scheduler's filters, and bring the node back. It replays with other choices
// to tell a certain stall from a possible one, and with small fixes to prove a remedy.
package rehearsal

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/operators"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Needs returns the evidence without which no roll can be said to complete.
func Needs() []*snapshot.View {
	return []*snapshot.View{views.Nodes.View, views.Pods.View, views.Budgets.View}
}

// Views returns everything that the rehearsal reads.
func Views() []*snapshot.View {
	wanted := append(Needs(),
		views.Namespaces.View, views.Deployments.View, views.ReplicaSets.View, views.StatefulSets.View, views.Jobs.View,
		views.ReplicationControllers.View, views.Quotas.View, views.LimitRanges.View, views.PriorityClasses.View,
		views.Claims.View, views.Volumes.View, views.CSINodes.View, views.MachineConfigPools.View, autoscalerStatus.View)
	for _, model := range operators.All() {
		wanted = append(wanted, model.Views...)
	}
	return snapshot.Distinct(wanted)
}

// Result is a rehearsed upgrade. It is not safe for concurrent use.
type Result struct {
	// Stalls are in the order in which they were found.
	Stalls   []*Stall
	Downtime []Downtime

	inquiry *inquiry
}

// Shared is the one rehearsal of a run. A check that reads it must declare Views.
var Shared = check.Share(func(pass *check.Pass) *Result {
	result := Run(pass.Snapshot, pass.Hop)
	pass.SetRehearsal(result.summary(pass))
	return result
})

// Run rehearses the hop.
func Run(s *snapshot.Snapshot, hop *upgrade.Hop) *Result { return newWorld(s, hop).rehearse() }

func (w *world) rehearse() *Result {
	in := w.inquire(nil)
	in.prescribe()
	result := &Result{Stalls: in.stalls, Downtime: in.downtime(), inquiry: in}
	result.addDrainsUnderWay()
	return result
}

// Waiting returns what a drain of this node would wait for without end, if it ran now.
func Waiting(s *snapshot.Snapshot, hop *upgrade.Hop, nodeName string) []*Stall {
	now := *hop
	now.Strategy = upgrade.InPlace
	w := newWorld(s, &now)
	node := w.cluster.Node(nodeName)
	if node == nil {
		return nil
	}
	in := w.inquire(node)
	in.prescribe()
	return in.stalls
}

// addDrainsUnderWay adds what the nodes that are cordoned already are waiting for. The roll reaches them only in
// their turn, but an upgrade that hangs is draining them now.
func (r *Result) addDrainsUnderWay() {
	const maxUnderWay = 4
	w, tried := r.inquiry.world, 0
	for _, node := range w.order {
		if !node.CordonedAtFirst || w.hop.Strategy == upgrade.Restart || !slices.ContainsFunc(w.podsOn(node), (*pod).isGuarded) {
			continue
		}
		if tried++; tried > maxUnderWay {
			return
		}
		now := w.inquire(node)
		if slices.ContainsFunc(now.stalls, func(s *Stall) bool { return r.find(s.key) == nil }) {
			now.prescribe()
		}
		for _, s := range now.stalls {
			switch known := r.find(s.key); {
			case known == nil:
				s.Certain = false
				s.addDoubt("whether " + node.Object.Name + ", which is cordoned, is drained before the nodes ahead of it")
				r.Stalls = append(r.Stalls, s)
			case known.node != node:
				known.say(0, "%s is cordoned now, and a drain of it waits for the same:", w.hop.NodeTitle(node.Object))
				for _, line := range s.evidence {
					known.say(1, "%s", line)
				}
			}
		}
	}
}

func (q *pod) isGuarded() bool { return !q.staysOnNode() && (len(q.budgets) > 0 || q.claimedBy >= 0) }

func (r *Result) find(key stallKey) *Stall {
	if i := slices.IndexFunc(r.Stalls, func(s *Stall) bool { return s.key == key }); i >= 0 {
		return r.Stalls[i]
	}
	return nil
}

// reporter returns the check that reports a stall in this run, or "" if none that is selected does.
func (s *Stall) reporter(pass *check.Pass) string {
	for _, id := range []string{s.Check, RehearsalCheck} {
		if pass.Selected(id) {
			return id
		}
	}
	return ""
}

// Report reports the stalls that fall to the pass's check.
func (r *Result) Report(pass *check.Pass) {
	for _, s := range r.Stalls {
		if s.reporter(pass) != pass.ID() {
			continue
		}
		pass.Report(s.Finding())
		for _, gap := range s.unseen {
			pass.Missing(gap.view, gap.namespace, "%s", gap.text)
		}
	}
}

func (r *Result) summary(pass *check.Pass) *report.Rehearsal {
	in := r.inquiry
	summary := &report.Rehearsal{Outcome: report.Completes, Strategy: string(in.hop.Strategy), Steps: []report.Step{}}
	if slices.ContainsFunc(Needs(), func(view *snapshot.View) bool { return !view.Complete(in.snapshot) }) || len(r.Gaps()) > 0 {
		summary.Outcome = report.OutcomeUnknown
	}
	stalls := map[*corev1.Node][]*Stall{}
	for _, s := range r.Stalls {
		stalls[s.Node] = append(stalls[s.Node], s)
	}
	for _, node := range in.order {
		step := in.base.steps[node]
		step.Node, step.Outcome = node.Object.Name, report.Completes
		step.CPU.Requested, step.CPU.Allocatable = node.CPU()
		step.Memory.Requested, step.Memory.Allocatable = node.Memory()
		for _, s := range stalls[node.Object] {
			if id := s.reporter(pass); id != "" && !slices.Contains(step.Checks, id) {
				step.Checks = append(step.Checks, id)
			}
			if s.Blocks() {
				step.Outcome = report.Stalls
			} else if step.Outcome != report.Stalls && !in.hop.Drain.DeletesAfterTimeout {
				step.Outcome = report.OutcomeUnknown
			}
		}
		if step.Outcome != report.Completes && summary.StalledAt == "" {
			if summary.Outcome = step.Outcome; step.Outcome == report.Stalls {
				summary.StalledAt = step.Node
			}
		}
		summary.Steps = append(summary.Steps, step)
	}
	return summary
}

// Need is a view that the outcome depends on, in one namespace.
type Need struct {
	View      *snapshot.View
	Namespace string
}

// Gaps returns the evidence that was not read although a budget's return depends on it.
func (r *Result) Gaps() []Need {
	w := r.inquiry.world
	var gaps []Need
	for _, b := range w.budgets {
		if !slices.ContainsFunc(b.pods, w.evicts) || b.held {
			continue
		}
		wanted := []*snapshot.View{views.Quotas.View}
		if slices.ContainsFunc(b.pods, func(q *pod) bool { return q.owner.kind == statefulSet }) {
			wanted = append(wanted, views.StatefulSets.View)
		}
		if slices.ContainsFunc(b.pods, func(q *pod) bool { return q.owner.kind == replicaSet }) {
			wanted = append(wanted, views.ReplicaSets.View)
		}
		for _, view := range wanted {
			if need := (Need{view, b.object.Namespace}); !view.CompleteIn(w.snapshot, need.Namespace) {
				gaps = append(gaps, need)
			}
		}
	}
	return gaps
}

// evicts tells whether the upgrade evicts the pod from the node that it is on in the snapshot.
func (w *world) evicts(q *pod) bool {
	return q.first.holdsNode() && !q.staysOnNode() && w.hop.Strategy != upgrade.Restart && w.hop.Upgrades(q.first.node.Object)
}

// Eviction is a pod that the upgrade evicts, and that no operator model looks after.
type Eviction struct {
	Pod      *corev1.Pod
	Node     *corev1.Node
	Workload *report.Object
	// Bare is set when it has no controller; Job, when that is a Job; Zonal, when a volume ties it to some nodes.
	Bare, Job, Zonal bool
	// ToleratesCordon is set when its replacement may land on the node that is being drained.
	ToleratesCordon bool
}

// Evictions calls visit for each such pod, in the snapshot's order.
func (r *Result) Evictions(visit func(Eviction)) {
	w := r.inquiry.world
	for _, q := range w.pods {
		if q.source != nil && q.claimedBy < 0 && q.phase != terminating && w.evicts(q) {
			visit(Eviction{
				Pod: q.source, Node: q.node.Object, Workload: &q.owner.workload.ref,
				Bare: q.owner.kind == bare, Job: q.owner.kind == job, Zonal: q.Shape.TiedByVolume(),
				ToleratesCordon: q.owner.kind != bare && q.ToleratesCordon(),
			})
		}
	}
}

// Released returns the budgets that allow nothing now, and whose operators will let go of every pod.
func (r *Result) Released() []*policyv1.PodDisruptionBudget {
	w := r.inquiry.world
	stuck := map[*pod]bool{}
	for _, s := range r.Stalls {
		stuck[s.pod] = true
	}
	var released []*policyv1.PodDisruptionBudget
	for _, b := range w.budgets {
		if b.held && b.closedAtFirst && slices.ContainsFunc(b.pods, w.evicts) && !slices.ContainsFunc(b.pods, func(q *pod) bool { return stuck[q] }) {
			released = append(released, b.object)
		}
	}
	return released
}
