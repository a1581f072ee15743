package versions

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"math/big"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var now = fixtures.New("").Now

// ca returns a bundle in base64, with a certificate of this life for each time that is left.
func ca(life time.Duration, left ...time.Duration) string {
	var bundle []byte
	for _, d := range left {
		public, key, _ := ed25519.GenerateKey(rand.Reader)
		template := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: now.Add(d - life), NotAfter: now.Add(d)}
		der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
		if err != nil {
			panic(err)
		}
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	return base64.StdEncoding.EncodeToString(bundle)
}

func hooked(c *cluster, policy, group, bundle string) *cluster {
	c.AddYAML(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: guard}, webhooks: [
		{name: guard.example.com, failurePolicy: %s, clientConfig: {caBundle: %q}, rules: [{apiGroups: [%q], resources: ["*"]}]}]}`, policy, bundle, group)
	return c
}

func TestBundles(t *testing.T) {
	expired := ca(year, -2*day)
	plain := func() *cluster { return fixtures.Kubeadm(1, 1) }
	narrow := func(resource, app string) *cluster {
		return plain().With(func(c *cluster) {
			c.AddDeployment("shop", "cart", []string{"worker-1"})
			c.AddYAML(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: guard}, webhooks: [
				{name: guard.example.com, clientConfig: {caBundle: %q}, rules: [{apiGroups: [""], resources: [%s]}],
				objectSelector: {matchLabels: {app: %s}}}]}`, expired, resource, app)
		})
	}
	checktest.Run(t, []checktest.Case{
		{Name: "valid", Cluster: hooked(plain(), "Fail", "", ca(year, 100*day))},
		{Name: "expired over pods", Cluster: hooked(plain(), "Fail", "", expired), Want: []checktest.Want{checktest.Blocker("guard.example.com", "expired 2 days ago")}},
		{Name: "expired over its own group", Cluster: hooked(plain(), "Fail", "example.com", expired), Want: []checktest.Want{checktest.Warning("refused")}},
		{Name: "expired over an API that Harvester's upgrade uses", Cluster: hooked(harvester("v1.4.0"), "Fail", "cdi.kubevirt.io", expired), Want: []checktest.Want{checktest.Blocker("guard")}},
		{Name: "expired over pods that opted in", Cluster: narrow("pods", "cart"), Want: []checktest.Want{checktest.Blocker("guard")}},
		{Name: "expired, and nobody opted in", Cluster: narrow("pods", "other"), Want: []checktest.Want{checktest.Warning("guard")}},
		{Name: "expired over exec alone", Cluster: narrow("pods/exec", "cart"), Want: []checktest.Want{checktest.Warning("guard")}},
		{Name: "expired and ignored", Cluster: hooked(plain(), "Ignore", "", expired), Want: []checktest.Want{checktest.Warning("skipped")}},
		{Name: "rotated", Cluster: hooked(plain(), "Fail", "", ca(year, -day, 300*day))},
		{Name: "about to expire", Cluster: hooked(plain(), "Fail", "", ca(year, 5*day)), Want: []checktest.Want{checktest.Warning("expires in 5 days")}},
		{Name: "short-lived by design", Cluster: hooked(plain(), "Fail", "", ca(7*day, 2*day))},
		{Name: "forbidden", Cluster: plain(), Forbidden: certificateExpiry.Needs, Status: report.StatusUnknown},
		{Name: "a placeholder", Cluster: hooked(plain(), "Fail", "", "Cg==")},
		{Name: "an APIService and a CRD", Cluster: plain().With(func(c *cluster) {
			c.AddYAML(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.metrics}, spec: {caBundle: %q}}`, expired)
			c.AddYAML(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a.example.com},
				spec: {conversion: {webhook: {clientConfig: {caBundle: %q}}}}}`, expired)
		}), Want: []checktest.Want{checktest.Warning("v1.metrics"), checktest.Warning("conversion webhook of a.example.com")}},
	}, certificateExpiry)
}

func aged(c *cluster, node, pod time.Duration) *cluster {
	for _, object := range c.Objects {
		switch object.(type) {
		case *corev1.Node:
			object.SetCreationTimestamp(c.Ago(node))
		case *corev1.Pod:
			object.SetCreationTimestamp(c.Ago(pod))
		}
	}
	return c
}

func TestControlPlane(t *testing.T) {
	checktest.Run(t, []checktest.Case{
		{Name: "nearly a year", Cluster: aged(fixtures.Kubeadm(1, 1), 350*day, 350*day), Want: []checktest.Want{checktest.Warning("cp-1", "350 days", "kubeadm certs")}},
		{Name: "upgraded since", Cluster: aged(fixtures.Kubeadm(1, 1), 350*day, 90*day)},
		{Name: "evidently renewed", Cluster: aged(fixtures.Kubeadm(1, 1), 500*day, 500*day)},
		{Name: "OpenShift rotates", Cluster: aged(fixtures.OpenShift(2, "4.16.3"), 350*day, 350*day)},
		{Name: "Rancher's probes fail", Cluster: aged(harvester("v1.1.2"), 400*day, day).With(func(c *cluster) {
			c.AddYAML(`{apiVersion: rke.cattle.io/v1, kind: RKEControlPlane, metadata: {namespace: fleet-local, name: local}}`)
			c.Announce("RKEControlPlane", "local", "Ready=Unknown", day, "waiting for probes: kube-controller-manager, kube-scheduler")
		}), Want: []checktest.Want{checktest.Blocker("kube-scheduler")}},
	}, certificateExpiry)

	serving := func(left time.Duration) *check.Check {
		stored := now.Add(left).Format(`"` + time.RFC3339 + `"`)
		return checktest.Knowing(certificateExpiry, snapshot.Meta{Facts: snapshot.Facts{"tls/apiserver": []byte(stored)}})
	}
	checktest.Run(t, []checktest.Case{
		{Name: "Harvester refuses", Cluster: harvester("v1.5.0"), Want: []checktest.Want{checktest.Blocker("6 days")}},
		{Name: "but not before 1.5", Cluster: harvester("v1.4.2"), Want: []checktest.Want{checktest.Warning("6 days")}},
		{Name: "OpenShift's last days", Cluster: fixtures.OpenShift(2, "4.16.3")},
	}, serving(6*day))
	checktest.Run(t, []checktest.Case{{Name: "expired", Cluster: fixtures.Kubeadm(1, 1), Want: []checktest.Want{checktest.Blocker("expired")}}}, serving(-day))
	checktest.Run(t, []checktest.Case{{Name: "seen to be renewed", Cluster: aged(fixtures.Kubeadm(1, 1), 350*day, 350*day)}}, serving(300*day))
}
