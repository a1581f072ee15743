// Package kubeadm runs a real `kubeadm upgrade` on a kind cluster, one node at a time, and stops at named points.
package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/kind"
)

// An Upgrade keeps no state that the cluster doesn't show, so a new one carries on where another stopped.
type Upgrade struct {
	Cluster *kind.Cluster
	Client  kubernetes.Interface
	// To is the target, such as "v1.34.3".
	To string
	// Gate is asked before each manager is restarted, and its error ends the upgrade. It may be nil.
	Gate func(ctx context.Context, node string) error
	// At is called at each point, and the upgrade waits for it. Its error ends the upgrade. It may be nil.
	At func(ctx context.Context, point Point, node string) error
	// Impatient is for an upgrade that is expected to fail. It leaves etcd as it is, and has kubeadm wait a minute and a
	// half for a component, not five.
	Impatient bool
}

// errGone ends the turn of a node that was destroyed in it.
var errGone = errors.New("the node is gone")

// Run upgrades every node that is behind or cordoned, those that join meanwhile too, and sees to the add-ons.
func (u *Upgrade) Run(ctx context.Context) error {
	for turn := 1; ; turn++ {
		node, err := u.next(ctx)
		if err != nil {
			return err
		}
		if node == nil {
			return u.upgradeAddOns(ctx)
		}
		if err := u.takeTurn(ctx, turn, node); err != nil && !errors.Is(err, errGone) {
			return fmt.Errorf("upgrade %s: %w", node.Name, err)
		}
	}
}

// next returns the node whose turn it is, or nil when all are done.
func (u *Upgrade) next(ctx context.Context) (*corev1.Node, error) {
	var nodes []corev1.Node
	err := Patiently(ctx, func(ctx context.Context) error {
		list, err := u.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err == nil {
			nodes = list.Items
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return nextOf(nodes, u.To), nil
}

func nextOf(nodes []corev1.Node, target string) *corev1.Node {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(node corev1.Node) bool {
		return node.Status.NodeInfo.KubeletVersion == target && !node.Spec.Unschedulable
	})
	if len(nodes) == 0 {
		return nil
	}
	first := slices.MinFunc(nodes, func(a, b corev1.Node) int {
		switch {
		case chaos.IsManager(&a) == chaos.IsManager(&b):
			return strings.Compare(a.Name, b.Name)
		case chaos.IsManager(&a):
			return -1
		}
		return 1
	})
	return &first
}

func (u *Upgrade) takeTurn(ctx context.Context, turn int, node *corev1.Node) error {
	steps := []struct {
		do   func(context.Context, *corev1.Node) error
		then Phase
	}{
		{func(ctx context.Context, _ *corev1.Node) error { return u.Install(ctx) }, Before},
		{u.drain, Drained},
		{u.restart, Upgraded},
		{u.uncordon, Back},
	}
	for _, step := range steps {
		if err := step.do(ctx, node); err != nil {
			return err
		}
		if err := u.reach(ctx, Point{Turn: turn, Phase: step.then}, node); err != nil {
			return err
		}
	}
	return nil
}

// reach stops at a point, and then makes sure that the node is still the one whose turn it was.
func (u *Upgrade) reach(ctx context.Context, point Point, node *corev1.Node) error {
	if u.At == nil {
		return nil
	}
	if err := u.At(ctx, point, node.Name); err != nil {
		return err
	}
	gone := false
	err := Patiently(ctx, func(ctx context.Context) error {
		now, err := u.Client.CoreV1().Nodes().Get(ctx, node.Name, metav1.GetOptions{})
		gone = apierrors.IsNotFound(err) || err == nil && now.UID != node.UID
		if gone {
			return nil
		}
		return err
	})
	if gone {
		return errGone
	}
	return err
}
