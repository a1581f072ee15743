package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/kind"
)

// Partition drops every packet between a machine of a kind cluster and the rest. Its processes run on.
type Partition struct {
	// Node is the one to cut off. Without it, Plan picks a worker.
	Node string `json:"node"`
}

// Adding the table first makes its deletion succeed whether or not it was there.
const (
	reconnect = "add table inet shakedown\ndelete table inet shakedown\n"
	cutOff    = reconnect + `table inet shakedown {
	chain arriving { type filter hook prerouting priority raw; iifname "eth0" drop; }
	chain leaving { type filter hook postrouting priority raw; oifname "eth0" drop; }
}
`
)

// Kind implements chaos.Fault.
func (*Partition) Kind() string { return "partition" }

// Plan implements chaos.Fault.
func (f *Partition) Plan(ctx context.Context, c *chaos.Cluster, random *rand.Rand) (plan chaos.Plan, err error) {
	if f.Node, err = pickWorker(ctx, c, f.Node, random); err != nil {
		return plan, fmt.Errorf("workers: %w", err)
	}
	return chaos.Plan{Summary: "cut off " + f.Node, Nodes: []string{f.Node}, Stops: []string{f.Node}, Undoable: true}, nil
}

// Inject implements chaos.Fault.
func (f *Partition) Inject(ctx context.Context, c *chaos.Cluster) error { return f.nft(ctx, c, cutOff) }

// Confirm implements chaos.Fault: a connection from another machine to the kubelet gets no answer at all.
func (f *Partition) Confirm(ctx context.Context, c *chaos.Cluster) error {
	cluster, err := machines(ctx, c)
	if err != nil {
		return err
	}
	nodes, err := cluster.Nodes(ctx)
	if err != nil {
		return err
	}
	cut := slices.IndexFunc(nodes, func(n kind.Node) bool { return n.Name == f.Node })
	witness := slices.IndexFunc(nodes, func(n kind.Node) bool { return n.Name != f.Node && n.State == kind.Running })
	if cut < 0 || witness < 0 {
		return fmt.Errorf("%s is gone, or no other node runs", f.Node)
	}
	const timedOut = "124"
	status, err := cluster.Exec(ctx, nodes[witness].Name, "bash", "-c",
		`timeout 2 bash -c ": </dev/tcp/$0/10250"; echo $?`, nodes[cut].Address)
	if err == nil && strings.TrimSpace(status) != timedOut {
		return fmt.Errorf("%s still answers %s", f.Node, nodes[witness].Name)
	}
	return err
}

// Heal implements chaos.Fault. It doesn't need the API server.
func (f *Partition) Heal(ctx context.Context, c *chaos.Cluster) error {
	if err := f.nft(ctx, c, reconnect); !errors.Is(err, kind.ErrNoNode) {
		return err
	}
	return nil
}

func (f *Partition) nft(ctx context.Context, c *chaos.Cluster, rules string) error {
	cluster, err := machines(ctx, c)
	if err != nil {
		return err
	}
	if _, err := cluster.Node(ctx, f.Node); err != nil {
		return err
	}
	_, err = cluster.ExecInput(ctx, f.Node, strings.NewReader(rules), "nft", "-f", "-")
	return err
}
