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

const (
	// year is the life of a control-plane certificate, on the platforms in renewals.
	year = 365 * day
	// harvesterMargin is the least life with which Harvester starts an upgrade.
	harvesterMargin = 7 * day
)

var renewals = map[string]string{
	upgrade.Kubeadm:   "On each manager in turn, run `kubeadm certs check-expiration`; if need be `kubeadm certs renew all`, and restart the static pods.",
	upgrade.RKE2:      "On each manager in turn, run `rke2 certificate check`; if need be stop rke2-server, run `rke2 certificate rotate`, and start it.",
	upgrade.K3s:       "On each manager in turn, run `k3s certificate check`; if need be stop k3s, run `k3s certificate rotate`, and start it.",
	upgrade.Harvester: "Rotate the certificates with the setting auto-rotate-rke2-certs, and check those of the controller manager and scheduler under /var/lib/rancher/rke2/server/tls.",
}

func findExpiringControlPlane(p *check.Pass) {
	remedy, yearly := renewals[p.Hop.Name]
	if !yearly {
		remedy = "Renew the control plane's certificates in the way that its distribution describes."
	}
	until, seen := views.ServingUntil.Get(p.Snapshot.Facts, views.APIServer)
	if !seen {
		p.Note("ran without the API server's serving certificate, which only a live run sees")
	} else if findExpiringServer(p, until, remedy) {
		return
	}
	// Under Rancher the controller manager and the scheduler have certificates that a restart doesn't renew.
	if yearly && (!seen || p.Hop.Name == upgrade.Harvester) {
		findOldControlPlane(p, remedy)
	}
}

func findExpiringServer(p *check.Pass, until time.Time, remedy string) bool {
	left := until.Sub(p.Hop.Now)
	severity, effect := report.Warning, "after which no client can connect"
	switch rotates := p.Hop.Hosted || p.Hop.Name == upgrade.OpenShift; {
	case left <= 0:
		severity, effect = report.Blocker, "so no client that verifies it can connect"
	case left < harvesterMargin && p.Hop.Name == upgrade.Harvester && p.Hop.Version.AtLeast("1.5.0"):
		severity, effect = report.Blocker, "and Harvester refuses an upgrade in the last 7 days"
	case left > cmp.Or(p.Settings.CertificateWarning, notice) || rotates && left > day:
		return false
	}
	p.Report(check.Finding{
		Severity: severity, Reason: "api-server", Message: fmt.Sprintf("the API server's certificate %s, %s", ends(left), effect),
		Evidence: []string{"the certificate that it served is valid until " + until.UTC().Format(time.RFC3339)},
		Remedy:   report.Remedy{Text: remedy},
	})
	return true
}

// findOldControlPlane goes by age, since the certificates themselves are files on the managers' disks.
func findOldControlPlane(p *check.Pass, remedy string) {
	replaced := map[string]time.Time{}
	for _, pod := range views.Pods.In(p.Snapshot, "kube-system") {
		if upgrade.APIServerVersion(pod).Known() {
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
		if age := p.Hop.Now.Sub(since); age >= year-notice && (age < year+notice || p.Hop.Name == upgrade.Harvester) {
			due = append(due, fmt.Sprintf("%s shows no upgrade or renewal for %s", node.Name, words.Age(age)))
		}
	}
	if len(old) > 0 && findFailingProbes(p, old, remedy) || len(due) == 0 {
		return
	}
	p.Report(check.Finding{
		Severity: report.Warning, Reason: "control-plane-age", Evidence: due, Remedy: report.Remedy{Text: remedy},
		Message: "the control plane has run unchanged for about as long as its one-year certificates last, so they may expire before or during the upgrade",
	})
}

func findFailingProbes(p *check.Pass, ages []string, remedy string) bool {
	for _, plane := range views.RKEControlPlanes.In(p.Snapshot, views.LocalFleet) {
		for _, c := range plane.Status.Conditions {
			_, probes, _ := strings.Cut(c.Message, "waiting for probes:")
			if c.Status != "True" && (strings.Contains(probes, "kube-controller-manager") || strings.Contains(probes, "kube-scheduler")) {
				p.Report(check.Finding{
					Severity: report.Blocker, Reason: "probes-failing", Object: views.RKEControlPlanes.Ref(plane),
					Message:  "Rancher's probes of a year-old control plane fail, as they do once its certificates expire, so it will upgrade no node",
					Evidence: append([]string{c.Type + "=" + c.Status + ": " + words.Clip(c.Message)}, ages...), Remedy: report.Remedy{Text: remedy},
				})
				return true
			}
		}
	}
	return false
}
