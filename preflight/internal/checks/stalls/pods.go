package stalls

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// This file phrases the causes that lie in the pod itself, its node or its operator.

func (p *phrasing) unmanaged() {
	p.fault = title(p.Pod) + " has no controller, and the drain is not forced"
	p.failsAtOnce = true
	p.say(0, "kubectl drain refuses a pod without a controller unless it is given --force")
	p.remedy.Text = "Delete the pod or put it under a controller, or let the drain use --force."
}

func (p *phrasing) emptyDir() {
	p.fault = p.Pod.Workload.String() + " has an emptyDir volume, which the drain may not delete"
	p.failsAtOnce = true
	p.say(0, "kubectl drain refuses %s unless it is given --delete-emptydir-data", title(p.Pod))
	p.remedy.Text = "Let the drain delete emptyDir data (--delete-emptydir-data; deleteEmptyDirData in Rancher)."
}

func (p *phrasing) nodeUnreachable(c sim.NodeUnreachable) {
	p.fault = "no kubelet on " + p.Node.Name + " can confirm that its pods have ended"
	p.say(0, "%s has been unreachable for %s", p.Node.Name, words.Age(c.For))
	p.say(0, "the drain waits for %s to go", title(p.Pod))
	p.remedy.Text = "Bring the node back. If it is off for good, taint it node.kubernetes.io/out-of-service, " +
		"or remove it from the cluster."
}

func (p *phrasing) stuckTerminating(c sim.StuckTerminating) {
	p.fault = title(p.Pod) + " is terminating and doesn't go"
	p.say(0, "it was due to be gone %s ago", words.Age(c.Overdue))
	if len(c.Finalizers) == 0 {
		p.remedy.Text = "Find out from the node's kubelet why the pod can't be stopped."
		return
	}
	p.sayFinalizers(c.Finalizers)
}

func (p *phrasing) finalizer(c sim.Finalizer) {
	p.fault = title(p.Pod) + " has the finalizer " + words.List(c.Finalizers)
	p.say(0, "the drain waits until %s is gone", title(p.Pod))
	p.sayFinalizers(c.Finalizers)
}

func (p *phrasing) sayFinalizers(names []string) {
	p.say(0, "it stays until another controller removes %s", words.List(names))
	p.remedy.Text = "Check that the controller behind the finalizer is running, and stays so during the upgrade. " +
		"If it is gone, remove the finalizer."
}

func (p *phrasing) toleratesCordon() {
	p.fault = p.Pod.Workload.String() + " tolerates the cordon, and its pod lands on the same node again"
	p.say(0, "%s is placed on %s while that is being drained", title(p.Pod), p.Node.Name)
	p.say(0, "%s drains until the node is empty", p.hop.RolledBy(p.Node))
	p.remedy.Text = "Narrow the workload's tolerations, so that they don't cover " + corev1.TaintNodeUnschedulable + "."
}

func (p *phrasing) operatorHold(c sim.OperatorHold) {
	p.reason = c.Hold.Reason
	p.fault = c.Hold.Cause
	p.evidence = slices.Clone(c.Hold.Evidence)
	p.remedy = c.Hold.Remedy
	if c.Quota != nil {
		p.say(1, "%s", DescribeQuota(c.Quota))
	}
	p.sayAll(1, Rejections(c.Rejections))
	p.sayChains(c.Unready)
}
