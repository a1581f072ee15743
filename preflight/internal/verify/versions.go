package verify

import (
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/progress"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var versions = &check.Check{
	ID:      VersionsCheck,
	Summary: "The control plane and every node have reached the target",
	Cause:   "An upgrade can call itself complete while a pool, or a node that was out of reach, stays behind.",
	Evidence: "With --to, the control plane's and each node's version against it. Without, each node against the newest " +
		"version in the cluster, unless it was as far behind before. --control-plane-only and --nodes leave out the " +
		"workers that sit this hop out. A control-plane pod that stayed behind its node's kubelet is a blocker, " +
		"and kube-proxy a warning.",
	Remedy: "Upgrade what was left behind.",
	Needs:  []*snapshot.View{views.Nodes.View},
	Uses:   progress.Views,
	Run:    compareVersions,
}

func compareVersions(p *check.Pass) {
	if !inBoth(p, views.Nodes.View) {
		return
	}
	hop := p.Hop
	status := progress.Read(p.Snapshot, hop)
	if !hop.TargetAssumed && (!hop.Version.Reaches(hop.Target) || status.WaitsFor != "") {
		f := check.Finding{
			Severity: report.Blocker, Reason: "control-plane",
			Message:  "The cluster has not reached " + hop.Target.Text,
			Evidence: []string{"it runs " + hop.Version.Text},
			Remedy:   report.Remedy{Text: "Finish the upgrade; `preflight watch` says what it waits for."},
		}
		if status.WaitsFor != "" {
			f.Evidence = append(f.Evidence, "it waits for "+status.WaitsFor)
		}
		p.Report(f)
	}
	excused := behindBefore(p, status)
	for _, node := range status.Nodes {
		object := views.Nodes.Get(p.Snapshot, "", node.Name)
		if !node.Behind || excused(node) || views.BeingRemoved(object) {
			continue
		}
		f := check.Finding{
			Severity: report.Blocker, Reason: "left-behind", Object: views.Nodes.Ref(object),
			Message:  hop.NodeTitle(object) + " was left behind, short of " + status.Target,
			Evidence: []string{"it runs " + node.Version.Text},
			Remedy: report.Remedy{
				Text: "Upgrade it. If it is to sit this hop out, say so with --control-plane-only or --nodes.",
			},
			Causes: []check.Cause{{Check: p.ID(), Reason: "control-plane"}},
		}
		if node.WaitsFor != "" {
			f.Evidence = append(f.Evidence, "it waits for "+node.WaitsFor)
		}
		p.Report(f)
	}
	compareComponents(p)
}

// behindBefore returns the test for a node whose lag is no news: no target was given, the cluster's newest version
// is the same as before, and some node ran the node's version then.
func behindBefore(p *check.Pass, now progress.Status) func(progress.Node) bool {
	lagging := map[string]bool{}
	before := progress.Read(p.Settings.Before, p.Settings.HopBefore)
	if p.Hop.TargetAssumed && before.Target == now.Target {
		for _, node := range before.Nodes {
			lagging[node.Version.Text] = lagging[node.Version.Text] || node.Behind
		}
	}
	return func(node progress.Node) bool { return lagging[node.Version.Text] }
}
