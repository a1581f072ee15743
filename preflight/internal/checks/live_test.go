package checks_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/input/live"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

var encode = base64.StdEncoding.EncodeToString

// sampleOf adds an object that the view keeps. Cluster API is served only in a version that its views don't prefer.
func sampleOf(c *fixtures.Cluster, view *snapshot.View) {
	settings := map[*snapshot.View]string{views.HarvesterSettings.View: "server-version", views.LonghornSettings.View: "node-drain-policy"}
	name, version, namespace := cmp.Or(view.Name, settings[view], "sample"), view.Version, ""
	if strings.HasSuffix(view.Group, "cluster.x-k8s.io") {
		version = "v1beta2"
	}
	if view.Namespaced {
		namespace = cmp.Or(view.Namespace, "shop")
	}
	c.AddYAML(`{apiVersion: %s/%s, kind: %s, metadata: {namespace: %q, name: %s}, status: {phase: Failed, removedInRelease: "1.35"}}`,
		view.Group, version, view.Kind, namespace, name)
}

func addKubeletCSR(t *testing.T, c *fixtures.Cluster, node string) {
	subject := pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}}
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: subject}, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		t.Fatal(err)
	}
	c.AddYAML(`{apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, metadata: {name: csr},
		spec: {request: %q, signerName: kubernetes.io/kubelet-serving, usages: [digital signature, server auth]}}`,
		encode(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})))
}

func addHelmRelease(t *testing.T, c *fixtures.Cluster) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := io.WriteString(w, `{"manifest": "{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: nightly}}"}`); cmp.Or(err, w.Close()) != nil {
		t.Fatal("gzip failed")
	}
	c.AddYAML(`{apiVersion: v1, kind: Secret, type: helm.sh/release.v1, metadata: {namespace: shop, name: cart.v1, labels: {status: deployed}},
		data: {release: %s}}`, encode([]byte(encode(packed.Bytes()))))
}

func TestEveryCustomViewIsReadLive(t *testing.T) {
	e, err := engine.New(t.Context(), engine.Options{ReadSecrets: true})
	if err != nil {
		t.Fatal(err)
	}
	c := fixtures.New("")
	custom := slices.DeleteFunc(slices.Clone(e.Views()), func(view *snapshot.View) bool { return !view.Custom })
	sampled := map[string]bool{}
	for _, view := range custom {
		key := view.GroupKind().String() + view.Name
		if takesCRDs(view.Group) && !sampled[key] {
			sampled[key] = true
			sampleOf(c, view)
		}
	}
	addKubeletCSR(t, c, "worker-9")
	addHelmRelease(t, c)

	s, err := live.Cluster{Config: serve(t, c)}.Read(t.Context(), e.Views())
	if err != nil {
		t.Fatal(err)
	}
	for _, view := range custom {
		// The release data's views keep only the objects that answer their question.
		selective := strings.HasPrefix(view.ID, "match/") || strings.HasPrefix(view.ID, "version/")
		if !view.Complete(s) || takesCRDs(view.Group) && !selective && !view.Present(s) {
			t.Errorf("%s was not read: %+v", view.ID, s.Coverage(view))
		}
	}
	if machines := views.CAPIMachines.List(s); len(machines) != 1 || machines[0].Status.Phase != "Failed" || !strings.HasSuffix(machines[0].APIVersion, "v1beta2") {
		t.Errorf("Cluster API's Machines: %+v", machines)
	}
	if requests := views.KubeletCSRs.List(s); len(requests) != 1 || requests[0].Node != "worker-9" || !requests[0].Serving || !requests[0].Pending {
		t.Errorf("CSRs: %+v", requests)
	}
	want := []views.HelmResource{{APIVersion: "batch/v1beta1", Kind: "CronJob", Name: "nightly"}}
	if releases := views.HelmReleases.List(s); len(releases) != 1 || !slices.Equal(releases[0].Resources, want) {
		t.Errorf("Helm releases: %+v", releases)
	}
	t.Logf("read %d views of custom resources", len(custom))
}
