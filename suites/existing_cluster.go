package suites

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
)

// existingCluster hands out the user's cluster until something is left broken in it.
type existingCluster struct {
	cluster *chaos.Cluster
	spoiled bool
	// release gives up the cluster's Lease, which is held from the first scenario to the last.
	release func(context.Context) error
}

// connect reaches the existing cluster, and spares its nodes.
func (o Options) connect(ctx context.Context) (*chaos.Cluster, error) {
	c, err := chaos.Connect(ctx, *o.Existing)
	if err != nil {
		return nil, err
	}
	for _, node := range o.Spare {
		// A mistyped name would spare nothing.
		if _, err := c.Client.CoreV1().Nodes().Get(ctx, node, metav1.GetOptions{}); err != nil {
			return nil, fmt.Errorf("spare %s: %w", node, err)
		}
	}
	c.Spared = sortedSet(append(c.Spared, o.Spare...))
	return c, nil
}

func connectExisting(ctx context.Context, o Options, p *progress) (provider, error) {
	c, err := o.connect(ctx)
	if err != nil {
		return nil, err
	}
	if len(c.Spared) > 0 {
		p.printf("Sparing %s", strings.Join(c.Spared, ", "))
	}
	unhealed, err := chaos.Unhealed(o.JournalDir, c.Target)
	if len(unhealed) > 0 {
		err = fmt.Errorf("another run has faults in %s (%s): wait for it, or if it died run `chaos heal`",
			c.Target, strings.Join(unhealed, "; "))
	}
	return &existingCluster{cluster: c}, err
}

func (e *existingCluster) get(ctx context.Context, _ Scenario, journal *chaos.Journal) (site, error) {
	if e.spoiled {
		return site{}, errors.New("an earlier scenario was not healed: run `chaos heal`")
	}
	if e.release == nil {
		var err error
		// Where we lack a right, the experiment names that along with all the others that we lack.
		if e.release, err = journal.Hold(ctx, e.cluster); err != nil && !errors.Is(err, chaos.ErrRefused) {
			return site{}, err
		}
	}
	return site{Cluster: e.cluster}, nil
}

func (e *existingCluster) spoil() { e.spoiled = true }

func (e *existingCluster) close(ctx context.Context, _ *chaos.Journal) error {
	if e.release == nil {
		return nil
	}
	return e.release(context.WithoutCancel(ctx))
}
