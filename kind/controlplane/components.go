package controlplane

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/internal/child"
	"github.com/shakedown-k8s/shakedown/kind/tools"
)

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
	kwok              = "kwok"

	stagesFile = "stages.yaml"
	// etcdSocket is a file in the programs' working folder. etcd wants even that to have a port.
	etcdSocket = "etcd.sock:0"
)

//go:embed stages.yaml
var stages string

// Traffic for Services, pods and nodes goes to a socket that doesn't exist: their addresses are made up, and may be
// someone's.
const egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}
`

const schedulerConfig = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 1000, burst: 1000}
leaderElection: {leaderElect: false}
podMaxBackoffSeconds: 1
`

func (c *Cluster) writeFiles(context.Context) (err error) {
	if c.authority, err = newAuthority(); err != nil {
		return err
	}
	cert, key, err := c.authority.issue(apiServer, nil)
	if err != nil {
		return err
	}
	return errors.Join(
		c.write("ca.crt", string(c.authority.certPEM)), c.write("server.crt", string(cert)),
		c.write("server.key", string(key)),
		c.write("egress.yaml", fmt.Sprintf(egressConfig, c.file("nowhere.sock"))),
		c.write("audit.yaml", auditPolicy), c.write(stagesFile, stages),
	)
}

func (c *Cluster) write(name, content string) error {
	return os.WriteFile(c.file(name), []byte(content), 0o600)
}

