package drain

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var downtime = &check.Check{
	ID:      "workload-downtime",
	Summary: "Every workload keeps a Ready pod, and no pod is left Pending",
	Cause: "A drain evicts all that the budgets allow at once. A workload with one replica, or with all of them on one node, has no " +
		"Ready pod until a replacement starts; and a replacement that fits nowhere else waits for its node to come back.",
	Evidence: "The rehearsal's steps. Only what happens in every plausible replay is reported. Workloads in the platform's own " +
		"namespaces are a note, unless their pods never run again.",
	Remedy: "Run two or more replicas on different nodes, under a budget, and leave room for one node's pods.",
	Needs:  withoutBudgets,
	Uses:   uses(views.Budgets.View),
	Run:    findDowntime,
}

// harms says how to tell of each harm. One finding gathers all the workloads that suffer it.
var harms = []struct {
	harm                    sim.Harm
	reason, message, remedy string
}{
	{sim.Stranded, "left-pending", "will be left with pods that can't run again",
		"Make sure that the pods can run on the nodes that remain, and that their volumes can follow."},
	{sim.DownWithNode, "down-with-node", "will have no Ready pod for as long as a node is out",
		"Plan for the downtime, or let the pods run on another node."},
	{sim.Gap, "no-ready-pod", "will briefly have no Ready pod",
		"Where that matters, run two or more replicas on different nodes, under a budget."},
	{sim.Degraded, "pending-during-drain", "will have pods Pending while a node is out",
		"Accept the lower capacity, or add a node that the pods can use."},
}

func findDowntime(pass *check.Pass) {
	result := stalls.Get(pass)
	reportUnplaced(pass, result)
	if nodes := views.Nodes.List(pass.Snapshot); len(nodes) == 1 && pass.Hop.Strategy == upgrade.Restart {
		pass.Report(check.Finding{
			Severity: report.Info, Reason: "single-node", Message: "every workload restarts with the cluster's only node",
			Evidence: []string{nodes[0].Name + " is not drained"},
		})
		return
	}
	for _, h := range harms {
		var own, vendors []sim.Downtime
		for _, d := range result.Downtime {
			switch {
			case d.Harm != h.harm:
			case ofPlatform(d.Workload.Namespace) && d.Harm != sim.Stranded:
				vendors = append(vendors, d)
			default:
				own = append(own, d)
			}
		}
		if len(own) > 0 {
			pass.Report(check.Finding{
				Severity: report.Warning, Reason: h.reason, Message: nameWorkloads(own) + " " + h.message,
				Evidence: describe(own), Remedy: report.Remedy{Text: h.remedy},
			})
		}
		if len(vendors) > 0 {
			pass.Report(check.Finding{
				Severity: report.Info, Reason: h.reason, Subject: "platform",
				Message: fmt.Sprintf("%s of the platform %s", words.Count(len(vendors), "workload"), h.message), Evidence: describe(vendors),
			})
		}
	}
	reportLoneZones(pass, result)
}

func nameWorkloads(all []sim.Downtime) string {
	if len(all) == 1 {
		return all[0].Workload.String()
	}
	return words.Count(len(all), "workload")
}

// describe names every workload that there is room for, and explains the first few.
func describe(all []sim.Downtime) []string {
	const explained = 3
	// A workload with several replicas is the surprise, so it comes first.
	all = slices.SortedStableFunc(slices.Values(all), func(a, b sim.Downtime) int { return min(b.Replicas, 2) - min(a.Replicas, 2) })
	var lines []string
	for i, d := range all {
		lines = append(lines, fmt.Sprintf("%s (%s), in the turn of %s", d.Workload, words.Count(d.Replicas, "replica"), d.Node.Name))
		if i >= explained || d.Why == nil {
			continue
		}
		for _, why := range stalls.DescribeUnready(*d.Why).Details {
			lines = append(lines, "  "+why)
		}
	}
	return clipLines(lines)
}

func reportUnplaced(pass *check.Pass, result *stalls.Rehearsed) {
	for _, u := range result.Unplaced {
		f := check.Finding{
			Severity: report.Warning, Reason: "pending-already", Object: &u.Workload, Evidence: stalls.Rejections(u.Rejections),
			Message: u.Workload.String() + " has a Pending pod already, while a node that it could use is cordoned",
			Remedy:  report.Remedy{Text: "Uncordon the node once its work is done, or add one."},
		}
		if u.Cordoned {
			f.Causes = append([]check.Cause{{Check: "harvester-system", Object: f.Object}}, pass.NodesOutOfService()...)
		} else {
			f.Message = u.Workload.String() + " is critical and has a Pending pod already, which an upgrade that validates the cluster waits for"
			f.Remedy.Text = "Make room for the pod, or lower the workload's replicas."
		}
		if len(f.Evidence) > 0 {
			pass.Report(f)
		}
	}
}

// reportLoneZones finds volumes in a zone with one node. The rehearsal puts its successor in the same zone, but a
// node group that spans zones need not.
func reportLoneZones(pass *check.Pass, result *stalls.Rehearsed) {
	sizes := map[string]int{}
	for _, node := range views.Nodes.List(pass.Snapshot) {
		sizes[node.Labels[corev1.LabelTopologyZone]]++
	}
	if strategy := pass.Hop.Strategy; strategy != upgrade.Surge && strategy != upgrade.Replace || len(sizes) < 2 {
		return
	}
	var lines []string
	for e := range result.Evictions() {
		if zone := e.Node.Labels[corev1.LabelTopologyZone]; zone != "" && sizes[zone] == 1 && e.Zonal {
			lines = append(lines, fmt.Sprintf("%s has a volume in %s, where %s is the only node", words.Name(e.Pod), zone, e.Node.Name))
		}
	}
	if len(lines) > 0 {
		pass.Report(check.Finding{
			Severity: report.Warning, Reason: "lone-zone", Evidence: clipLines(lines),
			Message: words.Count(len(lines), "pod") + " will stay Pending if a new node comes up in another zone than the old one",
			Remedy:  report.Remedy{Text: "Use one node group for each zone, or add a second node in the zone."},
		})
	}
}
