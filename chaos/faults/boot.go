package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/kind"
)

// Boot starts a new machine beside a kind cluster, from the image of a Kubernetes version. It doesn't join it.
// Heal removes the machine, and its Node if it got one.
type Boot struct {
	// Node must start with the cluster's name and a dash.
	Node    string `json:"node"`
	Version string `json:"version"`
}

// Kind implements chaos.Fault.
func (*Boot) Kind() string { return "boot" }

// Plan implements chaos.Fault.
func (f *Boot) Plan(ctx context.Context, c *chaos.Cluster, _ *rand.Rand) (chaos.Plan, error) {
	cluster, err := machines(ctx, c)
	if err != nil {
		return chaos.Plan{}, err
	}
	// Heal would destroy a machine that was there before.
	if _, err := cluster.Node(ctx, f.Node); !errors.Is(err, kind.ErrNoNode) {
		return chaos.Plan{}, errors.Join(fmt.Errorf("the name %s is not free", f.Node), err)
	}
	return chaos.Plan{
		Summary:  fmt.Sprintf("boot %s from an image of %s", f.Node, f.Version),
		Nodes:    []string{f.Node},
		Undoable: true,
	}, nil
}

// Inject implements chaos.Fault.
func (f *Boot) Inject(ctx context.Context, c *chaos.Cluster) error {
	cluster, err := machines(ctx, c)
	if err != nil {
		return err
	}
	return cluster.AddNode(ctx, f.Node, f.Version)
}

// Confirm implements chaos.Fault: the machine's kubelet and kubeadm both report the version.
func (f *Boot) Confirm(ctx context.Context, c *chaos.Cluster) error {
	cluster, err := machines(ctx, c)
	if err != nil {
		return err
	}
	versions, err := cluster.Exec(ctx, f.Node, "sh", "-ec", "kubelet --version; kubeadm version -o short")
	if err == nil && strings.Count(versions, "v"+strings.TrimPrefix(f.Version, "v")) != 2 {
		return fmt.Errorf("%s has %q", f.Node, strings.Fields(versions))
	}
	return err
}

// Heal implements chaos.Fault.
func (f *Boot) Heal(ctx context.Context, c *chaos.Cluster) error {
	cluster, err := machines(ctx, c)
	if err != nil {
		return err
	}
	return discard(ctx, c, cluster, f.Node)
}
