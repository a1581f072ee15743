// Package versions checks that the target can be reached from the versions and certificates that the cluster has.
package versions

import (
	"fmt"
	"strings"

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
	Cause: "Kubernetes and OpenShift move one minor version at a time, and never back. Each Harvester release names the oldest " +
		"version that it can be installed over, which is often a late patch of the minor before.",
	Evidence: "The running version against --to. On Harvester, also the table of minimum source versions and the target's Version " +
		"object. On OpenShift, also the updates that ClusterVersion offers: a target that it doesn't list, or lists with a known " +
		"risk, is a warning.",
	Remedy: "Upgrade through each version on the way, and run preflight before each step. To go back, restore a backup.",
	Needs:  []*snapshot.View{views.Nodes.View},
	Uses:   []*snapshot.View{views.Pods.View, views.ClusterVersions.View, views.HarvesterSettings.View, views.OfferedReleases.View},
	Run:    findBadPath,
}

func findBadPath(p *check.Pass) {
	from, to := p.Hop.Version, p.Hop.Target
	switch {
	case !from.Known() && p.Hop.TargetAssumed:
		p.Note("the running version is not known, and no --to was given")
	case !from.Known():
		p.Unknown("the running %s version is not known (%q), so the step to %s can't be judged", p.Hop.Title, from.Text, to)
	case minorOf(to).Compare(minorOf(from)) < 0 || to.HasPatch && to.Compare(from) < 0:
		reportDowngrade(p)
	case to.Major != from.Major:
		reportOtherMajor(p)
	case p.Hop.Name == upgrade.Harvester && findOldHarvester(p):
	case to.Minor > from.Minor+1:
		reportSkip(p)
	case p.Hop.Name == upgrade.OpenShift && to.HasPatch && to.Compare(from) > 0:
		findUnofferedUpdate(p)
	}
}

func minorOf(v upgrade.Version) upgrade.Version { return upgrade.Minor(v.Major, v.Minor) }

func reportPath(p *check.Pass, severity report.Severity, reason, fault, remedy string, evidence ...string) {
	from, to := p.Hop.Version, p.Hop.Target
	p.Report(check.Finding{
		Severity: severity, Reason: reason, Message: fmt.Sprintf("going from %s to %s %s", from, to, fault),
		Evidence: append([]string{fmt.Sprintf("the cluster runs %s %s, and the target is %s", p.Hop.Title, from, to)}, evidence...),
		Remedy:   report.Remedy{Text: remedy},
	})
}

func reportSkip(p *check.Pass) {
	from, to := p.Hop.Version, p.Hop.Target
	var steps, evidence []string
	for minor := from.Minor + 1; minor < to.Minor; minor++ {
		steps = append(steps, upgrade.Minor(from.Major, minor).Text)
	}
	severity := report.Blocker
	// TKGI moves managers and workers in one operation, so its kubelets tell the control plane's version.
	if p.Hop.Hosted && p.Hop.Name != upgrade.TKGI && p.Snapshot.ServerVersion == "" && len(steps) <= upgrade.KubeletSkew(from.Minor) {
		severity, evidence = report.Warning, []string{"that is the newest kubelet's version; the input doesn't show the hosted control plane, which may be ahead"}
	}
	reportPath(p, severity, "skips-minor", "skips "+words.List(steps)+", and the control plane moves only one minor version at a time",
		"Upgrade to "+steps[0]+" first, then through each minor version in turn.", evidence...)
}

func reportDowngrade(p *check.Pass) {
	// Within a minor Kubernetes stores nothing that an earlier patch can't read, but these two refuse all the same.
	refuses := p.Hop.Name == upgrade.OpenShift || p.Hop.Name == upgrade.Harvester
	if !refuses && minorOf(p.Hop.Target) == minorOf(p.Hop.Version) {
		reportPath(p, report.Warning, "downgrade", "is a downgrade, which undoes the later patches' fixes", "Check --to.")
		return
	}
	reportPath(p, report.Blocker, "downgrade", "is a downgrade, which "+p.Hop.Title+" doesn't support",
		"Check that --to is in "+p.Hop.Title+"'s own version numbers. To go back, restore a backup that was taken on that version.")
}

