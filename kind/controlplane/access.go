package controlplane

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// systemUser is who the controllers, the scheduler and kwok are.
const systemUser = "control-plane"

// Access is one identity's way into the cluster.
type Access struct {
	Config *rest.Config
	Client kubernetes.Interface
	// Kubeconfig is the path of a file that lasts until the cluster stops.
	Kubeconfig string
}

// User returns access for a user, who has only the rights that RBAC objects give to that name or those groups.
func (c *Cluster) User(name string, groups ...string) (Access, error) {
	certificate, key, err := c.authority.issue(name, groups)
	if err != nil {
		return Access{}, fmt.Errorf("make a certificate for %s: %w", name, err)
	}
	return c.access(&clientcmdapi.AuthInfo{ClientCertificateData: certificate, ClientKeyData: key})
}

// ServiceAccount returns access with a token of that account, which it creates if need be.
func (c *Cluster) ServiceAccount(ctx context.Context, namespace, name string) (Access, error) {
	accounts := c.Client.CoreV1().ServiceAccounts(namespace)
	_, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}},
		metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return Access{}, fmt.Errorf("create service account %s/%s: %w", namespace, name, err)
	}
	token, err := accounts.CreateToken(ctx, name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return Access{}, fmt.Errorf("get a token for %s/%s: %w", namespace, name, err)
	}
	return c.access(&clientcmdapi.AuthInfo{Token: token.Status.Token})
}

func (c *Cluster) access(user *clientcmdapi.AuthInfo) (Access, error) {
	const name = "shakedown"
	kubeconfig := clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			name: {Server: fmt.Sprint("https://127.0.0.1:", c.port), CertificateAuthorityData: c.authority.certPEM},
		},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
	path := c.file("kubeconfig-" + rand.Text()[:8])
	if err := clientcmd.WriteToFile(kubeconfig, path); err != nil {
		return Access{}, err
	}
	config, err := clientcmd.NewDefaultClientConfig(kubeconfig, nil).ClientConfig()
	if err != nil {
		return Access{}, err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	protobuf := rest.CopyConfig(config)
	protobuf.ContentType = runtime.ContentTypeProtobuf
	protobuf.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	client, err := kubernetes.NewForConfig(protobuf)
	return Access{Config: config, Client: client, Kubeconfig: path}, err
}

type authority struct {
	cert    *x509.Certificate
	certPEM []byte
	key     *ecdsa.PrivateKey
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	root, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "shakedown"}, key)
	if err != nil {
		return nil, err
	}
	encoded, err := cert.EncodeCertificates(root)
	return &authority{cert: root, certPEM: encoded, key: key}, err
}

// issue makes a certificate that serves both a client and a server on loopback.
func (a *authority) issue(name string, groups []string) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	signed, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:     pkix.Name{CommonName: name, Organization: groups},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(1, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}, a.cert, key.Public(), a.key)
	if err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: signed}), keyPEM, err
}
