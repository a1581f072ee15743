package crds

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views/apiserver"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var removedAPIs = &check.Check{
	ID:      "removed-apis",
	Summary: "Nothing depends on an API version that the target removes",
	Cause: "A client of a removed API version gets 404 after the upgrade, and Helm can't upgrade a release whose " +
		"stored manifest names one. The API server refuses a new CRD that lacks a version in which objects may still " +
		"be stored, so the upgrade that installs it stops.",
	Evidence: "Clients that wrote through such an API in the last 14 days, by the objects' managedFields. The API " +
		"server's /metrics, or OpenShift's APIRequestCounts, for requests that go on; clients that list every API " +
		"don't count. With --helm-releases, the API versions in deployed Helm releases. These are warnings. Blockers " +
		"are objects of an alpha API that the target can't read, and CRDs in --target-crds that the API server will " +
		"refuse: for a version in status.storedVersions that they lack, for another scope or kind, or for their own " +
		"apiVersion. An old apiVersion in a last-applied annotation is harmless, and is ignored.",
	Remedy: "Update the clients and charts before the cluster. For a CRD, write each object again so that it is " +
		"stored in the current version, then take the old version out of status.storedVersions.",
	Needs: []*snapshot.View{views.APIRequestCounts.View},
	Uses:  append([]*snapshot.View{views.CRDs.View, apiserver.Metrics.View}, writtenKinds...),
	Extra: func(settings check.Settings) []*snapshot.View {
		wanted := unreadableViews(settings.ReleaseData())
		if settings.ReadSecrets {
			wanted = append(wanted, views.HelmReleases.View)
		}
		return wanted
	},
	Run: func(p *check.Pass) {
		findRequested(p)
		traces := findWriters(p)
		if len(views.APIRequestCounts.List(p.Snapshot)) == 0 { // Those say more, and for all API servers.
			findCounted(p, traces)
		}
		findUnreadable(p)
		findStored(p)
		findRefusedUpdates(p)
		findInReleases(p)
	},
}

// goneInTarget tells whether the target no longer serves what this Kubernetes release removed.
func goneInTarget(p *check.Pass, release string) bool {
	if !p.Hop.TargetKubernetes.Known() {
		p.Unknown("an API that Kubernetes %s removes is in use, and the target's Kubernetes version is not known", release)
	}
	return upgrade.ParseVersion(release).Known() && p.Hop.TargetKubernetes.AtLeast(release)
}

// sweepers are the programs and users that list every API that discovery shows, and stop when one goes.
var sweepers = []string{
	"cluster-policy-controller",
	"kube-controller-manager",
	"system:apiserver",
	"system:kube-controller-manager",
	"system:serviceaccount:kube-system:generic-garbage-collector",
	"system:serviceaccount:kube-system:namespace-controller",
	"system:serviceaccount:kube-system:resourcequota-controller",
	"system:serviceaccount:openshift-cluster-version:default",
	"system:serviceaccount:openshift-kube-storage-version-migrator:kube-storage-version-migrator-sa",
}

func findRequested(p *check.Pass) {
	for _, count := range views.APIRequestCounts.List(p.Snapshot) {
		status := &count.Status
		if status.RequestCount == 0 || p.Hop.Kubernetes.AtLeast(status.RemovedInRelease) ||
			!goneInTarget(p, status.RemovedInRelease) {
			continue
		}
		callers, swept := callersOf(count)
		if len(callers) == 0 && swept {
			continue
		}
		p.Report(check.Finding{
			Severity: report.Warning, Reason: "still-requested", Object: views.APIRequestCounts.Ref(count),
			Message: fmt.Sprintf("%s is still requested, and Kubernetes %s removes it, so its clients will get 404",
				count.Name, status.RemovedInRelease),
			Evidence: append([]string{words.Count(status.RequestCount, "request") + " in the last 24 hours"}, callers...),
			Remedy: report.Remedy{
				Text:     "Update these clients to the API's current version before the upgrade.",
				Commands: []string{words.Command("oc", "get", "apirequestcount/"+count.Name, "-o", "yaml")},
			},
		})
	}
}

