package harvester

import (
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

const (
	statusAnnotation = "harvesterhci.io/promote-status"
	jobLabel         = "harvesterhci.io/promote-node"
	// patience is how long a promotion may run before it counts as stuck. Its Job has no deadline of its own.
	patience = 30 * time.Minute
)

var promotion = &check.Check{
	ID:      "harvester-promotion",
	Summary: "No promotion of a Harvester worker to manager is stuck, failed or without a candidate",
	Cause: "When a manager is missing, Harvester cordons a worker and promotes it with a Job. If that fails, the " +
		"node stays cordoned, nothing is retried, and no other node is promoted. Harvester's own checks don't count " +
		"managers, so an upgrade can then start on two, where the first reboot ends etcd's quorum.",
	Evidence: "Each node's roles, zone, conditions and harvesterhci.io/promote-status, and the promotion Jobs. An " +
		"unfinished promotion is a blocker while there are fewer than three managers, and so are two managers with " +
		"no node to promote. A leftover status beside three managers, and one manager among three nodes or more, are " +
		"warnings.",
	Remedy: "Restore three managers before any reboot. A node that joins must run the version that the nodes run " +
		"now. Never delete a Machine to clear an error: that removes its node, and its etcd member with it.",
	Needs: []*snapshot.View{views.Nodes.View}, Uses: []*snapshot.View{views.Jobs.View}, Skip: skipElsewhere,
	Run: func(p *check.Pass) {
		nodes := views.Nodes.List(p.Snapshot)
		managers := slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool { return !views.IsManager(node) })
		unfinished := false
		for _, node := range nodes {
			unfinished = reportUnfinished(p, node, managers) || unfinished
		}
		// Two nodes with one manager are normal: Harvester promotes nobody until there are three.
		if short := len(managers) == 2 || len(managers) == 1 && len(nodes) >= 3; short && !unfinished &&
			views.Nodes.Complete(p.Snapshot) {
			reportNoPromotion(p, nodes, managers)
		}
	},
}

func reportUnfinished(p *check.Pass, node *corev1.Node, managers []*corev1.Node) bool {
	job, status := promotionJob(p, node), node.Annotations[statusAnnotation]
	state := promotionState(p, node, job)
	if state == "" {
		return false
	}
	finding := check.Finding{
		Severity: report.Blocker, Reason: "unfinished", Object: views.Nodes.Ref(node),
		Message: fmt.Sprintf("The promotion of %s %s, so the cluster has only %d of %d managers",
			node.Name, state, len(managers), p.Hop.Managers),
		Evidence: []string{
			statusAnnotation + " is " + status + ", which stops every other promotion",
			"managers: " + words.List(words.Names(managers)),
		},
	}
	if node.Spec.Unschedulable {
		finding.Evidence = append(finding.Evidence,
			"the promotion cordoned "+node.Name+"; uncordoning it does not make it a manager")
	}
	if job != nil {
		finding.Evidence = append(finding.Evidence, describeJob(p, job))
	}
	switch {
	case len(managers) >= p.Hop.Managers:
		finding.Severity, finding.Reason = report.Warning, "leftover-status"
		finding.Message = node.Name + " has the promotion status " + status +
			", so Harvester may not replace a manager that is lost in the upgrade"
		finding.Remedy = report.Remedy{
			Text:     "Once no promotion Job runs, remove the annotation.",
			Commands: []string{words.Command("kubectl", "annotate", "node/"+node.Name, statusAnnotation+"-")},
		}
	case state == underWay:
		finding.Remedy = safeOrder(p, "Wait for the promotion to end.")
	default:
		finding.Remedy = safeOrder(p, "Read the Job's log and mend the cause. Then delete the Job and remove the annotation "+
			statusAnnotation+" from "+node.Name+", so that Harvester tries again.")
	}
	if job != nil && finding.Severity == report.Blocker {
		finding.Remedy.Commands = []string{words.Command("kubectl", "--namespace="+systemNamespace, "logs", "job/"+job.Name)}
	}
	p.Report(finding)
	return true
}

const underWay = "is still under way"

