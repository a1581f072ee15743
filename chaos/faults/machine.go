package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/retry"
	"github.com/shakedown-k8s/shakedown/kind"
)

// machines reaches the containers behind a cluster's nodes, with the API server up or down.
func machines(ctx context.Context, c *chaos.Cluster) (*kind.Cluster, error) {
	if c.Existing() {
		return nil, fmt.Errorf("%w: the fault acts on a machine, so it needs a kind cluster", chaos.ErrRefused)
	}
	return kind.Open(ctx, c.Target.Kind)
}

// pickOne returns the named node, or else draws one.
func pickOne(
	ctx context.Context, named string, random *rand.Rand, list func(context.Context) ([]string, error),
) (string, error) {
	if named != "" {
		return named, nil
	}
	names, err := list(ctx)
	if err != nil {
		return "", err
	}
	picked, err := chaos.Pick(random, names, 1)
	if err != nil {
		return "", err
	}
	return picked[0], nil
}

// insist repeats a request for up to a minute, since it may be sent while a manager is being lost.
func insist(ctx context.Context, request func(context.Context) error) error {
	return retry.For(ctx, time.Minute, request)
}

func deleteNode(ctx context.Context, c *chaos.Cluster, name string) error {
	return insist(ctx, func(ctx context.Context) error {
		if err := c.Client.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}

// discard removes a machine, its Node, and its pods, which would otherwise wait a minute for the garbage collector.
func discard(ctx context.Context, c *chaos.Cluster, cluster *kind.Cluster, name string) error {
	if err := cluster.Destroy(ctx, name); err != nil {
		return err
	}
	if err := deleteNode(ctx, c, name); err != nil {
		return err
	}
	return insist(ctx, func(ctx context.Context) error {
		pods, err := c.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + name})
		if err != nil {
			return err
		}
		for _, pod := range pods.Items {
			err := c.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
			if err != nil && !apierrors.IsNotFound(err) {
				return err
			}
		}
		return nil
	})
}
