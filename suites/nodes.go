package suites

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/kind"
)

func (s *stage) node(ctx context.Context, name string) (*corev1.Node, error) {
	return s.Cluster.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
}

// InService is the condition that a Node exists, is Ready, and takes pods.
func (s *stage) InService(name string) chaos.Condition {
	return func(ctx context.Context) error {
		node, err := s.node(ctx, name)
		if err != nil {
			return err
		}
		return nodesInService([]corev1.Node{*node})
	}
}

// Voters is the condition that etcd's members are exactly these nodes, and that none is a learner.
func (s *stage) Voters(nodes ...string) chaos.Condition {
	return func(ctx context.Context) error {
		members, err := s.Kind.Members(ctx)
		if err != nil {
			return err
		}
		if len(members) != len(nodes) || slices.ContainsFunc(members, func(m kind.Member) bool {
			return m.Learner || !slices.Contains(nodes, m.Name)
		}) {
			return fmt.Errorf("etcd's members are %+v, not %q", members, nodes)
		}
		return nil
	}
}

// ReadyOff is the condition that all of the app's replicas are Ready on other nodes than one.
// Pods on a lost node look Ready for a while, so those don't count.
func (a *app) ReadyOff(node string) chaos.Condition {
	return func(ctx context.Context) error {
		pods, err := a.Pods(ctx)
		pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
			return pod.Spec.NodeName == node || !chaos.PodReady(&pod)
		})
		if err == nil && len(pods) != a.Replicas {
			return fmt.Errorf("%d of %s's %d pods are Ready away from %s", len(pods), a.Name, a.Replicas, node)
		}
		return err
	}
}

// allOf is the condition that each of several holds.
func allOf(conditions ...chaos.Condition) chaos.Condition {
	return func(ctx context.Context) error {
		var errs []error
		for _, condition := range conditions {
			errs = append(errs, condition(ctx))
		}
		return errors.Join(errs...)
	}
}
