package verify

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var apis = &check.Check{
	ID:      "verify-apis",
	Summary: "Every API that was available still is",
	Cause: "An aggregated API, such as that of metrics, is served by pods, " +
		"and discovery fails for every client while it is down.",
	Evidence: "Each APIService's Available condition, then and now. One that was served by pods and is gone is a warning.",
	Remedy:   "Bring its backend up.",
	Needs:    []*snapshot.View{views.APIServices.View},
	Uses:     append([]*snapshot.View{views.Services.View, views.Pods.View}, controllerViews...),
	Run:      compareAPIs,
}

func compareAPIs(p *check.Pass) {
	if !inBoth(p, views.APIServices.View) {
		return
	}
	for _, was := range views.APIServices.List(p.Settings.Before) {
		is := views.APIServices.Get(p.Snapshot, "", was.Name)
		f := check.Finding{Object: views.APIServices.Ref(was)}
		switch {
		case !was.Status.Conditions.Is("Available", "True"):
			continue
		case is == nil && was.Spec.Service != nil:
			f.Severity = report.Warning
			f.Reason = "gone"
			f.Message = "The API " + was.Name + " is no longer registered"
			f.Evidence = []string{"it was served by " + was.Spec.Service.Namespace + "/" + was.Spec.Service.Name}
			f.Remedy.Text = "Install its program again, unless that was meant."
		case is != nil && !is.Status.Conditions.Is("Available", "True"):
			available := is.Status.Conditions.Get("Available")
			f.Severity = report.Blocker
			f.Reason = "unavailable"
			f.Message = "The API " + was.Name + " is no longer available"
			f.Evidence = []string{words.Clip(available.Reason + ": " + available.Message)}
			f.Remedy = report.Remedy{Text: "Bring its backend up.", Commands: []string{describe(f.Object)}}
			if was.Spec.Service != nil {
				f.Causes = backendCauses(p, was.Spec.Service.Namespace, was.Spec.Service.Name)
			}
		default:
			continue
		}
		p.Report(f)
	}
}

// backendCauses are the findings about the workloads that stood behind a Service.
func backendCauses(p *check.Pass, namespace, service string) []check.Cause {
	before := p.Settings.Before
	var causes []check.Cause
	for _, pod := range views.Backends(before, views.Services.Get(before, namespace, service)) {
		causes = append(causes, check.Cause{Check: workloads.ID, Object: workloadOf(before, pod)})
	}
	return causes
}

var webhooks = &check.Check{
	ID:      "verify-webhooks",
	Summary: "Every webhook that had a backend still has one",
	Cause: "Without a backend, a webhook that fails closed refuses what it covers, " +
		"and one that fails open checks nothing.",
	Evidence: "The Ready pods behind each webhook's Service, then and now. A new webhook counts if it fails closed. " +
		"Backends behind a URL can't be seen.",
	Remedy: "Bring its backend up.",
	Needs:  webhookViews,
	Uses:   controllerViews,
	Run:    compareWebhooks,
}

var webhookViews = []*snapshot.View{
	views.MutatingWebhooks.View, views.ValidatingWebhooks.View, views.Services.View, views.Pods.View,
}

func compareWebhooks(p *check.Pass) {
	if !inBoth(p, webhookViews...) {
		return
	}
	workedBefore := map[string]bool{}
	for _, hook := range views.ServedWebhooks(p.Settings.Before) {
		workedBefore[hook.Configuration.String()+"/"+hook.Name] = hasBackend(p.Settings.Before, hook)
	}
	for _, hook := range views.ServedWebhooks(p.Snapshot) {
		worked, existed := workedBefore[hook.Configuration.String()+"/"+hook.Name]
		if hasBackend(p.Snapshot, hook) || !worked && (existed || !hook.FailsClosed) {
			continue
		}
		if !hook.FailsClosed && stoppedOnPurpose(p, hook) {
			continue
		}
		consequence := "checks nothing"
		if hook.FailsClosed {
			consequence = "refuses every request that it covers"
		}
		p.Report(check.Finding{
			Severity: report.Blocker, Reason: "no-backend", Object: hook.Configuration, Subject: hook.Name,
			Message:  "The webhook " + hook.Name + " has lost its backend, so it " + consequence,
			Evidence: []string{"no Ready pod is behind the Service " + hook.Address.Namespace + "/" + hook.Address.Name},
			Remedy:   report.Remedy{Text: "Bring its backend up."},
			Causes:   backendCauses(p, hook.Address.Namespace, hook.Address.Name),
		})
	}
}

// stoppedOnPurpose tells whether every workload that stood behind the webhook has been scaled to nothing.
func stoppedOnPurpose(p *check.Pass, hook views.ServedWebhook) bool {
	backends := backendCauses(p, hook.Address.Namespace, hook.Address.Name)
	return len(backends) > 0 && !slices.ContainsFunc(backends, func(backend check.Cause) bool {
		is := counts.Get(p).now[backend.Object.String()]
		return is == nil || is.daemon != nil || is.wanted > 0
	})
}

// hasBackend gives a Service without a selector the benefit of the doubt.
func hasBackend(s *snapshot.Snapshot, hook views.ServedWebhook) bool {
	return hook.Service != nil && len(hook.Service.Spec.Selector) == 0 ||
		slices.ContainsFunc(views.Backends(s, hook.Service), views.PodReady)
}
