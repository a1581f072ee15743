// Package webhooks checks the admission webhooks and aggregated APIs that a roll depends on.
package webhooks

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Checks returns this package's checks.
func Checks() []*check.Check { return []*check.Check{webhookDeadlock} }

var webhookDeadlock = &check.Check{
	ID:      "webhook-deadlock",
	Summary: "No admission webhook can lock the roll or itself out",
	Cause: "A webhook with `failurePolicy: Fail` refuses every request that it covers while its backend is down. If " +
		"those include creating or scheduling the backend's own pods, a drain that evicts the last of them is never " +
		"undone.",
	Evidence: "Each webhook's rules and selectors, the pods behind its Service, and whether the rehearsal ever " +
		"leaves none of them Ready. It is a blocker when the backend is, or certainly will be, down while it gates " +
		"its own replacement; or is down now and gates cordons, evictions, the kubelet's deletion of an evicted pod, " +
		"or replacements that a budget waits for; or gates the uncordon or the deletion that its own replacement " +
		"waits for. Warnings: a self-gating webhook whose spare backends are not Ready, webhooks on leader-election " +
		"leases, webhooks made to refuse evictions, and unavailable APIServices. A webhook on other API groups is " +
		"left alone. Backends behind a URL can't be seen, and `matchConditions` are not evaluated, so they lower a " +
		"blocker to a warning.",
	Remedy: "Exempt the backend's own namespace with a `namespaceSelector`, or run two backends on different " +
		"nodes under a budget.",
	Needs: []*snapshot.View{views.Nodes.View, views.MutatingWebhooks.View, views.ValidatingWebhooks.View},
	Uses:  append(rehearsal.Views(), views.Services.View, views.Namespaces.View, views.APIServices.View),
	Run: func(p *check.Pass) {
		for _, h := range hooks(p) {
			dead := h.judgeBackend()
			h.judgeLeases()
			if !dead {
				h.judgeEvictions()
			}
		}
		findUnavailableAPIs(p)
	},
}

func (h hook) judgeLeases() {
	const renewDeadline = 10 // Seconds, for the scheduler and the controller manager.
	timeout := ptr.Deref(h.TimeoutSeconds, 10)
	if h.ClientConfig.Service == nil || !h.failsClosed() && timeout < renewDeadline ||
		!h.intercepts(renewLeader, "kube-system", nil) {
		return
	}
	h.report(check.Finding{
		Severity: report.Warning, Reason: "covers-leases",
		Message: h.Name + " covers the leases in kube-system, so if its backend stops answering, " +
			"the scheduler and controllers that would restart it lose their leadership",
		Evidence: []string{fmt.Sprintf("it is called for lease updates, with a timeout of %d s", timeout)},
		Remedy:   report.Remedy{Text: "Take leases out of its rules, or exempt kube-system."},
	})
}

// judgeEvictions finds webhooks that exist to answer evictions.
// A policy engine that lists them among all else isn't one.
func (h hook) judgeEvictions() {
	dedicated := !slices.ContainsFunc(h.Rules, func(rule admissionv1.RuleWithOperations) bool {
		return slices.ContainsFunc(rule.Resources, func(resource string) bool { return resource != evictPod.Resource })
	})
	// The rehearsal models these two.
	modelled := strings.HasSuffix(h.Name, ".kubevirt.io") || strings.HasSuffix(h.Name, ".strimzi.io")
	if !dedicated || modelled || !h.covers(evictPod) || h.pass.Hop.Strategy == upgrade.Restart {
		return
	}
	h.report(check.Finding{
		Severity: report.Warning, Reason: "answers-evictions",
		Message:  h.Name + " decides on evictions, so it can hold a drain whatever the budgets allow",
		Evidence: []string{"its rules name only pods/eviction; what it answers can't be seen beforehand"},
		Remedy:   report.Remedy{Text: "Find out when it refuses, and that it lets go within the drain's timeout."},
	})
}

func findUnavailableAPIs(p *check.Pass) {
	for _, api := range views.APIServices.List(p.Snapshot) {
		available, service := api.Status.Conditions.Get("Available"), api.Spec.Service
		if service == nil || available.Status != "False" {
			continue
		}
		p.Report(check.Finding{
			Severity: report.Warning, Reason: "api-unavailable", Object: views.APIServices.Ref(api),
			Message: api.Name + " is unavailable, which fails API discovery for Helm and others, " +
				"and hangs the deletion of namespaces",
			Evidence: []string{
				words.Clip(available.Reason + ": " + available.Message), "its Service is " + service.Namespace + "/" + service.Name,
			},
			Remedy: report.Remedy{Text: "Bring its backend up, or delete the APIService if its program was removed."},
		})
	}
}
