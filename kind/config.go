package kind

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
)

// DefaultName is the name of a cluster that was given none.
const DefaultName = "shakedown"

// Config describes a cluster. Its zero value is three managers and two workers at [DefaultVersion].
type Config struct {
	Name     string
	Version  string
	Managers int
	Workers  int
	// Log receives progress. It may be nil.
	Log io.Writer
}

// A node's name adds up to 23 characters to the cluster's, and must fit a host name.
var namePattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?$`)

func checkName(name string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf("%q is not a cluster name: use up to 40 lower-case letters, digits and dashes", name)
	}
	return nil
}

func (c Config) complete() (Config, error) {
	c.Name, c.Version = cmp.Or(c.Name, DefaultName), plain(cmp.Or(c.Version, DefaultVersion))
	c.Managers, c.Workers, c.Log = cmp.Or(c.Managers, 3), cmp.Or(c.Workers, 2), orDiscard(c.Log)
	if c.Managers < 0 || c.Workers < 0 {
		return c, fmt.Errorf("a cluster can't have %d managers and %d workers", c.Managers, c.Workers)
	}
	return c, cmp.Or(checkName(c.Name), CheckVersion(c.Version))
}

// A lost node is noticed and emptied in 40 s rather than six minutes. Elections are slower than the defaults,
// so that a starved CPU or a busy disk doesn't pass for a failure.
const (
	tunedControlPlane = `kind: ClusterConfiguration
etcd:
  local:
    extraArgs:
      heartbeat-interval: "250"
      election-timeout: "2500"
      unsafe-no-fsync: "true"
apiServer:
  extraArgs:
    default-not-ready-toleration-seconds: "10"
    default-unreachable-toleration-seconds: "10"
controllerManager:
  extraArgs:
    node-monitor-period: 2s
    node-monitor-grace-period: 30s
    leader-elect-lease-duration: 20s
    leader-elect-renew-deadline: 15s
scheduler:
  extraArgs:
    leader-elect-lease-duration: 20s
    leader-elect-renew-deadline: 15s
`
	tunedKubelet = `kind: KubeletConfiguration
nodeLeaseDurationSeconds: 20
nodeStatusUpdateFrequency: 5s
syncFrequency: 10s
`
)

// Offline nodes may lack the capability to lower an OOM score.
var offlinePatches = []string{
	"kind: InitConfiguration\nskipPhases: [preflight]\n",
	"kind: KubeletConfiguration\noomScoreAdj: 0\n",
	"kind: KubeProxyConfiguration\noomScoreAdj: 0\n",
}

// A new manager's kubelet that waits for its own API server takes half a minute longer to join.
// kubeadm does so by default from 1.33, and has no switch for it from 1.35.
const quickJoin = "kind: ClusterConfiguration\nfeatureGates:\n  ControlPlaneKubeletLocalMode: false\n"

const podSubnet = "10.244.0.0/16"

func (c Config) forKind(image string, offline bool) *v1alpha4.Cluster {
	config := &v1alpha4.Cluster{
		Networking:           v1alpha4.Networking{PodSubnet: podSubnet, DisableDefaultCNI: offline},
		KubeadmConfigPatches: []string{tunedControlPlane, tunedKubelet, patchedInit, patchedJoin},
	}
	if strings.HasPrefix(c.Version, "1.33.") || strings.HasPrefix(c.Version, "1.34.") {
		config.KubeadmConfigPatches = append(config.KubeadmConfigPatches, quickJoin)
	}
	if offline {
		config.KubeadmConfigPatches = append(config.KubeadmConfigPatches, offlinePatches...)
	}
	for range c.Managers {
		config.Nodes = append(config.Nodes, v1alpha4.Node{Role: v1alpha4.ControlPlaneRole, Image: image})
	}
	for range c.Workers {
		config.Nodes = append(config.Nodes, v1alpha4.Node{Role: v1alpha4.WorkerRole, Image: image})
	}
	return config
}
