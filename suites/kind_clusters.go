package suites

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/kind"
)

// kindClusters keeps one cluster at a time, always under the same name.
type kindClusters struct {
	options  Options
	progress *progress
	name     string

	current site
	spoiled bool
	// failed remembers the shapes that couldn't be made, so that each scenario doesn't wait to find that out.
	failed map[shape]error
}

func (k *kindClusters) get(ctx context.Context, scenario Scenario, journal *chaos.Journal) (site, error) {
	wanted := scenario.shape.complete(k.options.Kubernetes)
	if err := k.failed[wanted]; err != nil {
		return site{}, err
	}
	if k.current.Kind == nil && k.options.Keep && !k.spoiled {
		if err := k.adopt(ctx); err != nil {
			return site{}, err
		}
	}
	if k.current.Kind != nil && !k.spoiled {
		err := k.fits(ctx, wanted)
		if err == nil || ctx.Err() != nil {
			return k.current, ctx.Err()
		}
		k.progress.printf("  Replacing the kind cluster: %v", err)
	}
	if err := k.discard(ctx, journal); err != nil {
		return site{}, err
	}
	k.progress.printf("  Making kind cluster %s (%s)", k.name, wanted)
	began := time.Now()
	cluster, err := kind.Create(ctx, kind.Config{
		Name: k.name, Version: wanted.version, Managers: wanted.managers, Workers: wanted.workers, Log: k.progress,
	})
	if err == nil {
		err = k.connect(ctx, cluster)
	}
	if err != nil {
		k.failed = map[shape]error{wanted: err}
		return site{}, err
	}
	k.progress.printf("  Made in %s", time.Since(began).Round(time.Second))
	return k.current, nil
}

func (k *kindClusters) connect(ctx context.Context, cluster *kind.Cluster) error {
	c, err := chaos.Connect(ctx, chaos.Target{Kind: cluster.Name, Kubeconfig: cluster.Kubeconfig()})
	if err == nil {
		k.current, k.spoiled = site{Cluster: c, Kind: cluster}, false
	}
	return err
}

// adopt takes over the cluster that an earlier run kept.
func (k *kindClusters) adopt(ctx context.Context) error {
	cluster, err := kind.Open(ctx, k.name)
	if errors.Is(err, kind.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if err := k.connect(ctx, cluster); err != nil {
		return fmt.Errorf("%w; run `chaos heal`, or `chaos delete %s`", err, k.name)
	}
	unhealed, err := chaos.Unhealed(k.options.JournalDir, k.current.Cluster.Target)
	if len(unhealed) > 0 {
		k.current = site{}
		return fmt.Errorf("another run has faults in kind cluster %s: wait for it, or if it died run `chaos heal`", k.name)
	}
	return err
}

// fits tells whether the cluster still has the nodes that it was made with, all in order.
func (k *kindClusters) fits(ctx context.Context, wanted shape) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		nodes, err := k.current.Cluster.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err == nil {
			var has shape
			for _, node := range nodes.Items {
				if _, manager := node.Labels[managerLabel]; manager {
					has.managers++
				} else {
					has.workers++
				}
				if has.version != wanted.version && has.version != "" {
					continue
				}
				has.version = strings.TrimPrefix(node.Status.NodeInfo.KubeletVersion, "v")
			}
			if has != wanted {
				return fmt.Errorf("it has %s", has)
			}
			if err = nodesInService(nodes.Items); err == nil {
				return nil
			}
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(time.Second):
		}
	}
}

func (k *kindClusters) spoil() { k.spoiled = true }

func (k *kindClusters) discard(ctx context.Context, journal *chaos.Journal) error {
	if err := kind.Delete(ctx, k.name); err != nil || k.current.Kind == nil {
		return err
	}
	target := k.current.Cluster.Target
	k.current = site{}
	return journal.Forget(target)
}

func (k *kindClusters) close(ctx context.Context, journal *chaos.Journal) error {
	switch {
	case k.options.Keep && k.current.Kind != nil:
		k.progress.printf("Kept kind cluster %s, with kubeconfig %s; `chaos delete` removes it",
			k.name, k.current.Kind.Kubeconfig())
	case !k.options.Keep:
		k.progress.printf("Deleting kind cluster %s", k.name)
		if err := k.discard(ctx, journal); err != nil {
			return err
		}
	}
	return kind.Leave(ctx)
}
