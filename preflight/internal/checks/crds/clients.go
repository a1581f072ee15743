package crds

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases/impact"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views/apiserver"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// recently is how long a write, or a single request, counts as a sign of a client that is still there.
const recently = 14 * 24 * time.Hour

// writtenKinds are read for their managedFields: the kinds that people write, and that have had a beta API since 1.24.
var writtenKinds = []*snapshot.View{
	views.Budgets.View, views.CronJobs.View, views.HPAs.View, views.RuntimeClasses.View,
	views.AdmissionPolicies.View, views.AdmissionBindings.View,
	views.DeviceClasses.View, views.DeviceSlices.View, views.DeviceClaimTemplates.View,
	metadataOf("flowcontrol.apiserver.k8s.io/v1", "FlowSchema", "flowschemas"),
	metadataOf("flowcontrol.apiserver.k8s.io/v1", "PriorityLevelConfiguration", "prioritylevelconfigurations"),
	metadataOf("networking.k8s.io/v1", "ServiceCIDR", "servicecidrs"),
	metadataOf("storage.k8s.io/v1", "VolumeAttributesClass", "volumeattributesclasses"),
}

func metadataOf(apiVersion, kind, resource string) *snapshot.View {
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	return snapshot.Define[metav1.PartialObjectMetadata](snapshot.View{
		ID: "writers/" + gvk.GroupKind().String(), Group: gvk.Group, Version: gvk.Version, Kind: kind, Resource: resource,
		Custom: true, Optional: true,
	}, nil).View
}

// ownWriters are the control plane's own programs, which move to the new API with the upgrade.
var ownWriters = []string{
	"api-priority-and-fairness-config-consumer-v1", "api-priority-and-fairness-config-producer-v1",
	"before-first-apply", "cluster-version-operator", "k3s", "kube-apiserver", "kube-controller-manager", "kube-scheduler",
	"kubelet", "service-cidr-controller",
}

// removedInHop tells whether the running cluster still serves what a minor removes, and the target doesn't.
func removedInHop(p *check.Pass, minor releases.Minor) bool {
	return impact.MinorOf(p.Hop.Kubernetes) < minor && minor <= impact.MinorOf(p.Hop.TargetKubernetes)
}

// writing is what one client has written through one version of a kind.
type writing struct {
	api     *releases.API
	manager string
	objects []string
	last    time.Time
}

// trace is what managedFields show of the clients that write through one version of a resource.
type trace int

const (
	noTrace trace = iota
	oldTrace
	recentTrace
)

