package drain

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases/impact"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var downtime = &check.Check{
	ID:      "workload-downtime",
	Summary: "Every workload keeps a Ready pod, and no pod is left Pending",
	Cause: "A drain evicts all that the budgets allow at once. A workload with one replica, or with all of them on " +
		"one node, has no Ready pod until a replacement starts; and a replacement that fits nowhere else waits for " +
		"its node to come back.",
	Evidence: "The rehearsal's steps. Only what happens in every plausible replay is reported, but for pods that " +
		"never run again, where one replay is enough. Workloads in the platform's own namespaces are a note, unless " +
		"their pods never run again. Each workload has its own finding; those that hold state, or answer a webhook " +
		"that fails closed, come first. A StatefulSet of three or more pods is reported if it loses its majority. It " +
		"is a blocker when the upgrade removes a workload's nodes, and no replay finds any of its pods another.",
	Remedy: "Run two or more replicas on different nodes, under a budget, and leave room for one node's pods.",
	Needs:  withoutBudgets,
	Uses:   uses(views.Budgets.View, views.Services.View, views.MutatingWebhooks.View, views.ValidatingWebhooks.View),
	Run:    findDowntime,
}

// harms says how to tell of each harm.
var harms = map[sim.Harm]struct{ reason, message, remedy string }{
	sim.Stranded: {"left-pending", "will be left with pods that can't run again",
		"Make sure that the pods can run on the nodes that remain, and that their volumes can follow."},
	sim.DownWithNode: {"down-with-node", "will have no Ready pod for as long as a node is out",
		"Plan for the downtime, or let the pods run on another node."},
	sim.Gap: {"no-ready-pod", "will briefly have no Ready pod",
		"Where that matters, run two or more replicas on different nodes, under a budget."},
	sim.Degraded: {"pending-during-drain", "will have pods Pending while a node is out",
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
	stakes := findStakes(pass, result)
	shutOut := findShutOut(pass)
	for _, d := range result.Downtime {
		if shutOut[d.Workload.String()] {
			d.Harm = sim.Stranded
		}
		reportDowntime(pass, d, stakes[d.Workload])
	}
	for _, awaited := range result.Awaited {
		reportAwaited(pass, awaited)
	}
	for _, d := range result.MayStrand {
		reportMayStrand(pass, d)
	}
	reportMinorities(pass, result, stakes)
	reportLoneZones(pass, result)
}

// findShutOut names the workloads whose new pods no node takes once the target has changed the nodes' labels or
// taints. The rehearsal places pods by those of today.
func findShutOut(pass *check.Pass) map[string]bool {
	shutOut := map[string]bool{}
	target := impact.New(releases.BuiltIn(), pass.Snapshot, pass.Hop)
	for _, change := range target.Relabellings() {
		if !change.Certain(pass.Hop) {
			continue
		}
		for _, w := range target.Workloads() {
			if change.Strands(&w.Template.Spec) && !target.Shipped(w) {
				shutOut[w.Object.String()] = true
			}
		}
	}
	return shutOut
}

func reportAwaited(pass *check.Pass, awaited sim.Awaited) {
	age := words.Age(pass.Hop.Now.Sub(awaited.Node.CreationTimestamp.Time))
	pass.Report(check.Finding{
		Severity: report.Warning, Reason: "node-joining", Object: &awaited.Workload, Rank: 2 * grave,
		Message:  awaited.Workload.String() + " will have pods Pending until the nodes that are still joining can take them",
		Evidence: []string{fmt.Sprintf("it needs a node such as %s, which was added %s ago", awaited.Node.Name, age)},
		Remedy:   report.Remedy{Text: stalls.WaitForNodes},
	})
}

func reportMayStrand(pass *check.Pass, d sim.Downtime) {
	pass.Report(check.Finding{
		Severity: report.Warning, Reason: "may-be-left-pending", Object: &d.Workload, Rank: int(d.Harm),
		Message: d.Workload.String() + " may be left with pods that can't run again",
		Evidence: []string{
			fmt.Sprintf("in some replays, a pod that left %s is still not running when the roll ends", d.Node.Name),
			"not certain: it depends on where the scheduler puts pods, and on the order of evictions",
		},
		Remedy: report.Remedy{Text: "Add a node that its pods can use, so that they fit wherever the others land."},
	})
}

// A stake is what makes a workload's downtime worse than most.
type stake struct {
	stateful bool
	// webhook is one that fails closed, and that the workload answers.
	webhook string
}

func findStakes(pass *check.Pass, result *stalls.Rehearsed) map[report.Object]stake {
	answers := map[*corev1.Pod]string{}
	for _, hook := range views.ServedWebhooks(pass.Snapshot) {
		for _, pod := range views.Backends(pass.Snapshot, hook.Service) {
			if hook.FailsClosed && answers[pod] == "" {
				answers[pod] = hook.Name
			}
		}
	}
	stakes := map[report.Object]stake{}
	claims := func(volume corev1.Volume) bool { return volume.PersistentVolumeClaim != nil }
	for e := range result.Evictions() {
		own := stake{stateful: slices.ContainsFunc(e.Pod.Spec.Volumes, claims), webhook: answers[e.Pod]}
		if own != (stake{}) {
			stakes[*e.Workload] = own
		}
	}
	return stakes
}

// grave is more than any harm adds to the rank of a finding.
const grave = int(sim.Stranded) + 1

func reportDowntime(pass *check.Pass, d sim.Downtime, at stake) {
	h := harms[d.Harm]
	f := check.Finding{
		Severity: report.Warning, Reason: h.reason, Object: &d.Workload, Message: d.Workload.String() + " " + h.message,
		Evidence: []string{
			fmt.Sprintf("it has %s; this is in the turn of %s", words.Count(d.Replicas, "replica"), d.Node.Name),
		},
		Remedy: report.Remedy{Text: h.remedy},
		Rank:   int(d.Harm),
	}
	if d.Harm == sim.Gap && d.Replicas > 1 {
		f.Remedy.Text = "Where that matters, spread its pods over the nodes, under a budget that keeps one of them Ready."
	}
	if d.Harm == sim.Stranded {
		describeStranded(pass, &f, d)
	}
	if d.Why != nil && (d.Why.Denial != nil || d.Why.Quota != nil) {
		f.Causes = []check.Cause{{Check: "workload-replacement", Object: &d.Workload}}
		f.Remedy.Text = "Mend what refuses its new pods."
		if d.Harm == sim.Degraded {
			f.Message = d.Workload.String() + " will be short of pods, since its new ones are refused"
		}
	}
	if d.Why != nil {
		for _, why := range stalls.DescribeUnready(*d.Why).Details {
			f.Evidence = append(f.Evidence, "  "+why)
		}
	}
	// Pods that never run again matter most whatever they are, and a lower capacity least.
	switch {
	case d.Harm == sim.Stranded:
		f.Rank += 2 * grave
	case d.Harm == sim.Degraded:
	case at.webhook != "":
		f.Rank += grave
		f.Message += ", and its webhook " + at.webhook + " refuses requests meanwhile"
	case at.stateful || d.Workload.Kind == "StatefulSet":
		f.Rank += 2 * grave
		f.Evidence = append(f.Evidence, "it holds state, so it has to stop before it can start again")
	}
	if views.OfPlatform(d.Workload.Namespace) && d.Harm != sim.Stranded {
		f.Severity = report.Info
		f.Rank = 0
	}
	pass.Report(f)
}

// describeStranded ties pods that never run again to their cause, or blocks where no other check would.
func describeStranded(pass *check.Pass, f *check.Finding, d sim.Downtime) {
	f.Causes = []check.Cause{
		{Check: "removed-features", Object: &d.Workload},
		{Check: "data-loss", Reason: "local-volume", Object: &d.Workload},
		{Check: "workload-replacement", Reason: "no-node", Object: &d.Workload},
		{Check: "workload-replacement", Reason: "template-fails", Object: &d.Workload},
	}
	if d.Why != nil && (d.Why.Why == sim.StartRefused || d.Why.Why == sim.TemplateFails) {
		f.Remedy.Text = stalls.DescribeUnready(*d.Why).Remedy
	}
	if d.Homeless && views.Nodes.Complete(pass.Snapshot) {
		f.Severity = report.Blocker
		f.Message = d.Workload.String() + " will be left with no pod that can run, since the upgrade removes its nodes " +
			"and no other takes its pods"
		f.Remedy.Text = "First add nodes that its pods can use, or change its template so that they can run on those " +
			"that remain." + stalls.RevertWarning(pass.Snapshot, d.Workload)
	}
}

// reportMinorities leaves out the StatefulSets that are reported as having no Ready pod at all.
func reportMinorities(pass *check.Pass, result *stalls.Rehearsed, stakes map[report.Object]stake) {
	down := map[report.Object]bool{}
	for _, d := range result.Downtime {
		down[d.Workload] = d.Harm != sim.Degraded
	}
	for _, m := range result.Minorities {
		if down[m.Workload] {
			continue
		}
		f := check.Finding{
			Severity: report.Warning, Reason: "loses-majority", Object: &m.Workload, Rank: grave,
			Message: m.Workload.String() + " will lose the majority of its pods, and stops meanwhile if it needs a quorum",
			Evidence: []string{fmt.Sprintf("it falls to %d of %s; this is in the turn of %s",
				m.Ready, words.Count(m.Replicas, "pod"), m.Node.Name)},
			Remedy: report.Remedy{Text: "Put it under a budget with maxUnavailable 1, and spread its pods over the nodes."},
		}
		// Members of a quorum keep their state on claims.
		if views.OfPlatform(m.Workload.Namespace) || !stakes[m.Workload].stateful {
			f.Severity = report.Info
			f.Rank = 0
		}
		pass.Report(f)
	}
}

func reportUnplaced(pass *check.Pass, result *stalls.Rehearsed) {
	for _, u := range result.Unplaced {
		f := check.Finding{
			Severity: report.Warning, Reason: "pending-already", Object: &u.Workload, Evidence: stalls.Rejections(u.Rejections),
			Message: u.Workload.String() + " has a Pending pod already, while a node that it could use is cordoned",
			Remedy:  report.Remedy{Text: "Let the work on the cordoned node end, so that it is back in service, or add a node."},
		}
		if u.Cordoned {
			f.Causes = append([]check.Cause{{Check: "harvester-system", Object: f.Object}}, pass.NodesOutOfService()...)
		} else {
			f.Message = u.Workload.String() +
				" is critical and has a Pending pod already, which an upgrade that validates the cluster waits for"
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
	if len(sizes) < 2 {
		return
	}
	var lines []string
	for e := range result.Evictions() {
		zone := e.Node.Labels[corev1.LabelTopologyZone]
		if zone != "" && sizes[zone] == 1 && e.Zonal && pass.Hop.FateOf(e.Node) == upgrade.Replaced {
			lines = append(lines,
				fmt.Sprintf("%s has a volume in %s, where %s is the only node", words.Name(e.Pod), zone, e.Node.Name))
		}
	}
	if len(lines) > 0 {
		pass.Report(check.Finding{
			Severity: report.Warning, Reason: "lone-zone", Evidence: words.ClipLines(lines),
			Message: words.Count(len(lines), "pod") +
				" will stay Pending if a new node comes up in another zone than the old one",
			Remedy: report.Remedy{Text: "Use one node group for each zone, or add a second node in the zone."},
		})
	}
}
