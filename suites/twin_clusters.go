package suites

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/suites/internal/twin"
)

// twinClusters gives each scenario a control plane of its own, loaded from a snapshot.
type twinClusters struct {
	twin     *twin.Twin
	version  string
	progress *progress
	current  site
}

func newTwinClusters(ctx context.Context, o Options, p *progress) (provider, error) {
	copied, err := readTwin(ctx, o.Twin)
	if err != nil {
		return nil, err
	}
	return &twinClusters{twin: copied, version: strings.TrimPrefix(o.Kubernetes, "v"), progress: p}, nil
}

func readTwin(ctx context.Context, path string) (*twin.Twin, error) {
	snapshot, err := preflight.Read(ctx, preflight.Files(path), preflight.Options{})
	if err != nil {
		return nil, fmt.Errorf("--twin: %w", err)
	}
	copied, err := twin.Of(snapshot)
	if err != nil {
		return nil, fmt.Errorf("--twin %s: %w", path, err)
	}
	return copied, nil
}

// whyNotOnTwin says why a scenario can't play on a twin, if it can't.
func (s Scenario) whyNotOnTwin() string {
	switch {
	case s.file != nil:
		return s.file.machines
	case s.onlyOnTwin || s.anywhere && !s.needsAlerts:
		return ""
	}
	return "it needs machines or monitoring, which a twin doesn't have"
}

func (t *twinClusters) get(ctx context.Context, _ Scenario, journal *chaos.Journal) (site, error) {
	if err := t.close(ctx, journal); err != nil {
		return site{}, err
	}
	t.progress.printf("  Loading %d objects into a new control plane", len(t.twin.Objects))
	began := time.Now()
	plane, err := controlplane.Start(ctx, controlplane.Options{Version: t.version})
	if err != nil {
		return site{}, err
	}
	// Like a kind cluster it is made to be broken, so it has no guards.
	cluster, err := chaos.Connect(ctx, chaos.Target{Kind: "twin-" + suffix(), Kubeconfig: plane.Kubeconfig})
	if err == nil {
		err = plane.Load(ctx, t.twin.Objects...)
	}
	if err == nil {
		err = plane.Settle(ctx)
	}
	if err != nil {
		return site{}, errors.Join(err, plane.Stop())
	}
	t.progress.printf("  Loaded in %s", time.Since(began).Round(time.Second))
	t.current = site{Cluster: cluster, twin: plane}
	for _, line := range t.twin.LeftOut {
		t.current.notes = append(t.current.notes, "left out of the twin: "+line)
	}
	return t.current, nil
}

func (*twinClusters) spoil() {}

func (t *twinClusters) close(_ context.Context, journal *chaos.Journal) error {
	last := t.current
	if last.twin == nil {
		return nil
	}
	t.current = site{}
	return errors.Join(last.twin.Stop(), journal.Forget(last.Cluster.Target))
}
