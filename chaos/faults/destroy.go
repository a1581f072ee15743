package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/kind"
)

// Destroy kills a machine of a kind cluster, with its disk, and deletes its Node. A manager's etcd member stays behind.
// Heal boots a new machine under the same name, unless another node has taken a manager's place.
type Destroy struct {
	// Node is the one to destroy. Without it, Plan picks a worker.
	Node string `json:"node"`

	// The rest is filled by Plan.

	// Version is the kubelet's.
	Version string `json:"version"`
	// Voters is the number that etcd had, if the node was one of them.
	Voters int `json:"voters,omitempty"`
}

// Kind implements chaos.Fault.
func (*Destroy) Kind() string { return "destroy" }

// Plan implements chaos.Fault.
func (f *Destroy) Plan(ctx context.Context, c *chaos.Cluster, random *rand.Rand) (plan chaos.Plan, err error) {
	cluster, err := machines(ctx, c)
	if err != nil {
		return plan, err
	}
	if f.Node, err = pickWorker(ctx, c, f.Node, random); err != nil {
		return plan, fmt.Errorf("workers: %w", err)
	}
	node, err := c.Client.CoreV1().Nodes().Get(ctx, f.Node, metav1.GetOptions{})
	if err != nil {
		return plan, err
	}
	f.Version = node.Status.NodeInfo.KubeletVersion
	members, err := cluster.Members(ctx)
	if err != nil {
		return plan, err
	}
	if slices.ContainsFunc(members, func(m kind.Member) bool { return m.Name == f.Node }) {
		f.Voters = len(voters(members))
		if f.Voters < 3 {
			return plan, fmt.Errorf("%w to destroy %s: with %d voters, etcd would never regain its quorum",
				chaos.ErrRefused, f.Node, f.Voters)
		}
	}
	return chaos.Plan{
		Summary: "destroy " + f.Node + " and delete its Node",
		Nodes:   []string{f.Node},
		Stops:   []string{f.Node},
	}, nil
}

// Inject implements chaos.Fault.
func (f *Destroy) Inject(ctx context.Context, c *chaos.Cluster) error {
	cluster, err := machines(ctx, c)
	if err != nil {
		return err
	}
	if err := cluster.Destroy(ctx, f.Node); err != nil {
		return err
	}
	return deleteNode(ctx, c, f.Node)
}

// Confirm implements chaos.Fault.
func (f *Destroy) Confirm(ctx context.Context, c *chaos.Cluster) error {
	cluster, err := machines(ctx, c)
	if err != nil {
		return err
	}
	if _, err := cluster.Node(ctx, f.Node); !errors.Is(err, kind.ErrNoNode) {
		return errors.Join(fmt.Errorf("the machine of %s is not gone", f.Node), err)
	}
	if _, err := c.Client.CoreV1().Nodes().Get(ctx, f.Node, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return errors.Join(fmt.Errorf("the Node %s is not gone", f.Node), err)
	}
	return nil
}

// Heal implements chaos.Fault.
func (f *Destroy) Heal(ctx context.Context, c *chaos.Cluster) error {
	cluster, err := machines(ctx, c)
	if err != nil {
		return err
	}
	if whole, err := f.whole(ctx, c, cluster); whole || err != nil {
		return err
	}
	// What is there may be half of an earlier try, so start again from nothing.
	if err := discard(ctx, c, cluster, f.Node); err != nil {
		return err
	}
	role := kind.Worker
	if f.Voters > 0 {
		role = kind.Manager
		if err := f.RemoveMember(ctx, c); err != nil {
			return err
		}
	}
	if err := cluster.AddNode(ctx, f.Node, f.Version); err != nil {
		return err
	}
	return cluster.Join(ctx, f.Node, role)
}

// whole tells whether there is nothing to heal: the node is there, or another manager has its vote.
func (f *Destroy) whole(ctx context.Context, c *chaos.Cluster, cluster *kind.Cluster) (bool, error) {
	if f.Voters > 0 {
		members, err := cluster.Members(ctx)
		if err != nil {
			return false, err
		}
		switch others := slices.DeleteFunc(voters(members), func(m kind.Member) bool { return m.Name == f.Node }); {
		case len(others) >= f.Voters:
			return true, f.RemoveMember(ctx, c)
		case len(voters(members)) < f.Voters:
			return false, nil
		}
	}
	if _, err := cluster.Node(ctx, f.Node); errors.Is(err, kind.ErrNoNode) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if _, err := c.Client.CoreV1().Nodes().Get(ctx, f.Node, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	// A join that was cut short may have left the node without a pod network.
	return true, cluster.Reconnect(ctx)
}

// RemoveMember takes the destroyed manager out of etcd.
// No manager can join before that, as kubeadm wants every member healthy.
func (f *Destroy) RemoveMember(ctx context.Context, c *chaos.Cluster) error {
	cluster, err := machines(ctx, c)
	if err != nil {
		return err
	}
	return insist(ctx, func(ctx context.Context) error {
		members, err := cluster.Members(ctx)
		// A member without a name was added by a join that never finished.
		for _, member := range members {
			if member.Name == f.Node || member.Name == "" && member.Learner {
				err = errors.Join(err, cluster.RemoveMember(ctx, member.ID))
			}
		}
		return err
	})
}

func voters(members []kind.Member) []kind.Member {
	return slices.DeleteFunc(slices.Clone(members), func(m kind.Member) bool { return m.Learner })
}