// promotionState completes "The promotion of NODE …". It is "" where none is unfinished.
func promotionState(p *check.Pass, node *corev1.Node, job *batchv1.Job) string {
	switch status := node.Annotations[statusAnnotation]; {
	case status == "failed":
		return "failed and is never retried"
	case status == "unknown":
		return "lost its Job and is never retried"
	case status == "complete" && !views.IsManager(node):
		return "ended without giving it a manager's role"
	case status != "running":
		return ""
	case job != nil && p.Hop.Now.Sub(job.CreationTimestamp.Time) < patience:
		return underWay
	}
	return "is stuck"
}

func promotionJob(p *check.Pass, node *corev1.Node) *batchv1.Job {
	var newest *batchv1.Job
	for _, job := range views.Jobs.In(p.Snapshot, systemNamespace) {
		if job.Labels[jobLabel] == node.Name && (newest == nil || newest.CreationTimestamp.Before(&job.CreationTimestamp)) {
			newest = job
		}
	}
	return newest
}

func describeJob(p *check.Pass, job *batchv1.Job) string {
	text := "Job " + words.Name(job) + " was created " + words.Age(p.Hop.Now.Sub(job.CreationTimestamp.Time)) + " ago"
	for _, condition := range job.Status.Conditions {
		if condition.Type == batchv1.JobFailed && condition.Status == corev1.ConditionTrue {
			return text + " and failed: " + condition.Reason
		}
	}
	return text
}

// safeOrder puts a step into the order that keeps etcd's quorum.
func safeOrder(p *check.Pass, step string) report.Remedy {
	return report.Remedy{
		Text: "Don't delete a Machine: that removes its node and its etcd member. In this order:",
		Steps: []string{
			"Reboot no manager, and start no upgrade.",
			"Take an etcd snapshot.",
			step + " A node that joins must be installed with the version that the nodes run now, not the target.",
			fmt.Sprintf("Upgrade when %d managers are Ready.", p.Hop.Managers),
		},
	}
}

func reportNoPromotion(p *check.Pass, nodes, managers []*corev1.Node) {
	var causes words.Causes
	var candidates []string
	for _, node := range nodes {
		if views.IsManager(node) {
			continue
		}
		cause := unfit(node, managers)
		if causes.Add(node.Name, cause); cause == "" {
			candidates = append(candidates, node.Name)
		}
	}
	finding := check.Finding{
		Severity: report.Warning, Reason: "no-candidate",
		Message: fmt.Sprintf("Harvester has %d of %d managers and too few nodes that it can "+
			"promote, so it stays that way", len(managers), p.Hop.Managers),
		Evidence: append([]string{"managers: " + words.List(words.Names(managers))}, causes.Lines()...),
		Remedy: safeOrder(p,
			"Mend a worker so that it can be promoted, or join a node with the default or management role."),
	}
	if len(managers)+len(candidates) >= p.Hop.Managers {
		finding.Reason = "not-started"
		finding.Message = fmt.Sprintf("Harvester has %d of %d managers, and has not begun to promote %s",
			len(managers), p.Hop.Managers, words.List(candidates))
		finding.Remedy = safeOrder(p,
			"If no promotion begins within minutes, read the log of Deployment harvester-system/harvester.")
	}
	if len(managers) == 2 {
		finding.Severity = report.Blocker
	}
	p.Report(finding)
}

// unfit says why Harvester would not promote a worker, or "".
func unfit(node *corev1.Node, managers []*corev1.Node) string {
	intends := func(node *corev1.Node, role string) bool {
		_, has := node.Labels["node-role.harvesterhci.io/"+role]
		return has
	}
	zone := node.Labels[corev1.LabelTopologyZone]
	zoned := func(manager *corev1.Node) bool { return manager.Labels[corev1.LabelTopologyZone] != "" }
	sameZone := func(manager *corev1.Node) bool { return manager.Labels[corev1.LabelTopologyZone] == zone }
	switch {
	case node.Labels[managedLabel] != "true":
		return "lacks the label " + managedLabel
	case intends(node, "worker"):
		return "installed with the worker role"
	case intends(node, "witness") &&
		slices.ContainsFunc(managers, func(manager *corev1.Node) bool { return intends(manager, "witness") }):
		return "would be a second witness"
	case !views.NodeReady(node):
		return "not Ready"
	case slices.ContainsFunc(managers, zoned) && (zone == "" || slices.ContainsFunc(managers, sameZone)):
		return "in no zone that the managers lack"
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type != corev1.NodeReady && condition.Status == corev1.ConditionTrue {
			return "has the condition " + string(condition.Type)
		}
	}
	return ""
}
