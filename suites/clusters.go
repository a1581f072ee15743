package suites

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/kind"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
	"github.com/shakedown-k8s/shakedown/kind/tools"
)

// A site is a cluster that a scenario can play on.
type site struct {
	Cluster *chaos.Cluster
	// Kind is nil on an existing cluster.
	Kind *kind.Cluster
	// twin is set where the cluster is a snapshot's twin.
	twin *controlplane.Cluster
	// notes go on the timeline of each scenario that plays there.
	notes []string
}

// A provider finds each scenario a cluster.
type provider interface {
	get(context.Context, Scenario, *chaos.Journal) (site, error)
	// spoil says that the last cluster can't be trusted with another scenario.
	spoil()
	close(context.Context, *chaos.Journal) error
}

func newProvider(ctx context.Context, o Options, p *progress) (provider, error) {
	var versions []string
	for _, scenario := range o.Scenarios {
		if o.skipReason(scenario) != "" {
			continue
		}
		versions = append(versions, o.versionsOf(scenario)...)
		if err := o.checkInputs(ctx, scenario); err != nil {
			return nil, fmt.Errorf("%s: %w", scenario.Name, err)
		}
		if scenario.file != nil && scenario.file.helm {
			if _, err := tools.Path(ctx, "helm"); err != nil {
				return nil, fmt.Errorf("%s: %w", scenario.Name, err)
			}
		}
		if scenario.prepare != nil && o.Existing == nil {
			if err := scenario.prepare(ctx); err != nil {
				return nil, fmt.Errorf("prepare %s: %w", scenario.Name, err)
			}
		}
	}
	if o.Twin != "" {
		return newTwinClusters(ctx, o, p)
	}
	if o.Existing != nil {
		return connectExisting(ctx, o, p)
	}
	slices.Sort(versions)
	if err := kind.Enter(ctx, kind.Setup{Versions: slices.Compact(versions), Log: p}); err != nil {
		return nil, err
	}
	clusters := &kindClusters{options: o, progress: p, name: kind.DefaultName}
	if !o.Keep {
		clusters.name += "-" + suffix()
	}
	return clusters, nil
}

// versionsOf lists the versions of Kubernetes that a scenario's machines have on kind.
func (o Options) versionsOf(scenario Scenario) []string {
	return append([]string{scenario.shape.complete(o.Kubernetes).version}, scenario.versions...)
}

// checkKind finds a version that kind can't run, and a step that asks for more nodes than the cluster will have.
func (o Options) checkKind(scenario Scenario) error {
	for _, version := range o.versionsOf(scenario) {
		if err := kind.CheckVersion(version); err != nil {
			return err
		}
	}
	if scenario.file == nil {
		return nil
	}
	cluster := scenario.shape.complete(o.Kubernetes)
	for _, choice := range scenario.file.nodeChoices {
		if choice.Count > choice.mostIn(cluster, scenario.scope) {
			return fmt.Errorf("a step asks for %s, and the kind cluster has too few (%s)", choice.describe(false), cluster)
		}
	}
	return nil
}

// checkInputs finds a missing file or program, or what kind can't give, before a cluster is made or touched.
func (o Options) checkInputs(ctx context.Context, scenario Scenario) error {
	if o.Existing == nil && o.Twin == "" {
		if err := o.checkKind(scenario); err != nil {
			return err
		}
	}
	if config := o.preflightOptions(scenario).Config; config != "" {
		if _, err := preflightRights(ctx, config); err != nil {
			return err
		}
	}
	if scenario.file == nil {
		return nil
	}
	return scenario.file.checkInputs()
}

func suffix() string { return strings.ToLower(rand.Text()[:5]) }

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
