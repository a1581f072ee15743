package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/retry"
	"github.com/shakedown-k8s/shakedown/kind"
)

// Install gives every machine the new kubeadm, since the last manager's turn moves DNS and kube-proxy on all of them
// to images that come with it. Nothing is restarted. Run does it too, before each turn.
func (u *Upgrade) Install(ctx context.Context) error {
	lacking, err := u.lackingKubeadm(ctx)
	if err != nil {
		return err
	}
	var installs errgroup.Group
	for _, machine := range lacking {
		installs.Go(func() error { return u.Cluster.Install(ctx, machine, u.To, "kubeadm") })
	}
	return installs.Wait()
}

// Installed is the condition that Install has nothing left to do.
func (u *Upgrade) Installed(ctx context.Context) error {
	lacking, err := u.lackingKubeadm(ctx)
	if len(lacking) > 0 {
		return fmt.Errorf("%s lacks kubeadm %s", lacking[0], u.To)
	}
	return err
}

func (u *Upgrade) lackingKubeadm(ctx context.Context) ([]string, error) {
	machines, err := u.Cluster.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	var lacking []string
	for _, machine := range machines {
		if machine.State != kind.Running {
			continue
		}
		version, err := u.Cluster.Exec(ctx, machine.Name, "kubeadm", "version", "-o", "short")
		if err != nil {
			return nil, err
		}
		if strings.TrimSpace(version) != u.To {
			lacking = append(lacking, machine.Name)
		}
	}
	return lacking, nil
}

func (u *Upgrade) drain(ctx context.Context, node *corev1.Node) error {
	return Drain(ctx, u.Cluster, node.Name)
}

// restart brings the node's static pods and its kubelet to the new version.
func (u *Upgrade) restart(ctx context.Context, node *corev1.Node) error {
	if chaos.IsManager(node) && u.Gate != nil {
		if err := u.Gate(ctx, node.Name); err != nil {
			return err
		}
	}
	if err := u.runKubeadm(ctx, node); err != nil {
		return err
	}
	if err := u.Cluster.Install(ctx, node.Name, u.To, "kubelet"); err != nil {
		return err
	}
	if _, err := u.Cluster.Exec(ctx, node.Name, "systemctl", "restart", "kubelet"); err != nil {
		return err
	}
	return Patiently(ctx, func(ctx context.Context) error { return u.runsTarget(ctx, node.Name) })
}

// kubeadm's own checks would judge the host's kernel, as a node has none.
const upgradeConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: UpgradeConfiguration
apply: {kubernetesVersion: %s, etcdUpgrade: %t, skipPhases: [preflight], patches: {directory: ` + kind.PatchesDir + `}}
node: {skipPhases: [preflight], patches: {directory: ` + kind.PatchesDir + `}}
timeouts: {upgradeManifests: %s}
`

// runKubeadm upgrades the cluster from the first manager, and then each other node.
func (u *Upgrade) runKubeadm(ctx context.Context, node *corev1.Node) error {
	applied := false
	err := Patiently(ctx, func(ctx context.Context) error {
		stored, err := u.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, "kubeadm-config", metav1.GetOptions{})
		applied = err == nil && strings.Contains(stored.Data["ClusterConfiguration"], "kubernetesVersion: "+u.To+"\n")
		return err
	})
	if err != nil {
		return err
	}
	command := "apply --yes"
	if applied {
		command = "node"
	}
	timeout := 5 * time.Minute
	if u.Impatient {
		timeout = 90 * time.Second
	}
	config := strings.NewReader(fmt.Sprintf(upgradeConfig, u.To, !u.Impatient, timeout))
	script := "cat >/run/upgrade.yaml; kubeadm upgrade " + command + " --config /run/upgrade.yaml"
	_, err = u.Cluster.ExecInput(ctx, node.Name, config, "sh", "-ec", script)
	return err
}

// runsTarget is the condition that the node's new kubelet is Ready, and so are the static pods that it restarts.
func (u *Upgrade) runsTarget(ctx context.Context, name string) error {
	node, err := u.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if version := node.Status.NodeInfo.KubeletVersion; version != u.To || !chaos.NodeReady(node) {
		return fmt.Errorf("%s runs %s, or is not Ready", name, version)
	}
	if !chaos.IsManager(node) {
		return nil
	}
	var own corev1.PodList
	err = u.Client.CoreV1().RESTClient().Get().Resource("nodes").Name(name).SubResource("proxy").Suffix("pods").Do(ctx).Into(&own)
	if err != nil {
		return fmt.Errorf("ask the kubelet of %s for its pods: %w", name, err)
	}
	mirrors, err := u.Client.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{
		LabelSelector: "tier=control-plane", FieldSelector: "spec.nodeName=" + name,
	})
	if err != nil {
		return err
	}
	return staticPodsReady(own.Items, mirrors.Items)
}

// staticPodsReady compares a kubelet's own pods with their mirrors in the API. A new kubelet may give a static pod a
// new UID, and so restart it. For some seconds the mirror of the old one then still says Ready.
func staticPodsReady(own, mirrors []corev1.Pod) error {
	ready := map[string]bool{}
	for i := range mirrors {
		ready[mirrors[i].Annotations[corev1.MirrorPodAnnotationKey]] = chaos.PodReady(&mirrors[i])
	}
	static := 0
	for _, pod := range own {
		if pod.Labels["tier"] != "control-plane" {
			continue
		}
		if !ready[string(pod.UID)] {
			return fmt.Errorf("%s is not Ready under the new kubelet", pod.Name)
		}
		static++
	}
	if static == 0 || static < len(mirrors) {
		return errors.New("the kubelet has not read all of its static pods yet")
	}
	return nil
}

func (u *Upgrade) uncordon(ctx context.Context, node *corev1.Node) error {
	patch := []byte(`{"spec":{"unschedulable":null}}`)
	return Patiently(ctx, func(ctx context.Context) error {
		_, err := u.Client.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	})
}

// Drain empties a node with kubectl, as the manual's `generic` platform does.
func Drain(ctx context.Context, cluster *kind.Cluster, node string) error {
	return Patiently(ctx, func(ctx context.Context) error {
		return AsAdministrator(ctx, cluster, "kubectl", "drain", node, "--ignore-daemonsets",
			"--delete-emptydir-data", "--force")
	})
}

// AsAdministrator runs a command on a manager that is running, cordoned or not, where kubectl has every right.
func AsAdministrator(ctx context.Context, cluster *kind.Cluster, command ...string) error {
	machines, err := cluster.Nodes(ctx)
	if err != nil {
		return err
	}
	for _, machine := range machines {
		if machine.State == kind.Running && machine.Role == kind.Manager {
			command := append([]string{"env", "KUBECONFIG=/etc/kubernetes/admin.conf"}, command...)
			_, err := cluster.Exec(ctx, machine.Name, command...)
			return err
		}
	}
	return errors.New("no manager is running")
}

// Patiently repeats a request, since any may be sent while an API server restarts or a manager is being lost.
func Patiently(ctx context.Context, request func(context.Context) error) error {
	return retry.For(ctx, 4*time.Minute, request)
}
