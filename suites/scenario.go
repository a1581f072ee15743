package suites

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/kind"
)

// A Scenario is one story of breaking a cluster and bringing it back.
type Scenario struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Labels      []string `json:"labels"`

	// steps are the story in outline, for a dry run.
	steps []string
	// draws, if set, tells a dry run what the seed decides. It makes the same first draws as run.
	draws func(*rand.Rand) string
	// shape is the cluster that it needs. Scenarios with the same shape share one.
	shape shape
	// versions are the Kubernetes versions of further nodes or programs that it installs.
	versions []string
	// usesUp says that the cluster is of no use to another scenario afterwards.
	usesUp bool
	// anywhere says that it may run on an existing cluster, where stage.Kind is nil and pods serve nothing.
	anywhere bool
	// onlyOnTwin says that it needs a twin.
	onlyOnTwin bool
	// needsAlerts says that an existing cluster needs monitoring of its own.
	needsAlerts bool
	// prepare fetches programs for a kind cluster while there is still a network.
	// It may be called twice, and prints nothing.
	prepare func(context.Context) error
	run     func(context.Context, *stage)
	// timeout replaces specTimeout.
	timeout time.Duration

	// scope bounds its faults. A built-in scenario has none on kind, and elsewhere its own namespace
	// and nodesOut nodes, which is one by default.
	scope    *chaos.Scope
	nodesOut int
	// rights are what it needs on an existing cluster, and objectRights find those that depend on the cluster's kinds.
	rights       []chaos.Right
	objectRights []func(context.Context, *chaos.Cluster) ([]chaos.Right, error)
	// promises names its cases. Those of a built-in Go scenario are in promises.yaml.
	promises []string
	// noNamespace says that it needs no namespace of its own.
	noNamespace bool

	// named says that it was asked for by name, so that a skip is no pass.
	named bool
	// swept says that Sweep made it, so that its file has yet to be written.
	swept bool
	// outside says that it is not built in, and file is the one that it came from, if any.
	outside bool
	file    *scenarioFile
}

func (s Scenario) whyOnlyOnKind() string {
	if s.file != nil {
		return s.file.onlyOnKind
	}
	if s.outside {
		return "it has no scope, so it needs a kind cluster"
	}
	return "it needs a kind cluster: an existing one gets only faults that act through the API, " +
		"stay in bounds and can be undone"
}

// A shape's zero values are three managers and two workers, at the version that the user asked for.
type shape struct {
	version           string
	managers, workers int
}

func (s shape) complete(version string) shape {
	version = strings.TrimPrefix(cmp.Or(s.version, version, kind.DefaultVersion), "v")
	return shape{version, cmp.Or(s.managers, 3), cmp.Or(s.workers, 2)}
}

func (s shape) String() string {
	return fmt.Sprintf("Kubernetes %s, managers: %d, workers: %d", s.version, s.managers, s.workers)
}

// Select returns the named scenarios in running order, or all of them.
func Select(names []string) ([]Scenario, error) {
	all := All()
	var known []string
	for _, scenario := range all {
		known = append(known, scenario.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown scenario %q; the scenarios are %s", name, strings.Join(known, ", "))
		}
	}
	if len(names) == 0 {
		return all, nil
	}
	chosen := slices.DeleteFunc(all, func(s Scenario) bool { return !slices.Contains(names, s.Name) })
	for i := range chosen {
		chosen[i].named = true
	}
	return chosen, nil
}

// Filter returns the scenarios whose labels match a filter in Ginkgo's syntax, such as "drain && !alerts".
func Filter(scenarios []Scenario, filter string) ([]Scenario, error) {
	matches, err := types.ParseLabelFilter(filter)
	if err != nil {
		return nil, fmt.Errorf("%q is no label filter: join labels with !, &&, || and parentheses", filter)
	}
	chosen := slices.DeleteFunc(slices.Clone(scenarios), func(s Scenario) bool { return !matches(s.Labels) })
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no scenario has labels that match %q", filter)
	}
	return chosen, nil
}

// Shard deals the scenarios out like cards, and returns hand index of total, counted from 1.
func Shard(scenarios []Scenario, index, total int) []Scenario {
	var hand []Scenario
	for i := index - 1; i < len(scenarios); i += total {
		hand = append(hand, scenarios[i])
	}
	return hand
}
