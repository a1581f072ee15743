// Package versions checks that the target can be reached from the versions and certificates that the cluster has.
package versions

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Checks returns the checks of this package.
func Checks() []*check.Check { return []*check.Check{upgradePath, versionSkew, certificateExpiry} }

var upgradePath = &check.Check{
	ID:      "upgrade-path",
	Summary: "The target can be reached from the running version in one step",
	Cause: "Kubernetes and OpenShift move one minor version at a time, and never back. Each Harvester release names " +
		"the oldest version that it can be installed over, which is often a late patch of the minor before.",
	Evidence: "The running version against --to. On Harvester, also the table of minimum source versions and the " +
		"target's Version object. On OpenShift, also the updates that ClusterVersion offers: a target that it " +
		"doesn't list, or lists with a known risk, is a warning. So is a target that the release data doesn't cover. " +
		"A note gives the target's end of support.",
	Remedy: "Upgrade through each version on the way, and run preflight before each step. To go back, restore a backup.",
	Needs:  []*snapshot.View{views.Nodes.View},
	Uses: []*snapshot.View{
		views.Pods.View, views.ClusterVersions.View, views.HarvesterSettings.View, views.OfferedReleases.View,
	},
	Run: func(p *check.Pass) {
		findBadPath(p)
		findUnknownTarget(p)
		tellSupport(p)
	},
}

func findBadPath(p *check.Pass) {
	from, to := p.Hop.Version, p.Hop.Target
	switch {
	case !from.Known() && p.Hop.TargetAssumed:
		p.Note("the running version is not known, and no --to was given")
	case !from.Known():
		p.Unknown("the running %s version is not known (%q), so the step to %s can't be judged", p.Hop.Title, from.Text, to)
	case to.MinorOnly().Compare(from.MinorOnly()) < 0 || to.HasPatch && to.Compare(from) < 0:
		reportDowngrade(p)
	case len(p.Hop.Path()) == 0:
		reportOtherMajor(p)
	case findPlatformsObjection(p):
	case len(p.Hop.Path()) > 1:
		reportSkip(p)
	}
}

// findPlatformsObjection tells whether the platform's own rules speak against the hop.
func findPlatformsObjection(p *check.Pass) bool {
	judge, ok := p.Hop.Platform.(check.PathJudge)
	if !ok {
		return false
	}
	fault := judge.JudgePath(p)
	if fault != nil {
		reportPath(p, fault.Severity, fault.Reason, fault.Fault, fault.Remedy, fault.Evidence...)
	}
	return fault != nil
}

func reportSkip(p *check.Pass) {
	path := p.Hop.Path()
	skipped := path[:len(path)-1]
	var steps []string
	for _, step := range skipped {
		steps = append(steps, step.To.Text)
	}
	remedy := "Upgrade to " + steps[0] + " first, then through each minor version in turn."
	if !slices.ContainsFunc(skipped, func(step upgrade.Step) bool { return step.Skippable == "" }) {
		reportPath(p, report.Warning, "may-skip-minor", "skips "+words.List(steps)+", which not every cluster may do",
			"Make sure that this cluster may skip. If not: "+remedy, skipped[0].Skippable)
		return
	}
	traits := p.Settings.ReleaseData().TraitsOf(p.Hop.Name)
	if traits.CatchesUp && isOldestSupported(p, p.Hop.Target) {
		reportPath(p, report.Warning, "may-skip-minor",
			"skips "+words.List(steps)+", which only a cluster that is out of support may do",
			"Make sure that "+p.Hop.Title+" offers this step. If not: "+remedy,
			"the target is the oldest minor that is still supported", traits.Citation())
		return
	}
	severity := report.Blocker
	var evidence []string
	// Where one operation moves both, the kubelets tell the control plane's version.
	unseen := p.Hop.Hosted && !p.Hop.UpgradesAsOne && p.Snapshot.ServerVersion == ""
	if unseen {
		evidence = []string{
			"that is the newest kubelet's version; the input doesn't show the hosted control plane, which may be ahead",
		}
		// A control plane that is ahead excuses the skip only if these kubelets may run under the target.
		limit, ruler := p.Hop.Platform.KubeletSkew(p.Hop.Version.Minor, p.Hop.Target.Minor)
		if len(path) <= limit {
			severity = report.Warning
		} else {
			evidence = append(evidence,
				fmt.Sprintf("even then the kubelets would be %d minor versions behind %s, and %s allows %d",
					len(path), p.Hop.Target, ruler, limit))
			remedy = "Bring the nodes to the control plane's version, if they are behind it. " +
				"Then upgrade one minor version at a time."
		}
	}
	reportPath(p, severity, "skips-minor",
		"skips "+words.List(steps)+", and the control plane moves only one minor version at a time", remedy, evidence...)
}

func reportPath(p *check.Pass, severity report.Severity, reason, fault, remedy string, evidence ...string) {
	from, to := p.Hop.Version, p.Hop.Target
	title := cmp.Or(p.Hop.VersionTitle, p.Hop.Title)
	p.Report(check.Finding{
		Severity: severity, Reason: reason, Message: fmt.Sprintf("going from %s to %s %s", from, to, fault),
		Evidence: append([]string{fmt.Sprintf("the cluster runs %s %s, and the target is %s", title, from, to)}, evidence...),
		Remedy:   report.Remedy{Text: remedy},
	})
}

func reportDowngrade(p *check.Pass) {
	// Within a minor Kubernetes stores nothing that an earlier patch can't read, but some platforms refuse all the same.
	if !p.Hop.RefusesDowngrades && p.Hop.Target.MinorOnly() == p.Hop.Version.MinorOnly() {
		reportPath(p, report.Warning, "downgrade", "is a downgrade, which undoes the later patches' fixes", "Check --to.")
		return
	}
	traits := p.Settings.ReleaseData().TraitsOf(p.Hop.Name)
	if traits.Rollback != "" && p.Hop.Platform.Next(p.Hop.Target).MinorOnly() == p.Hop.Version.MinorOnly() {
		reportPath(p, report.Warning, "rollback", "is a rollback, which "+p.Hop.Title+" allows only "+traits.Rollback,
			"Check --to. To roll back, take the nodes and add-ons back before the control plane.", traits.Citation())
		return
	}
	reportPath(p, report.Blocker, "downgrade", "is a downgrade, which "+p.Hop.Title+" doesn't support",
		"Check that --to is in "+p.Hop.Title+
			"'s own version numbers. To go back, restore a backup that was taken on that version.")
}

func reportOtherMajor(p *check.Pass) {
	severity := report.Blocker
	ownNumbers := p.Hop.Version.Compare(p.Hop.Kubernetes) != 0
	if to := p.Hop.Target; ownNumbers && to.Major == p.Hop.Version.Major+1 && to.Minor == 0 {
		severity = report.Warning // Only its release notes say which versions lead to a new major.
	}
	reportPath(p, severity, "other-major", "changes the major version, for which no direct path is known",
		"Check that --to is in "+p.Hop.Title+"'s own version numbers, and read the target's release notes.")
}
