package kind

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// AddNode boots a machine with the kubelet and kubeadm of a version, and [WorkloadImage]. It doesn't join it.
// The name must start with the cluster's and a dash.
func (c *Cluster) AddNode(ctx context.Context, name, version string) error {
	if !strings.HasPrefix(name, c.Name+"-") {
		return fmt.Errorf("the name of node %q must start with %s-", name, c.Name)
	}
	image, err := c.image(ctx, version)
	if err != nil {
		return err
	}
	volume := "/var"
	if c.engine == podmanEngine {
		// An anonymous volume would be mounted noexec. The label is the one that removeVolumes looks for.
		id, err := c.engine.Run(ctx, "volume", "create", "--label", c.Name+"-"+string(Worker)+"=true")
		if err != nil {
			return err
		}
		volume = strings.TrimSpace(id) + ":/var:suid,exec,dev"
	}
	if _, err := c.engine.Run(ctx, "run", "--detach", "--tty", "--privileged", "--cgroupns=private", "--net=kind",
		"--name", name, "--hostname", name, "--env", "container="+string(c.engine),
		"--label", clusterLabel+"="+c.Name, "--label", roleLabel+"="+string(Worker),
		"--tmpfs", "/tmp", "--tmpfs", "/run", "--volume", volume, "--volume", "/lib/modules:/lib/modules:ro", image); err != nil {
		return err
	}
	if err := c.prepareMachine(ctx, name); err != nil {
		return err
	}
	archive, err := c.workloadArchive(ctx)
	if err != nil {
		return err
	}
	return c.importArchive(ctx, name, archive)
}

// A new manager signs its own certificates, so it needs the cluster's authorities.
var authorities = []string{
	"etc/kubernetes/pki/ca.crt", "etc/kubernetes/pki/ca.key", "etc/kubernetes/pki/sa.pub", "etc/kubernetes/pki/sa.key",
	"etc/kubernetes/pki/front-proxy-ca.crt", "etc/kubernetes/pki/front-proxy-ca.key",
	"etc/kubernetes/pki/etcd/ca.crt", "etc/kubernetes/pki/etcd/ca.key",
}

// Join runs "kubeadm join" on a node that is new or has been reset, and connects its pods to the others.
// A manager is put behind the load balancer too.
func (c *Cluster) Join(ctx context.Context, node string, role Role) error {
	manager, err := c.manager(ctx)
	if err != nil {
		return err
	}
	if err := c.pullAsManagerHas(ctx, node, manager, role); err != nil {
		return err
	}
	command, err := c.Exec(ctx, manager, "kubeadm", "token", "create", "--print-join-command", "--ttl=15m")
	if err != nil {
		return err
	}
	// kubeadm's own checks would judge the host's kernel, as a node has none.
	command = strings.TrimSpace(command) + " --skip-phases=preflight"
	if role == Manager {
		command += " --control-plane --patches=" + PatchesDir
		if err := c.copyFiles(ctx, []string{"exec", manager, "tar"}, node, authorities...); err != nil {
			return err
		}
	}
	// On standard input, the token stays out of error messages.
	if _, err := c.ExecInput(ctx, node, strings.NewReader(command), "sh", "-s"); err != nil {
		return fmt.Errorf("kubeadm join on %s: %w", node, err)
	}
	if err := c.wirePods(ctx, node); err != nil || role != Manager {
		return err
	}
	return c.balance(ctx)
}

// Reconnect brings the pod network and the load balancer up to date with the nodes. [Cluster.Join] does so itself.
func (c *Cluster) Reconnect(ctx context.Context) error {
	return errors.Join(c.wirePods(ctx), c.balance(ctx))
}

// Install replaces programs of a node, such as kubeadm or kubelet, with those of another version, as a package
// manager would. Offline, kubeadm comes with the images that it would otherwise pull. Nothing is restarted.
func (c *Cluster) Install(ctx context.Context, node, version string, programs ...string) error {
	var paths []string
	for _, program := range programs {
		paths = append(paths, "usr/bin/"+program)
	}
	if err := c.copyFromImage(ctx, node, version, paths...); err != nil {
		return err
	}
	if !c.offline || !slices.Contains(programs, "kubeadm") {
		return nil
	}
	role := Worker
	if c.runsAPIServer(ctx, node) {
		role = Manager
	}
	return c.pull(ctx, node, "v"+plain(version), role)
}

// pullAsManagerHas gives an offline node the images of each version that a manager has, as a registry would.
// In the middle of an upgrade, a node runs pods of both.
func (c *Cluster) pullAsManagerHas(ctx context.Context, node, manager string, role Role) error {
	if !c.offline {
		return nil
	}
	archives, err := c.Exec(ctx, manager, "ls", "/kind/images")
	if err != nil {
		return err
	}
	for _, archive := range strings.Fields(archives) {
		if err := c.pull(ctx, node, strings.TrimSuffix(archive, ".tar"), role); err != nil {
			return err
		}
	}
	return nil
}

// pull gives an offline node a version's images, and the programs behind those that its role runs.
func (c *Cluster) pull(ctx context.Context, node, version string, role Role) error {
	archive := "kind/images/" + version + ".tar"
	programs := "kind/programs/" + version
	needed := programs + "/kube-apiserver"
	if role != Manager {
		programs += "/kube-proxy"
		needed = programs
	}
	if _, err := c.Exec(ctx, node, "test", "-e", "/"+needed); err == nil {
		return nil
	}
	if err := c.copyFromImage(ctx, node, version, archive, programs); err != nil {
		return err
	}
	_, err := c.Exec(ctx, node, "ctr", "--namespace=k8s.io", "images", "import", "/"+archive)
	return err
}

func (c *Cluster) copyFromImage(ctx context.Context, node, version string, paths ...string) error {
	image, err := c.image(ctx, version)
	if err != nil {
		return err
	}
	from := []string{"run", "--rm", "--network=none", "--log-driver=none", "--entrypoint=tar", image}
	return c.copyFiles(ctx, from, node, paths...)
}

// Promote turns a worker into a manager: it resets the worker, deletes its Node and joins it again.
// Pods on it are killed, so drain it first. Labels and a cordon go with the old Node.
func (c *Cluster) Promote(ctx context.Context, worker string) error {
	manager, err := c.manager(ctx)
	if err != nil {
		return err
	}
	if _, err := c.Exec(ctx, worker, "kubeadm", "reset", "--force"); err != nil {
		return err
	}
	if _, err := c.Exec(ctx, manager, "kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", "delete", "node", worker, "--ignore-not-found"); err != nil {
		return err
	}
	return c.Join(ctx, worker, Manager)
}
