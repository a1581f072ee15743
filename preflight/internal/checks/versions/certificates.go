package versions

import (
	"cmp"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

const (
	day = 24 * time.Hour
	// notice is how long before its end a certificate is worth a warning, unless the configuration says otherwise.
	notice = 30 * day
)

var certificateExpiry = &check.Check{
	ID:      "certificate-expiry",
	Summary: "No certificate that the upgrade depends on has expired or is about to",
	Cause: "Once the CA bundle of a fail-closed webhook has expired, the API server refuses every request that the " +
		"webhook covers, the upgrade's own too. Aggregated APIs and CRD conversion fail in the same way. " +
		"Control-plane certificates last a year on kubeadm, RKE2 and k3s, and Harvester from 1.5 on refuses to " +
		"upgrade in the last 7 days.",
	Evidence: "The CA bundles of webhooks, APIServices and CRDs, by the certificate that lasts longest: expired, or " +
		"within 30 days and the last tenth of its life. An expired one is a blocker where the upgrade's own requests " +
		"pass through it. On a live cluster, also the API server's serving certificate; otherwise the control " +
		"plane's age, and Rancher's failing probes. Certificates that are only in Secrets or on a node's disk are " +
		"not seen.",
	Remedy: "Have the owner issue a new CA and inject it, usually by deleting its certificate's Secret and " +
		"restarting it. Renew control-plane certificates with the distribution's own command, one manager at a time.",
	Needs: []*snapshot.View{views.MutatingWebhooks.View, views.ValidatingWebhooks.View},
	Uses: []*snapshot.View{
		views.APIServices.View, views.CRDs.View, views.Nodes.View, views.Pods.View, views.Namespaces.View,
		views.RKEControlPlanes.View,
	},
	Run: func(p *check.Pass) {
		findExpiringBundles(p)
		findExpiringControlPlane(p)
	},
}

// bundle is a CA bundle by which the API server trusts something that it calls.
type bundle struct {
	object        *report.Object
	subject, what string
	pem           []byte
	// effect says what follows its expiry, and stalls whether that stops the upgrade.
	effect string
	stalls bool
}

func findExpiringBundles(p *check.Pass) {
	wholePlatform := p.Hop.UpgradesAddons
	for _, view := range []snapshot.Of[views.WebhookConfiguration]{views.MutatingWebhooks, views.ValidatingWebhooks} {
		for _, configuration := range view.List(p.Snapshot) {
			for i := range configuration.Webhooks {
				hook := &configuration.Webhooks[i]
				b := bundle{
					view.Ref(configuration), hook.Name, "the webhook " + hook.Name, hook.ClientConfig.CABundle,
					"it is skipped without an error", false,
				}
				if hook.FailurePolicy == nil || *hook.FailurePolicy == admissionv1.Fail {
					b.effect, b.stalls = "every request that it covers is refused", wholePlatform || gatesWorkloads(p.Snapshot, hook)
				}
				b.judge(p)
			}
		}
	}
	for _, service := range views.APIServices.List(p.Snapshot) {
		bundle{views.APIServices.Ref(service), "", "the APIService " + service.Name, service.Spec.CABundle, "that API and discovery fail", wholePlatform}.judge(p)
	}
	for _, crd := range views.CRDs.List(p.Snapshot) {
		conversion := crd.Spec.Conversion
		if data, err := base64.StdEncoding.DecodeString(cmp.Or(conversion.Webhook.ClientConfig.CABundle, conversion.WebhookClientConfig.CABundle)); err == nil {
			bundle{views.CRDs.Ref(crd), "", "the conversion webhook of " + crd.Name, data, "its objects can't be read in another version", wholePlatform}.judge(p)
		}
	}
}

func (b bundle) judge(p *check.Pass) {
	certificate := longestLived(b.pem)
	if certificate == nil {
		return
	}
	// A CA that lives for days is rotated late in its life, on purpose.
	left := certificate.NotAfter.Sub(p.Hop.Now)
	if left > min(cmp.Or(p.Settings.CertificateWarning, notice), certificate.NotAfter.Sub(certificate.NotBefore)/10) {
		return
	}
	f := check.Finding{
		Severity: report.Warning, Reason: "ca-expiring", Object: b.object, Subject: b.subject,
		Message: fmt.Sprintf("the CA bundle of %s %s, and from then on %s", b.what, ends(left), b.effect),
		Evidence: []string{
			fmt.Sprintf("its last certificate, %q, is valid until %s",
				certificate.Subject.CommonName, certificate.NotAfter.UTC().Format(time.RFC3339)),
		},
		Remedy: report.Remedy{
			Text: "Have its owner issue a new CA and inject it, usually by deleting the certificate's Secret and " +
				"restarting the backend.",
		},
	}
	if left <= 0 {
		f.Reason = "ca-expired"
		if b.stalls {
			f.Severity = report.Blocker
		}
	}
	p.Report(f)
}

func ends(left time.Duration) string {
	if left <= 0 {
		return "expired " + words.Age(-left) + " ago"
	}
	return "expires in " + words.Age(left)
}

// longestLived returns nil for a bundle that holds no certificate, such as a placeholder or a redacted one.
func longestLived(data []byte) (longest *x509.Certificate) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil &&
			(longest == nil || certificate.NotAfter.After(longest.NotAfter)) {
			longest = certificate
		}
	}
	return longest
}