// findWriters reports the clients that managedFields name. It returns the traces by apiVersion and resource.
func findWriters(p *check.Pass) map[string]trace {
	traces := map[string]trace{}
	writings := map[string]*writing{}
	for _, view := range writtenKinds {
		for _, object := range view.Objects(p.Snapshot) {
			for _, entry := range object.GetManagedFields() {
				api := p.Settings.ReleaseData().RemovalOf(entry.APIVersion, view.Kind)
				if api == nil || !removedInHop(p, api.Minor) || slices.Contains(ownWriters, entry.Manager) {
					continue
				}
				resource := entry.APIVersion + " " + view.Resource
				if entry.Time == nil || p.Hop.Now.Sub(entry.Time.Time) > recently {
					traces[resource] = max(traces[resource], oldTrace)
					continue
				}
				traces[resource] = recentTrace
				key := fmt.Sprint(entry.APIVersion, " ", view.Kind, " ", entry.Manager)
				if writings[key] == nil {
					ofKind := *api
					ofKind.Kind = view.Kind
					writings[key] = &writing{api: &ofKind, manager: entry.Manager}
				}
				writings[key].add(words.Name(object), entry.Time.Time)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(writings)) {
		w := writings[key]
		p.Report(check.Finding{
			Severity: report.Warning, Reason: "still-written", Subject: key,
			Message: fmt.Sprintf("the client %s writes %s as %s, which Kubernetes %s removes, so it will get 404",
				words.Clip(w.manager), w.api.Kind, w.api.APIVersion, w.api.Minor),
			Evidence: []string{
				fmt.Sprintf("it is in the managedFields of %s, last %s ago",
					words.List(w.objects), words.Age(p.Hop.Now.Sub(w.last))),
				w.api.Citation(),
			},
			Remedy: report.Remedy{Text: moveTo(w.api) + fmt.Sprintf(" This finding goes once the client has written "+
				"these objects through that API, or has not used the old one for %s.", words.Age(recently))},
		})
	}
	return traces
}

func (w *writing) add(object string, at time.Time) {
	if len(w.objects) == 0 || w.objects[len(w.objects)-1] != object {
		w.objects = append(w.objects, object)
	}
	if at.After(w.last) {
		w.last = at
	}
}

func moveTo(api *releases.API) string {
	if api == nil || api.Instead == "" {
		return "Move the client, or the manifests that it applies, off this API before the upgrade."
	}
	return "Move the client, or the manifests that it applies, to " + api.Instead + " before the upgrade."
}

// findCounted reports what the API server's metrics count. They name no client and are reset only by a restart, so
// a count is a warning only where it points to a client that is still there.
func findCounted(p *check.Pass, traces map[string]trace) {
	figures, _ := apiserver.Metrics.Get(p.Snapshot)
	uptime := p.Snapshot.CapturedAt.Sub(figures.Started)
	for _, use := range figures.Deprecated {
		minor := releases.MinorOf(use.RemovedIn)
		trace := traces[use.APIVersion+" "+use.Resource]
		if !removedInHop(p, minor) || trace == recentTrace {
			continue
		}
		api := p.Settings.ReleaseData().RemovalOfResource(use.APIVersion, use.Resource)
		f := check.Finding{
			Severity: report.Warning, Reason: "still-requested", Subject: use.APIVersion + " " + use.Resource,
			Message: fmt.Sprintf("%s of %s are still requested, and Kubernetes %s removes that API, "+
				"so their clients will get 404",
				use.Resource, use.APIVersion, minor),
			Evidence: []string{fmt.Sprintf("since one API server started %s ago: %s, %d ended and %d open watches, and %s",
				words.Age(uptime), words.Count(use.Lists, "list"), use.Watches, use.OpenWatches,
				words.Count(use.Others, "other request"))},
			Remedy: report.Remedy{Text: moveTo(api) + " The audit log names it, in the events with the annotation " +
				"k8s.io/removed-release. The counts start again when the API server restarts."},
		}
		// The garbage collector, backup and GitOps tools list every kind in its newest version, whichever that is.
		newest := api == nil || !api.Superseded(impact.MinorOf(p.Hop.Kubernetes))
		writersGone := trace == noTrace && writersAreRead(p, use)
		if why := whyHarmless(use, newest, writersGone, uptime); why != "" {
			f.Severity = report.Info
			f.Reason = "was-requested"
			f.Message = fmt.Sprintf("%s of %s, an API that Kubernetes %s removes, were requested, but %s",
				use.Resource, use.APIVersion, minor, why)
		}
		p.Report(f)
	}
}

// writersAreRead tells whether the managedFields of all objects of this resource were seen.
func writersAreRead(p *check.Pass, use apiserver.Use) bool {
	group, _, _ := strings.Cut(use.APIVersion, "/")
	return slices.ContainsFunc(writtenKinds, func(view *snapshot.View) bool {
		return view.Group == group && view.Resource == use.Resource && view.Complete(p.Snapshot)
	})
}

// whyHarmless says why the counts point to no client that will break, or returns "".
func whyHarmless(use apiserver.Use, newest, writersGone bool, uptime time.Duration) string {
	switch {
	case use.Others == 0 && newest:
		return "only as clients do that list every API, and stop when one goes"
	case use.OpenWatches > 0:
		return ""
	case use.Watches > 0:
		return "the client that watched them has stopped"
	case use.Writes > 0 && writersGone:
		return "no object shows any longer a client that writes through it"
	case use.Others == 0:
		return "only in lists, as by a tool that takes stock of every API"
	case use.Others+use.Lists < int64(uptime/recently):
		return "less than once in " + words.Age(recently)
	}
	return ""
}

// storedAs describes the objects of a kind that come in the version which a row removes.
func storedAs(api *releases.API) releases.ObjectMatch {
	return releases.ObjectMatch{
		APIVersion: api.APIVersion, Kind: api.Kind, ClusterScoped: api.ClusterScoped,
		Where: fmt.Sprintf("object.?apiVersion.orValue(%[1]q) == %[1]q", api.APIVersion),
	}
}

func unreadableViews(data *releases.Data) []*snapshot.View {
	var wanted []*snapshot.View
	for i := range data.APIs {
		if api := &data.APIs[i]; api.DeleteFirst {
			wanted = append(wanted, storedAs(api).View().View)
		}
	}
	return wanted
}

// findUnreadable reports objects of an alpha API that the target can't convert.
func findUnreadable(p *check.Pass) {
	data := p.Settings.ReleaseData()
	for i := range data.APIs {
		api := &data.APIs[i]
		if !api.DeleteFirst || !removedInHop(p, api.Minor) {
			continue
		}
		if objects := storedAs(api).View().List(p.Snapshot); len(objects) > 0 {
			p.Report(check.Finding{
				Severity: p.ForTarget(), Reason: "unreadable-objects", Subject: api.APIVersion + " " + api.Kind,
				Message: fmt.Sprintf("Kubernetes %s can't read %s objects of %s, and the cluster has %d",
					api.Minor, api.Kind, api.APIVersion, len(objects)),
				Evidence: []string{words.List(words.Names(objects)), api.Citation()},
				Remedy: report.Remedy{
					Text: "Save them, delete them before the upgrade, and make them again in the target's version afterwards.",
				},
			})
		}
	}
}
