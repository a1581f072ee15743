package storage

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/longhorn"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Each function here judges one volume that holds no drain. Its message follows the volume's name.

func refusedSingle(p *check.Pass, storage *longhorn.Storage, volume *longhorn.Volume) *check.Finding {
	refused := p.Hop.Volumes.RefusesSingleDetached || p.Hop.Volumes.RefusesSingleAttached && volume.InUse()
	if !refused || volume.Spec.Replicas != 1 || len(views.Nodes.List(p.Snapshot)) == 1 {
		return nil
	}
	remedy := storage.AddReplica(volume)
	if !volume.InUse() {
		remedy.Text += " Or accept the risk with the annotation harvesterhci.io/skipSingleReplicaDetachedVol=true on " +
			"the new Upgrade, and waive this finding."
	}
	return &check.Finding{
		Severity: report.Blocker, Reason: "single-replica", Remedy: remedy,
		Message: "has a single replica, so Harvester will refuse the upgrade",
	}
}

// allUpgraded tells whether there are such nodes, and the upgrade takes every one of them.
func allUpgraded(p *check.Pass, names []string) bool {
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		node := views.Nodes.Get(p.Snapshot, "", name)
		return node == nil || !p.Hop.Upgrades(node)
	})
}

// everyNode tells whether the upgrade takes all these nodes, and each passes the test.
func everyNode(p *check.Pass, names []string, test func(*corev1.Node) bool) bool {
	return allUpgraded(p, names) && !slices.ContainsFunc(names, func(name string) bool {
		return !test(views.Nodes.Get(p.Snapshot, "", name))
	})
}

// lostCopies finds the data that goes with the disks of replaced or reimaged nodes.
func lostCopies(p *check.Pass, storage *longhorn.Storage, volume *longhorn.Volume) *check.Finding {
	nodes := volume.HealthyNodes()
	losesDisk := func(node *corev1.Node) bool { return p.Hop.FateOf(node) != upgrade.Kept }
	if !everyNode(p, nodes, losesDisk) || storage.Policy == "" || storage.Evicts() {
		return nil
	}
	finding := &check.Finding{
		Severity: report.Blocker, Reason: "replaced-disks", Remedy: volume.KeepData(),
		Evidence: []string{"node-drain-policy is " + storage.Policy + ", which moves no replica"},
	}
	if storage.Policy == longhorn.BlockLast {
		forced := func(node *corev1.Node) bool { return p.Hop.DrainOf(node).DeletesAfterTimeout }
		if !everyNode(p, nodes, forced) {
			return nil // The drain stalls, and the data stays.
		}
		finding.Evidence = append(finding.Evidence,
			"it holds the last drain only until that times out, and the node goes anyway")
	}
	action, outcome := "replacing", "loses"
	if !everyNode(p, nodes, p.Hop.Removes) {
		action, outcome = "reimaging", "may lose"
		finding.Severity = report.Warning
		finding.Evidence = append(finding.Evidence, "not certain: it depends on "+longhorn.OnSystemDisk)
	}
	switch {
	case len(nodes) == 1:
		finding.Message = fmt.Sprintf("has its only copy on %s, so %s that node %s its data", nodes[0], action, outcome)
	case !storage.Rebuilds(volume):
		finding.Message = fmt.Sprintf("is detached, so its replicas are not rebuilt, and %s their nodes %s its data",
			action, outcome)
	default:
		return nil
	}
	return finding
}

func unhealthy(p *check.Pass, _ *longhorn.Storage, volume *longhorn.Volume) *check.Finding {
	if volume.Status.Robustness == "faulted" {
		return &check.Finding{
			Severity: report.Warning, Reason: "faulted", Remedy: report.Remedy{Text: longhorn.SalvageAdvice},
			Message: "is faulted, so its workload can't start again, and a restart may make its data harder to salvage",
		}
	}
	if volume.Status.Robustness != "degraded" {
		return nil
	}
	finding := &check.Finding{
		Severity: report.Warning,
		Reason:   "degraded",
		Message:  "is degraded, so each restart leaves it with fewer copies than it asks for",
		Remedy: report.Remedy{
			Text: "Wait for the rebuild. If no replica can be scheduled, add a disk or lower numberOfReplicas.",
		},
	}
	if scheduled := volume.Status.Conditions.Get("Scheduled"); scheduled.Status == "False" {
		finding.Evidence = []string{words.Clip("a replica can't be scheduled: " + scheduled.Reason + " " + scheduled.Message)}
	}
	switch nodes := len(views.Nodes.List(p.Snapshot)); {
	case p.Hop.Volumes.RefusesDegraded && nodes >= 3:
		finding.Severity, finding.Message = report.Blocker, "is degraded, so Harvester will refuse the upgrade"
	case len(volume.HealthyNodes()) >= nodes:
		finding.Severity = report.Info
		finding.Message = "is degraded only because it asks for more replicas than there are nodes"
		finding.Remedy = report.Remedy{}
	}
	return finding
}

// interrupted finds a volume whose good copies can all be out at once, under the one policy that holds no drain for it.
func interrupted(p *check.Pass, storage *longhorn.Storage, volume *longhorn.Volume) *check.Finding {
	nodes := volume.HealthyNodes()
	if p.Hop.Strategy == upgrade.Restart || len(nodes) > p.Hop.MaxUnavailable || !allUpgraded(p, nodes) {
		return nil
	}
	finding := &check.Finding{
		Severity: report.Warning,
		Reason:   "copies-out-at-once",
		Evidence: []string{"node-drain-policy is " + storage.Policy},
	}
	switch {
	case len(nodes) == 1 && storage.Policy == longhorn.AlwaysAllow && volume.InUse():
		finding.Message = "has its only copy on " + nodes[0] + ", so its workload fails while that node is out"
		finding.Remedy = storage.AddReplica(volume)
	case len(nodes) > 1 && storage.Policy == longhorn.AlwaysAllow && volume.InUse():
		finding.Message = fmt.Sprintf("has %d healthy replicas, so a batch of %d nodes can take "+
			"them all, and cut it off", len(nodes), p.Hop.MaxUnavailable)
		finding.Remedy.Text = fmt.Sprintf("Upgrade at most %s at a time.", words.Count(len(nodes)-1, "node"))
	default:
		return nil
	}
	return finding
}
