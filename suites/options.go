package suites

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/preflight"
)

// Options configure a run.
type Options struct {
	Scenarios []Scenario
	// Each scenario runs Seeds times, with Seed, Seed+1 and so on.
	Seed  int64
	Seeds int
	// Kubernetes is the version of the kind clusters.
	Kubernetes string
	// Keep uses the kind cluster that an earlier run kept, and keeps the last one.
	Keep bool
	// Twin is the path of a snapshot or a dump. If set, the scenarios play on a control plane that is loaded with it.
	Twin string
	// Existing is the cluster to use in place of kind. Spare are nodes of it to leave alone,
	// and Image is what its pods run.
	Existing *chaos.Target
	Spare    []string
	Image    string
	// MaxUnavailable, if set, is how many of its workers may be out of service while a built-in scenario runs,
	// counting those that others took out. The default is as many as the scenario takes itself.
	MaxUnavailable int
	// PreflightConfig is preflight's --config file, whose waivers then hold for the gate too.
	PreflightConfig string
	// Alerting is the existing cluster's monitoring.
	Alerting OwnAlerting

	Artifacts, JournalDir         string
	WithoutFault, WithoutRecovery bool
	// Progress gets a line for each step. Finished, if set, gets each record.
	Progress io.Writer
	Finished func(chaos.Record)
}

// A turn is one scenario with one seed.
type turn struct {
	Scenario
	seed int64
	// place is its index in the run, and round counts the scenario's turns from 1.
	place, round int
}

func (o Options) turns() []turn {
	var turns []turn
	for _, scenario := range o.Scenarios {
		for i := range max(o.Seeds, 1) {
			turns = append(turns, turn{Scenario: scenario, seed: o.Seed + int64(i), place: len(turns), round: i + 1})
		}
	}
	return turns
}

// skipReason says why a scenario is not for the chosen cluster, if that can be told without asking it.
func (o Options) skipReason(s Scenario) string {
	pinned := strings.TrimPrefix(s.shape.version, "v")
	switch {
	case o.Twin != "":
		return s.whyNotOnTwin()
	case s.onlyOnTwin:
		return "it needs a twin"
	case o.Existing == nil && o.Kubernetes != "" && pinned != "" && pinned != strings.TrimPrefix(o.Kubernetes, "v"):
		return fmt.Sprintf("it needs a cluster of Kubernetes %s, and --kubernetes asks for %s", pinned, o.Kubernetes)
	case o.Existing == nil:
		return ""
	case !s.anywhere:
		return s.whyOnlyOnKind()
	case s.file != nil:
		return s.file.lacksMonitoring(o.Alerting)
	case s.needsAlerts && o.Alerting.Receiver == "":
		return "it needs the cluster's own monitoring: name it with --prometheus, --alertmanager and --receiver"
	}
	return ""
}

func (o Options) preflightOptions(s Scenario) preflight.Options {
	options := preflight.Options{Config: o.PreflightConfig}
	if s.file != nil && options.Config == "" {
		options.Config = s.file.path(s.file.Preflight.Config)
	}
	return options
}

// scopeOf returns the bounds of a scenario's faults.
func (o Options) scopeOf(s Scenario, c *chaos.Cluster) *chaos.Scope {
	if s.scope != nil || !c.Existing() {
		return s.scope
	}
	return &chaos.Scope{MaxUnavailable: cmp.Or(o.MaxUnavailable, s.nodesOut)}
}

// replay is the command that runs one turn again.
func (o Options) replay(t turn) string {
	seed := strconv.FormatInt(t.seed, 10)
	args := []string{"chaos", "run", t.Name, "--seed", seed}
	if t.outside && t.file == nil {
		return shellescape.QuoteCommand([]string{"ginkgo", "--focus", regexp.QuoteMeta(t.Name) + "$", "--seed", seed})
	}
	if t.outside {
		args = []string{"chaos", "run", "-f", t.file.source, "--seed", seed}
	}
	if t.onlyOnTwin {
		args = []string{"chaos", "run", "--seed", seed}
	}
	flag := func(name, value string) {
		if value != "" {
			args = append(args, name, value)
		}
	}
	flag("--twin", o.Twin)
	flag("--kubernetes", o.Kubernetes)
	flag("--config", o.PreflightConfig)
	if o.Existing != nil {
		context := o.Existing.Context
		if o.Existing.InCluster {
			context = "CONTEXT"
		}
		flag("--kubeconfig", o.Existing.Kubeconfig)
		flag("--context", context)
		flag("--confirm", context)
		flag("--spare", strings.Join(o.Spare, ","))
		flag("--image", o.Image)
		if o.MaxUnavailable > 0 {
			flag("--max-unavailable", strconv.Itoa(o.MaxUnavailable))
		}
		if t.needsAlerts {
			o.Alerting.replay(flag)
		}
	}
	if o.WithoutFault {
		args = append(args, "--without-fault")
	}
	if o.WithoutRecovery {
		args = append(args, "--without-recovery")
	}
	return shellescape.QuoteCommand(args)
}
