package suites

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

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
