package versions

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// year is the life of a control-plane certificate, on the platforms that say how to renew them.
const year = 365 * day

func findExpiringControlPlane(p *check.Pass) {
	remedy := p.Hop.Certificates.Renewal
	yearly := remedy != ""
	if !yearly {
		remedy = "Renew the control plane's certificates in the way that its distribution describes."
	}
	until, seen := views.ServingUntil.Get(p.Snapshot.Facts, views.APIServer)
	if !seen {
		p.Note("ran without the API server's serving certificate, which only a live run sees")
	} else if findExpiringServer(p, until, remedy) {
		return
	}
	if yearly && (!seen || p.Hop.Certificates.SomeNeverRenewed) {
		findOldControlPlane(p, remedy)
	}
}

func findExpiringServer(p *check.Pass, until time.Time, remedy string) bool {
	left := until.Sub(p.Hop.Now)
	severity, effect := report.Warning, "after which no client can connect"
	switch rotates := p.Hop.Hosted || p.Hop.Certificates.Rotated; {
	case left <= 0:
		severity, effect = report.Blocker, "so no client that verifies it can connect"
	case left < p.Hop.Certificates.Margin:
		severity = report.Blocker
		effect = fmt.Sprintf("and %s refuses an upgrade in the last %d days", p.Hop.Title, p.Hop.Certificates.Margin/day)
	case left > cmp.Or(p.Settings.CertificateWarning, notice) || rotates && left > day:
		return false
	}
	p.Report(check.Finding{
		Severity: severity,
		Reason:   "api-server",
		Message:  fmt.Sprintf("the API server's certificate %s, %s", ends(left), effect),
		Evidence: []string{"the certificate that it served is valid until " + until.UTC().Format(time.RFC3339)},
		Remedy:   report.Remedy{Text: remedy},
	})
	return true
}

// findOldControlPlane goes by age, since the certificates themselves are files on the managers' disks.
func findOldControlPlane(p *check.Pass, remedy string) {
	replaced := map[string]time.Time{}
	for _, pod := range views.Pods.In(p.Snapshot, "kube-system") {
		if upgrade.ComponentVersion(pod, "kube-apiserver").Known() {
			replaced[pod.Spec.NodeName] = pod.CreationTimestamp.Time
		}
	}
	var old, due []string
	for _, node := range views.Nodes.List(p.Snapshot) {
		since := node.CreationTimestamp.Time
		if !views.IsControlPlane(node) || since.IsZero() || p.Hop.Now.Sub(since) < year-notice {
			continue
		}
		old = append(old, fmt.Sprintf("%s joined %s ago", node.Name, words.Age(p.Hop.Now.Sub(since))))
		if replaced[node.Name].After(since) {
			since = replaced[node.Name]
		}
		// A manager that still runs well after the year has had its certificates renewed.
		if age := p.Hop.Now.Sub(since); age >= year-notice && (age < year+notice || p.Hop.Certificates.SomeNeverRenewed) {
			due = append(due, fmt.Sprintf("%s shows no upgrade or renewal for %s", node.Name, words.Age(age)))
		}
	}
	if len(old) > 0 && findFailingProbes(p, old, remedy) || len(due) == 0 {
		return
	}
	p.Report(check.Finding{
		Severity: report.Warning, Reason: "control-plane-age", Evidence: due, Remedy: report.Remedy{Text: remedy},
		Message: "the control plane has run unchanged for about as long as its one-year certificates last, " +
			"so they may expire before or during the upgrade",
	})
}

func findFailingProbes(p *check.Pass, ages []string, remedy string) bool {
	for _, plane := range views.RKEControlPlanes.In(p.Snapshot, views.LocalFleet) {
		for _, c := range plane.Status.Conditions {
			_, probes, _ := strings.Cut(c.Message, "waiting for probes:")
			if c.Status != "True" &&
				(strings.Contains(probes, "kube-controller-manager") || strings.Contains(probes, "kube-scheduler")) {
				p.Report(check.Finding{
					Severity: report.Blocker, Reason: "probes-failing", Object: views.RKEControlPlanes.Ref(plane),
					Message: "Rancher's probes of a year-old control plane fail, as they do once its certificates " +
						"expire, so it will upgrade no node",
					Evidence: append([]string{c.Type + "=" + c.Status + ": " + words.Clip(c.Message)}, ages...),
					Remedy:   report.Remedy{Text: remedy},
				})
				return true
			}
		}
	}
	return false
}
