package openshift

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

const (
	// kubernetesAhead is how far Kubernetes' minor is ahead of OpenShift 4's, from 4.3 on.
	kubernetesAhead = 13
	// lastBefore5 is the minor of OpenShift 4 that 5.0 follows.
	lastBefore5 = 22
)

// serial counts releases as if OpenShift 4 had gone on, so that 5.0 is 23. It is negative for other major versions.
func serial(release upgrade.Version) int {
	switch release.Major {
	case 4:
		return release.Minor
	case 5:
		return lastBefore5 + 1 + release.Minor
	}
	return -1
}

func ofSerial(n int) upgrade.Version {
	if n > lastBefore5 {
		return upgrade.Minor(5, n-lastBefore5-1)
	}
	return upgrade.Minor(4, n)
}

// Running implements upgrade.Platform.
func (Platform) Running(s *snapshot.Snapshot, kubernetes, _ upgrade.Version) upgrade.Version {
	for _, cv := range views.ClusterVersions.List(s) {
		for _, entry := range cv.Status.History {
			if entry.State == "Completed" {
				return upgrade.ParseVersion(entry.Version)
			}
		}
		if cv.Status.Desired.Version != "" {
			return upgrade.ParseVersion(cv.Status.Desired.Version)
		}
	}
	if kubernetes.Minor >= 16 {
		return ofSerial(kubernetes.Minor - kubernetesAhead)
	}
	return upgrade.Version{}
}

// KubernetesOf implements upgrade.Platform.
func (Platform) KubernetesOf(release upgrade.Version) upgrade.Version {
	switch n := serial(release); {
	case n < 0:
		return upgrade.Version{}
	case n <= 2: // 4.3 skipped Kubernetes 1.15.
		return upgrade.Minor(1, n+kubernetesAhead-1)
	default:
		return upgrade.Minor(1, n+kubernetesAhead)
	}
}

// Next implements upgrade.Platform.
func (Platform) Next(release upgrade.Version) upgrade.Version {
	if release.Major == 4 && release.Minor == lastBefore5 {
		return upgrade.Minor(5, 0)
	}
	return upgrade.Minor(release.Major, release.Minor+1)
}

// Path goes through each minor. Between two even releases, which have extended support, the workers may wait.
func (Platform) Path(from, to upgrade.Version) []upgrade.Step {
	first, last := serial(from), serial(to)
	if first < 0 || last < first || to.Major < from.Major {
		return nil
	}
	var steps []upgrade.Step
	for n := first + 1; n < last; n++ {
		step := upgrade.Step{To: ofSerial(n)}
		if to.Major == 4 {
			step.To = upgrade.Minor(4, n)
		}
		if n > 8 && n%2 == 1 && step.To.Major == 4 {
			step.WorkersWait = "pause the worker pools before this hop and unpause them after the next, " +
				"as in a Control Plane Only (EUS) update"
		}
		steps = append(steps, step)
	}
	return append(steps, upgrade.Step{To: to})
}

// KubeletSkew is two in the even releases and one in the odd ones, from 4.8 on.
func (Platform) KubeletSkew(kubelet, server int) (int, string) {
	if n := server - kubernetesAhead; n >= 8 {
		return 2 - n%2, fmt.Sprintf("OpenShift %s", ofSerial(n))
	}
	return upgrade.Upstream{}.KubeletSkew(kubelet, server)
}

// JudgePath looks for the target among the updates that the cluster is offered.
func (Platform) JudgePath(p *check.Pass) *check.PathFault {
	target := p.Hop.Target
	if !target.HasPatch || target.Compare(p.Hop.Version) <= 0 || len(p.Hop.Path()) > 1 {
		return nil
	}
	cv := views.ClusterVersions.Get(p.Snapshot, "", "version")
	isTarget := func(version string) bool { return upgrade.ParseVersion(version).Compare(target) == 0 }
	if cv == nil || !cv.Status.Conditions.Is("RetrievedUpdates", "True") || isTarget(cv.Status.Desired.Version) {
		return nil
	}
	var offered []string
	for _, update := range cv.Status.AvailableUpdates {
		if isTarget(update.Version) {
			return nil
		}
		offered = append(offered, update.Version)
	}
	for _, update := range cv.Status.ConditionalUpdates {
		if !isTarget(update.Release.Version) {
			continue
		}
		advice := update.Conditions.Get("Recommended")
		if advice.Status == "True" {
			return nil
		}
		return &check.PathFault{
			Severity: report.Warning, Reason: "not-recommended", Fault: "has a known risk that may apply to this cluster",
			Remedy:   "Read the risk. Choose a recommended version, or accept it with `oc adm upgrade --allow-not-recommended`.",
			Evidence: []string{advice.Reason + ": " + words.Clip(advice.Message)},
		}
	}
	evidence := fmt.Sprintf("the channel %s offers %s", cv.Spec.Channel, words.Count(len(offered), "update"))
	return &check.PathFault{
		Severity: report.Warning, Reason: "not-offered", Fault: "is not an update that the cluster's channel offers",
		Remedy:   "Switch to the target's channel, or choose a version that `oc adm upgrade` lists.",
		Evidence: []string{strings.TrimSuffix(evidence+": "+words.List(offered), ": ")},
	}
}

// ReportUnfinished implements check.UpgradeRecorder.
func (Platform) ReportUnfinished(p *check.Pass) {
	versions := views.ClusterVersions.List(p.Snapshot)
	if len(versions) == 0 {
		p.Missing(views.ClusterVersions.View, "", "every OpenShift cluster has one, and it is missing")
	}
	for _, version := range versions {
		history := version.Status.History
		if len(history) == 0 || history[0].State != "Partial" {
			continue
		}
		evidence := []string{"the newest entry of its history is Partial"}
		for _, name := range []string{"Progressing", "Failing"} {
			if condition := version.Status.Conditions.Get(name); condition.Status == "True" {
				evidence = append(evidence, words.Clip(name+": "+condition.Message))
			}
		}
		p.Report(check.Finding{
			Severity: report.Blocker, Reason: "active", Object: views.ClusterVersions.Ref(version), Evidence: evidence,
			Message: "The update to " + history[0].Version +
				" has not ended, so another would be refused or stop at the same place",
			Remedy: report.Remedy{
				Text:     "Let it finish, or mend the operator that it waits for.",
				Commands: []string{"oc adm upgrade", "oc get clusteroperators"},
			},
		})
	}
}