// Run starts one of [tools.Names] beside the control plane, with an administrator's KUBECONFIG. If it runs already, it
// is started afresh. It stops with the cluster, and every wait fails if it ends by itself.
func (c *Cluster) Run(ctx context.Context, name string, args ...string) error {
	spec := name
	if strings.HasPrefix(name, "kube-") {
		spec += "@" + cmp.Or(c.options.Version, tools.KubernetesVersion)
		if gates := c.options.FeatureGates; gates != "" {
			args = append(args, "--feature-gates="+gates)
		}
	}
	path, err := tools.Path(ctx, spec)
	if err != nil {
		return err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if old := c.processes[name]; old != nil {
		old.Kill()
		delete(c.processes, name)
	}
	command := exec.Command(path, args...)
	// etcd and kwok take settings from the environment and the home folder, so they get neither of the user's.
	command.Env = []string{"HOME=" + c.dir, "KUBECONFIG=" + c.Kubeconfig, "GOGC=300"}
	if c.options.Small {
		command.Env = append(command.Env, "GOMAXPROCS=1")
	}
	started, err := child.StartProcess(command, c.file(name+".log"))
	if err == nil {
		c.processes[name] = started
	}
	return err
}

// Kill ends a program that [Cluster.Run] started, if it runs.
func (c *Cluster) Kill(name string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if running := c.processes[name]; running != nil {
		running.Kill()
		delete(c.processes, name)
	}
}

// etcd listens on sockets in the cluster's private folder, so it needs neither ports nor credentials.
func (c *Cluster) startEtcd(ctx context.Context) error {
	err := c.Run(ctx, etcd, "--data-dir="+c.file("etcd"), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls=unix://"+etcdSocket, "--advertise-client-urls=unix://"+etcdSocket,
		"--listen-peer-urls=unix://peer.sock:0", "--enable-grpc-gateway=false", "--quota-backend-bytes=8000000000",
		"--backend-batch-interval=1s")
	if err != nil {
		return err
	}
	return c.await(ctx, "etcd to listen", func(context.Context) error {
		_, err := os.Stat(c.file(etcdSocket))
		return err
	})
}

// startFirstAPIServer tries another port if someone took this one while the server started.
func (c *Cluster) startFirstAPIServer(ctx context.Context) (err error) {
	for range 3 {
		if c.port, err = freePort(); err != nil {
			return err
		}
		if err = c.connect(); err != nil {
			return err
		}
		if err = c.RestartAPIServer(ctx); err == nil || !strings.Contains(err.Error(), "address already in use") {
			break
		}
	}
	return err
}

// freePort stays below the ports of outgoing connections, so that the port is still free after a restart.
func freePort() (port int, err error) {
	for range 100 {
		var listener net.Listener
		port = 20000 + rand.IntN(10000)
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}

// StopAPIServer kills the API server. [Cluster.RestartAPIServer] brings it back.
func (c *Cluster) StopAPIServer() { c.Kill(apiServer) }

// RestartAPIServer kills the API server if it runs, starts it at the same address, and waits until it is ready.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	args := []string{
		"--etcd-servers=unix://" + etcdSocket,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", fmt.Sprint("--secure-port=", c.port),
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
		"--egress-selector-config-file=" + c.file("egress.yaml"),
		"--tls-cert-file=" + c.file("server.crt"), "--tls-private-key-file=" + c.file("server.key"),
		"--client-ca-file=" + c.file("ca.crt"), "--authorization-mode=RBAC", "--allow-privileged",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.file("server.key"), "--service-account-signing-key-file=" + c.file("server.key"),
	}
	if c.options.FullAdmission {
		args = append(args, "--enable-admission-plugins=PodNodeSelector")
	} else {
		// No container runs, so no pod needs its account to exist.
		args = append(args, "--disable-admission-plugins=ServiceAccount")
	}
	if c.options.Small {
		args = append(args, "--watch-cache=false", "--enable-priority-and-fairness=false",
			"--etcd-count-metric-poll-period=0", "--etcd-db-metric-poll-interval=0")
	}
	if c.options.Audit {
		args = append(args, "--audit-policy-file="+c.file("audit.yaml"), "--audit-log-path="+c.file("audit.log"),
			"--audit-log-maxsize=10000")
	}
	if err := c.Run(ctx, apiServer, append(args, c.options.APIServerFlags...)...); err != nil {
		return err
	}
	return c.await(ctx, "the API server to be ready", func(ctx context.Context) error {
		return c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

// RestartScheduler makes the scheduler try every Pending pod again, which can otherwise take five minutes.
func (c *Cluster) RestartScheduler(ctx context.Context) error {
	return c.Run(ctx, scheduler, "--config="+c.file("scheduler.yaml"), "--secure-port=0")
}

// podControllers are those that a Small cluster runs.
var podControllers = []string{
	"daemonset", "deployment", "disruption", "garbagecollector", "horizontalpodautoscaling", "job", "namespace",
	"nodelifecycle", "podgc", "replicaset", "replicationcontroller", "resourcequota", "serviceaccount", "statefulset",
	"ephemeral-volume", "persistentvolume-binder", "pv-protection", "pvc-protection", "resource-claim-controller",
	"taint-eviction-controller",
}

func (c *Cluster) startControllers(ctx context.Context) error {
	if c.options.NoControllers {
		return nil
	}
	system, err := c.User(systemUser, "system:masters")
	if err != nil {
		return err
	}
	controllers := "*"
	if c.options.Small {
		controllers = strings.Join(podControllers, ",")
	}
	err = errors.Join(
		c.write("scheduler.yaml", fmt.Sprintf(schedulerConfig, system.Kubeconfig)),
		c.Run(ctx, controllerManager, "--kubeconfig="+system.Kubeconfig, "--secure-port=0", "--leader-elect=false",
			"--kube-api-qps=1000", "--kube-api-burst=1000", "--flex-volume-plugin-dir="+c.file("flex"),
			"--controllers="+controllers,
			// Nodes send no heartbeats, so each keeps the conditions that it was given.
			"--node-monitor-grace-period=240h", "--node-startup-grace-period=240h",
			// These two controllers mend a lost race only at their next full pass.
			"--resource-quota-sync-period=2s", "--pvclaimbinder-sync-period=2s"),
		c.RestartScheduler(ctx),
		c.Run(ctx, kwok, "--kubeconfig="+system.Kubeconfig, "--config="+c.file(stagesFile), "--cidr=10.244.0.0/14",
			"--manage-nodes-with-label-selector=!"+KubeletStopped, "--node-lease-duration-seconds=0", "--v=WARN"),
	)
	if err != nil {
		return err
	}
	return c.await(ctx, "the controllers to start", func(ctx context.Context) error {
		_, err := c.Client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}
