package mesh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/chaos-mesh/chaos-mesh/api/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/child"
	"github.com/shakedown-k8s/shakedown/kind/tools"
)

// Require returns chaos.ErrRefused where the cluster doesn't serve Chaos Mesh's kinds.
func Require(ctx context.Context, c *chaos.Cluster) error {
	err := c.Client.Discovery().RESTClient().Get().AbsPath("/apis", v1alpha1.SchemeGroupVersion.String()).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%w: the cluster has no Chaos Mesh", chaos.ErrRefused)
	}
	return err
}

// requireDaemon looks where the controller does.
func requireDaemon(ctx context.Context, c *chaos.Cluster, nodes []string) error {
	list, err := c.Client.DiscoveryV1().EndpointSlices("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("look for chaos-daemon: %w", err)
	}
	served := map[string]bool{}
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			ready := endpoint.Conditions.Ready == nil || *endpoint.Conditions.Ready
			if strings.HasPrefix(slice.Name, "chaos-daemon-") && ready && endpoint.NodeName != nil {
				served[*endpoint.NodeName] = true
			}
		}
	}
	for _, node := range nodes {
		if !served[node] {
			return fmt.Errorf("%w: this fault needs Chaos Mesh's daemon, and %s has none", chaos.ErrRefused, node)
		}
	}
	return nil
}

// A Controller is the real chaos-controller-manager, run as a child process on loopback.
// Having no daemon, it serves [PodKill] and [PodFailure].
type Controller struct {
	dir    string
	server *child.Server
}

// StartController runs one for the current context of a kubeconfig, whose cluster has the CRDs of
// tools.ChaosMeshCRDs. PodFailure swaps in pauseImage. Heal its faults before you stop it.
func StartController(ctx context.Context, kubeconfig, pauseImage string) (*Controller, error) {
	program, err := tools.Path(ctx, "chaos-controller-manager")
	if err != nil {
		return nil, err
	}
	c := &Controller{}
	if c.dir, err = os.MkdirTemp("", "shakedown-mesh-"); err != nil {
		return nil, err
	}
	if err := c.writeCertificate(); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	c.server, err = child.Start(ctx, c.dir, "/metrics", func(address, spare string) *exec.Cmd {
		host, port, _ := net.SplitHostPort(address) // Both came from a listener.
		_, sparePort, _ := net.SplitHostPort(spare)
		command := exec.Command(program)
		// None of our environment: its settings have such plain names as NAMESPACE.
		command.Env = []string{
			"KUBECONFIG=" + kubeconfig, "CERTS_DIR=" + c.dir, "POD_FAILURE_PAUSE_IMAGE=" + pauseImage,
			"METRICS_HOST=" + host, "METRICS_PORT=" + port, "WEBHOOK_HOST=" + host, "WEBHOOK_PORT=" + sparePort,
			"ENABLE_LEADER_ELECTION=false", "SECURITY_MODE=false", "NAMESPACE=default",
		}
		return command
	})
	if err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// writeCertificate is for its webhook server, which always starts although nothing calls it.
func (c *Controller) writeCertificate() error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(filepath.Join(c.dir, "tls.crt"), certificate, 0o600),
		os.WriteFile(filepath.Join(c.dir, "tls.key"), key, 0o600))
}

// Stop ends the controller. It is safe to repeat.
func (c *Controller) Stop() error {
	c.server.Stop()
	return os.RemoveAll(c.dir)
}
