package kind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
)

// A Role is what a node was created as.
type Role string

// The roles.
const (
	Manager Role = "control-plane"
	Worker  Role = "worker"

	balancer Role = "external-load-balancer"
)

// A State is what a node's container is doing.
type State string

// The states.
const (
	Running State = "running"
	Paused  State = "paused"
	Stopped State = "stopped"
)

const (
	clusterLabel = "io.x-k8s.kind.cluster"
	roleLabel    = "io.x-k8s.kind.role"
)

// A Node is a container. Its Kubernetes Node, if it has one, has the same name.
type Node struct {
	Name    string
	Role    Role
	Address string
	State   State
}

// Nodes lists the cluster's nodes by name, without asking the API server.
func (c *Cluster) Nodes(ctx context.Context) ([]Node, error) {
	containers, err := c.containers(ctx)
	return slices.DeleteFunc(containers, func(n Node) bool { return n.Role == balancer }), err
}

const nodeFormat = `{{.Name}} {{index .Config.Labels "` + roleLabel + `"}} {{.State.Status}} {{range .NetworkSettings.Networks}}{{.IPAddress}} {{end}}`

func (c *Cluster) containers(ctx context.Context) ([]Node, error) {
	var listing string
	var err error
	// A container may be removed between the two commands.
	for range 3 {
		var ids string
		ids, err = c.engine.Run(ctx, "ps", "--all", "--quiet", "--filter", "label="+clusterLabel+"="+c.Name)
		if err != nil || strings.TrimSpace(ids) == "" {
			return nil, err
		}
		listing, err = c.engine.Run(ctx, append([]string{"container", "inspect", "--format", nodeFormat}, strings.Fields(ids)...)...)
		if err == nil {
			return parseNodes(listing), nil
		}
	}
	return nil, err
}

func parseNodes(listing string) []Node {
	var nodes []Node
	for line := range strings.Lines(listing) {
		fields := append(strings.Fields(line), "")
		if len(fields) < 4 {
			continue
		}
		node := Node{Name: strings.TrimPrefix(fields[0], "/"), Role: Role(fields[1]), State: State(fields[2]), Address: fields[3]}
		if node.State != Running && node.State != Paused {
			node.State = Stopped
		}
		nodes = append(nodes, node)
	}
	slices.SortFunc(nodes, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes
}

// ErrNoNode says that the cluster has no container of that name.
var ErrNoNode = errors.New("no such node")

// Node looks up one node. Every change goes through it, so a name from a journal can't reach any other container.
func (c *Cluster) Node(ctx context.Context, name string) (Node, error) {
	nodes, err := c.Nodes(ctx)
	if err != nil {
		return Node{}, err
	}
	if i := slices.IndexFunc(nodes, func(n Node) bool { return n.Name == name }); i >= 0 {
		return nodes[i], nil
	}
	return Node{}, fmt.Errorf("%w in cluster %s: %q", ErrNoNode, c.Name, name)
}

// Exec runs a command in a node as root, and returns its standard output.
func (c *Cluster) Exec(ctx context.Context, node string, command ...string) (string, error) {
	return c.ExecInput(ctx, node, nil, command...)
}

// ExecInput is Exec with standard input.
func (c *Cluster) ExecInput(ctx context.Context, node string, stdin io.Reader, command ...string) (string, error) {
	if !strings.HasPrefix(node, c.Name+"-") {
		return "", fmt.Errorf("%w in cluster %s: %q", ErrNoNode, c.Name, node)
	}
	args := []string{"exec", "--privileged"}
	if stdin != nil {
		args = append(args, "--interactive")
	}
	return c.engine.Feed(ctx, stdin, append(append(args, node), command...)...)
}

// Engine names the program that runs the nodes, "docker" or "podman", for scripts that exec into them.
func (c *Cluster) Engine() string { return string(c.engine) }

// Pause freezes every process of a node. It keeps its address, which a restart might not.
func (c *Cluster) Pause(ctx context.Context, node string) error {
	return c.shift(ctx, node, Paused, "pause")
}

// Unpause lets a node run again. It does nothing to one that is running.
func (c *Cluster) Unpause(ctx context.Context, node string) error {
	return c.shift(ctx, node, Running, "unpause")
}

func (c *Cluster) shift(ctx context.Context, name string, want State, verb string) error {
	node, err := c.Node(ctx, name)
	if err != nil || node.State == want {
		return err
	}
	_, err = c.engine.Run(ctx, verb, name)
	return err
}

// Destroy kills a node and removes its disk, without telling Kubernetes. It succeeds if the node is gone already.
func (c *Cluster) Destroy(ctx context.Context, name string) error {
	node, err := c.Node(ctx, name)
	if errors.Is(err, ErrNoNode) {
		return nil
	} else if err != nil {
		return err
	}
	return c.remove(ctx, node)
}

func (c *Cluster) remove(ctx context.Context, node Node) error {
	if node.State == Paused {
		// Under cgroup v1 a frozen process ignores SIGKILL. If this fails, so does the removal.
		_, _ = c.engine.Run(ctx, "unpause", node.Name)
	}
	args := []string{"rm", "--force", "--volumes"}
	if c.engine == podmanEngine {
		args = append(args, "--time=0") // Docker kills at once, but podman would ask the node to shut down.
	}
	if _, err := c.engine.Run(ctx, append(args, node.Name)...); err != nil {
		return err
	}
	addresses.Delete(node.Name)
	return c.removeVolumes(ctx)
}

func (c *Cluster) running(ctx context.Context) ([]Node, error) {
	nodes, err := c.Nodes(ctx)
	return slices.DeleteFunc(nodes, func(n Node) bool { return n.State != Running }), err
}

// onEachNode calls do for all running nodes at once.
func (c *Cluster) onEachNode(ctx context.Context, do func(Node) error) error {
	nodes, err := c.running(ctx)
	if err != nil {
		return err
	}
	errs := make([]error, len(nodes))
	var group sync.WaitGroup
	for i, node := range nodes {
		group.Go(func() { errs[i] = do(node) })
	}
	group.Wait()
	return errors.Join(errs...)
}

// manager returns the name of a running manager.
func (c *Cluster) manager(ctx context.Context) (string, error) {
	nodes, err := c.running(ctx)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(nodes, func(n Node) bool { return n.Role == Manager }); i >= 0 {
		return nodes[i].Name, nil
	}
	return "", fmt.Errorf("cluster %s has no running manager", c.Name)
}

// copyFiles streams a tar of paths from one container to the root of a node. from is an engine command that runs tar.
func (c *Cluster) copyFiles(ctx context.Context, from []string, to string, paths ...string) error {
	reader, writer := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		err := c.engine.Stream(ctx, nil, writer, slices.Concat(from, []string{"-c", "-C", "/"}, paths)...)
		packed <- errors.Join(err, writer.Close())
	}()
	_, err := c.ExecInput(ctx, to, reader, "sh", "-c", "tar -x -C / && cat >/dev/null")
	return errors.Join(err, reader.Close(), <-packed)
}