// callersOf describes the busiest clients that will break, and tells whether the control plane was among the callers.
func callersOf(count *views.APIRequestCount) (lines []string, swept bool) {
	const most = 10
	requests := map[string]int64{}
	for _, hour := range count.Status.Last24h {
		for _, node := range hour.ByNode {
			for _, caller := range node.ByUser {
				program, _, _ := strings.Cut(caller.UserAgent, "/")
				if slices.Contains(sweepers, caller.Username) || slices.Contains(sweepers, program) {
					swept = true
				} else {
					requests[caller.Username+" with "+caller.UserAgent] += caller.RequestCount
				}
			}
		}
	}
	names := slices.SortedFunc(maps.Keys(requests), func(a, b string) int {
		return cmp.Or(cmp.Compare(requests[b], requests[a]), cmp.Compare(a, b))
	})
	for _, name := range names[:min(most, len(names))] {
		lines = append(lines, fmt.Sprintf("%d from %s", requests[name], words.Clip(name)))
	}
	return lines, swept
}

func findStored(p *check.Pass) {
	all, _ := targets(p.Settings) // crd-pruning reports the problems.
	if len(all) > 0 {
		p.Require(views.CRDs.View)
	}
	for _, crd := range views.CRDs.List(p.Snapshot) {
		next := slices.IndexFunc(all, func(t *target) bool { return t.name() == crd.Name })
		for _, stored := range crd.Status.StoredVersions {
			f := check.Finding{
				Object: views.CRDs.Ref(crd), Subject: stored,
				Evidence: []string{"status.storedVersions: " + strings.Join(crd.Status.StoredVersions, ", ")},
				Remedy: report.Remedy{
					Text: "Write every object of this kind again, so that it is stored in the current storage version. " +
						"Only then remove " + stored + " from the CRD's status.storedVersions.",
					Commands: []string{
						words.Command("kubectl", "get", "-A", "-o", "json", "--", crd.Name) + " | kubectl replace -f -",
					},
				},
			}
			switch {
			case next >= 0 && !all[next].has(stored):
				f.Severity, f.Reason = report.Blocker, "stored-version-removed"
				f.Message = fmt.Sprintf("%s may hold objects stored as %s, which the target's CRD lacks, "+
					"so the API server will refuse the new CRD", crd.Name, stored)
			case next < 0 && retired(crd, stored):
				f.Severity, f.Reason = report.Warning, "stored-version-retired"
				f.Message = fmt.Sprintf("%s may hold objects stored as %s, which it no longer serves, "+
					"so a release that removes that version can't be installed", crd.Name, stored)
			default:
				continue
			}
			p.Report(f)
		}
	}
}

func retired(crd *views.CRD, version string) bool {
	for _, v := range crd.Spec.Versions {
		if v.Name == version {
			return !v.Served && !v.Storage
		}
	}
	return false
}

func findInReleases(p *check.Pass) {
	if !p.Settings.ReadSecrets {
		p.Note("ran without Helm releases, which are Secrets; --helm-releases reads them")
		return
	}
	var unreadable []string
	for _, release := range views.HelmReleases.List(p.Snapshot) {
		name := release.Namespace + "/" + release.Release
		if release.Unreadable {
			unreadable = append(unreadable, name)
		}
		var evidence []string
		for _, resource := range release.Resources {
			api := p.Settings.ReleaseData().RemovalOf(resource.APIVersion, resource.Kind)
			if api == nil || !goneInTarget(p, api.Minor.String()) {
				continue
			}
			line := fmt.Sprintf("%s %s is %s, removed in %s", resource.Kind, resource.Name, api.APIVersion, api.Minor)
			if api.Instead != "" {
				line += "; use " + api.Instead
			}
			evidence = append(evidence, line)
		}
		if len(evidence) > 0 {
			p.Report(check.Finding{
				Severity: report.Warning, Reason: "in-helm-release", Object: views.HelmReleases.Ref(release),
				Message: fmt.Sprintf("the Helm release %s names %s that Kubernetes %s doesn't serve, "+
					"so Helm will fail to upgrade it",
					name, words.Pick(len(evidence), "an API", "APIs"), p.Hop.TargetKubernetes),
				Evidence: evidence,
				Remedy: report.Remedy{Text: "Upgrade the release to a chart without these API versions while the " +
					"cluster still serves them. Afterwards only the helm-mapkubeapis plugin can repair it."},
			})
		}
	}
	if len(unreadable) > 0 {
		p.Note("could not decode the Helm releases %s", words.List(unreadable))
	}
}