func reportOtherMajor(p *check.Pass) {
	severity := report.Blocker
	if to := p.Hop.Target; to.Major == p.Hop.Version.Major+1 && to.Minor == 0 {
		severity = report.Warning // Only its release notes say which versions lead to a new major.
	}
	reportPath(p, severity, "other-major", "changes the major version, for which no direct path is known",
		"Check that --to is in "+p.Hop.Title+"'s own version numbers, and read the target's release notes.")
}

// harvesterSources gives the oldest source for the targets of one minor from a release on, newest first.
var harvesterSources = []struct{ target, source string }{
	{"1.8.0", "v1.7.0"}, {"1.7.0", "v1.6.0"}, {"1.6.0", "v1.5.0"}, {"1.5.0", "v1.4.2"}, {"1.4.2", "v1.4.1"}, {"1.4.1", "v1.4.0"},
	{"1.4.0", "v1.3.2"}, {"1.3.2", "v1.3.1"}, {"1.3.0", "v1.2.2"}, {"1.2.2", "v1.2.1"},
}

func harvesterSource(target upgrade.Version) string {
	for _, row := range harvesterSources {
		if target.AtLeast(row.target) && minorOf(target) == minorOf(upgrade.ParseVersion(row.target)) {
			return row.source
		}
	}
	return ""
}

// findOldHarvester tells whether it found the running release too old for the target.
func findOldHarvester(p *check.Pass) bool {
	from, to := p.Hop.Version, p.Hop.Target
	source := harvesterSource(to)
	evidence := fmt.Sprintf("Harvester's upgrade matrix allows %s from %s on", to, source)
	for _, offered := range views.OfferedReleases.List(p.Snapshot) {
		minimum := upgrade.ParseVersion(offered.Spec.MinUpgradableVersion)
		if upgrade.ParseVersion(offered.Name).Compare(to) == 0 && minimum.Compare(upgrade.ParseVersion(source)) > 0 {
			source, evidence = minimum.Text, fmt.Sprintf("Version %s has minUpgradableVersion %s", words.Name(offered), minimum)
		}
	}
	if source == "" || from.AtLeast(source) {
		return false
	}
	steps := []string{source}
	for before := harvesterSource(upgrade.ParseVersion(source)); before != "" && !from.AtLeast(before); before = harvesterSource(upgrade.ParseVersion(before)) {
		steps = append([]string{before}, steps...)
	}
	reportPath(p, p.ForTarget(), "source-too-old", "will be refused: it needs "+source+" or later",
		"Upgrade to "+strings.Join(steps, ", then to ")+" first.", evidence)
	return true
}

func findUnofferedUpdate(p *check.Pass) {
	cv := views.ClusterVersions.Get(p.Snapshot, "", "version")
	isTarget := func(version string) bool { return upgrade.ParseVersion(version).Compare(p.Hop.Target) == 0 }
	if cv == nil || !cv.Status.Conditions.Is("RetrievedUpdates", "True") || isTarget(cv.Status.Desired.Version) {
		return
	}
	var offered []string
	for _, update := range cv.Status.AvailableUpdates {
		if isTarget(update.Version) {
			return
		}
		offered = append(offered, update.Version)
	}
	for _, update := range cv.Status.ConditionalUpdates {
		if !isTarget(update.Release.Version) {
			continue
		}
		if advice := update.Conditions.Get("Recommended"); advice.Status != "True" {
			reportPath(p, report.Warning, "not-recommended", "has a known risk that may apply to this cluster",
				"Read the risk. Choose a recommended version, or accept it with `oc adm upgrade --allow-not-recommended`.",
				advice.Reason+": "+words.Clip(advice.Message))
		}
		return
	}
	evidence := fmt.Sprintf("the channel %s offers %s", cv.Spec.Channel, words.Count(len(offered), "update"))
	reportPath(p, report.Warning, "not-offered", "is not an update that the cluster's channel offers",
		"Switch to the target's channel, or choose a version that `oc adm upgrade` lists.", strings.TrimSuffix(evidence+": "+words.List(offered), ": "))
}
