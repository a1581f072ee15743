package views

import (
	"crypto/x509"
	"encoding/pem"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// KubeletCSRs holds the certificate requests of kubelets.
var KubeletCSRs = snapshot.DefineFunc(snapshot.View{
	Group: "certificates.k8s.io", Version: "v1", Kind: "CertificateSigningRequest", Resource: "certificatesigningrequests",
}, decodeKubeletCSR)

// KubeletCSR is a kubelet's request for a certificate.
type KubeletCSR struct {
	metav1.ObjectMeta `json:"metadata"`
	// Node is empty where a dump blanked a first request.
	Node string `json:"node,omitempty"`
	// Serving is set for the kubelet's own endpoint; the other kind lets it reach the API server.
	Serving bool `json:"serving,omitempty"`
	Pending bool `json:"pending,omitempty"`
}

func decodeKubeletCSR(raw snapshot.Raw, _ *snapshot.Pool) (*KubeletCSR, error) {
	var object struct {
		Metadata metav1.ObjectMeta
		Spec     struct {
			Request, SignerName, Username string
			Usages                        []string
		}
		Status struct{ Conditions Conditions }
	}
	if err := unmarshalLoosely(raw.Data, &object); err != nil {
		return nil, err
	}
	spec, subject := object.Spec, object.Spec.Username
	if block, _ := pem.Decode(fromBase64(spec.Request)); block != nil {
		if request, err := x509.ParseCertificateRequest(block.Bytes); err == nil {
			subject = request.Subject.CommonName
		}
	}
	csr := &KubeletCSR{ObjectMeta: object.Metadata, Pending: len(object.Status.Conditions) == 0}
	if node, found := strings.CutPrefix(subject, "system:node:"); found {
		csr.Node = node
	} else if !strings.Contains(spec.SignerName, "kubelet") && !strings.HasSuffix(spec.Username, ":node-bootstrapper") {
		return nil, nil
	}
	csr.Serving = spec.SignerName == "kubernetes.io/kubelet-serving" ||
		strings.Contains(strings.Join(spec.Usages, ","), "server auth")
	return csr, nil
}
