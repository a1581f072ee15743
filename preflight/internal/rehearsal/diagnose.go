package rehearsal

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// diagnose fills in a stall from the state in which the play is stuck.
func (p *play) diagnose(s *Stall, o obstacle) {
	q := o.pod
	s.Check, s.inevitable = EvictionCheck, !q.fresh
	switch o.kind {
	case closedBudget:
		p.diagnoseBudget(s, q.budgets[0])
	case operatorHold:
		p.diagnoseHold(s, o.hold)
	case twoBudgets:
		diagnoseOverlap(s, q)
	case unmanaged:
		s.Reason, s.cause = "unmanaged", q.title()+" has no controller, and the drain is not forced"
		s.say(0, "kubectl drain refuses a pod without a controller unless it is given --force")
		s.remedy.Text = "Delete the pod or put it under a controller, or let the drain use --force."
	case localStorage:
		s.Reason, s.cause = "empty-dir", s.Object.String()+" has an emptyDir volume, which the drain may not delete"
		s.say(0, "kubectl drain refuses %s unless it is given --delete-emptydir-data", q.title())
		s.remedy.Text = "Let the drain delete emptyDir data (--delete-emptydir-data; deleteEmptyDirData in Rancher)."
	case deadNode:
		ready := views.NodeCondition(s.Node, corev1.NodeReady)
		s.Reason, s.cause = "node-unreachable", "no kubelet on "+s.Node.Name+" can confirm that its pods have ended"
		s.say(0, "%s has been unreachable for %s", s.Node.Name, words.Age(p.since(ready.LastTransitionTime.Time)))
		s.say(0, "the drain waits for %s to go", q.title())
		s.remedy.Text = "Bring the node back. If it is off for good, taint it node.kubernetes.io/out-of-service, or remove it from the cluster."
	case neverEnds, finalizer:
		p.diagnoseLingering(s, q)
	case comesBack:
		s.Reason, s.cause = "tolerates-cordon", s.Object.String()+" tolerates the cordon, and its pod lands on the same node again"
		s.say(0, "%s is placed on %s while that is being drained", q.title(), s.Node.Name)
		s.say(0, "%s drains until the node is empty", p.hop.Title)
		s.remedy.Text = "Narrow the workload's tolerations, so that they don't cover " + corev1.TaintNodeUnschedulable + "."
	}
}

// say adds a line of evidence, at some depth in the chain of causes.
func (s *Stall) say(depth int, format string, args ...any) {
	s.evidence = append(s.evidence, fmt.Sprintf("%*s", 2*depth, "")+fmt.Sprintf(format, args...))
}

func budgetNames(q *pod) []string {
	names := make([]string, len(q.budgets))
	for i, b := range q.budgets {
		names[i] = words.Name(b.object)
	}
	return names
}

func diagnoseOverlap(s *Stall, q *pod) {
	s.Check, s.Reason = OverlapCheck, "overlap"
	s.cause = fmt.Sprintf("budgets %s select the same pod of %s", words.List(budgetNames(q)), q.owner.workload.ref)
	s.say(0, "%s can't be evicted: the Eviction API answers 500 for a pod under more than one budget", q.title())
	for _, b := range q.budgets {
		s.say(1, "%s selects %s", words.Name(b.object), b.selection())
	}
	s.remedy.Text = "Delete all but one of these budgets, or narrow their selectors so that each pod is under one."
}

func (p *play) diagnoseLingering(s *Stall, q *pod) {
	held := foreignFinalizers(q.source)
	if q.phase == terminating {
		s.Reason, s.cause = "stuck-terminating", q.title()+" is terminating and doesn't go"
		s.say(0, "it was due to be gone %s ago", words.Age(p.since(q.source.DeletionTimestamp.Time)))
	} else {
		s.Reason, s.cause = "finalizer", fmt.Sprintf("%s has the finalizer %s", q.title(), words.List(held))
		s.say(0, "the drain waits until %s is gone", q.title())
	}
	if len(held) == 0 {
		s.remedy.Text = "Find out from the node's kubelet why the pod can't be stopped."
		return
	}
	s.say(0, "it stays until another controller removes %s", words.List(held))
	s.remedy.Text = "Check that the controller behind the finalizer is running, and stays so during the upgrade. If it is gone, remove the finalizer."
}

func (p *play) diagnoseHold(s *Stall, hold *operator.Hold) {
	s.Check, s.Reason, s.cause, s.inevitable = hold.Check, hold.Reason, hold.Cause, false
	s.evidence, s.remedy = slices.Clone(hold.Evidence), report.Remedy{Text: hold.Remedy.Text, Commands: slices.Clone(hold.Remedy.Commands)}
	if hold.Refusal != nil {
		s.roomy = !hold.Refusal.Quota && !hold.Refusal.ByTarget
		for _, line := range hold.Refusal.Explain() {
			s.say(1, "%s", line)
		}
	}
	var waited []*pod
	for _, source := range hold.WaitsFor {
		if q := p.podOf(source); q != nil {
			waited = append(waited, q)
		}
	}
	s.focus = append(s.focus, waited...)
	p.explainUnready(s, waited)
}
