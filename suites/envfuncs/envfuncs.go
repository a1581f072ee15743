// Package envfuncs puts preflight's gate, or a fault, into an environment of sigs.k8s.io/e2e-framework.
//
//	drain := &envfuncs.Disruption{Fault: &faults.Drain{}, Scope: &chaos.Scope{Namespaces: []string{"shop"}}}
//	environment.Setup(envfuncs.Gate(preflight.Options{}), drain.Inject).Finish(drain.Heal)
package envfuncs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/report"
	"github.com/shakedown-k8s/shakedown/preflight"
	"github.com/shakedown-k8s/shakedown/suites/matchers"
)

// Gate fails unless preflight says go. It only reads.
func Gate(options preflight.Options) env.Func {
	return func(ctx context.Context, config *envconf.Config) (context.Context, error) {
		client, err := config.NewClient()
		if err != nil {
			return ctx, err
		}
		judged, err := preflight.Run(ctx, preflight.Cluster(client.RESTConfig()), options)
		if err != nil {
			return ctx, err
		}
		saysGo := matchers.SayGo()
		if matched, _ := saysGo.Match(judged); !matched { // It is a report, so there is no error.
			return ctx, errors.New(saysGo.FailureMessage(judged))
		}
		return ctx, nil
	}
}

// A Disruption is one fault that stands from Inject to Heal. It is guarded, journalled and judged as under `chaos run`
// on an existing cluster. The environment must name its context: the current one is never assumed.
type Disruption struct {
	// Name is the scenario's in the reports. The default is the fault's kind.
	Name  string
	Fault chaos.Fault
	Scope *chaos.Scope
	// Seed decides the fault's choices.
	Seed int64
	// Probes are watched from before the fault until after its healing, and Invariants are promises about them.
	Probes     []chaos.Probe
	Invariants []chaos.Invariant
	// Preflight are the options of the gate that comes before the fault.
	Preflight preflight.Options
	// Artifacts, if set, is the folder for the reports.
	Artifacts string

	journal    *chaos.Journal
	experiment *chaos.Experiment
}

// Inject is an env.Func that returns once the fault has taken effect. If it fails, it has healed all that it did.
func (d *Disruption) Inject(ctx context.Context, config *envconf.Config) (context.Context, error) {
	if d.Fault == nil || d.experiment != nil {
		return ctx, errors.New("a Disruption needs a Fault, and must be healed before it is injected again")
	}
	c, err := chaos.Connect(ctx, chaos.Target{Kubeconfig: config.KubeconfigFile(), Context: config.KubeContext()})
	if err != nil {
		return ctx, err
	}
	c.Preflight = d.Preflight
	if d.journal, err = chaos.OpenJournal(chaos.DefaultJournalDir()); err != nil {
		return ctx, err
	}
	d.experiment = chaos.Start(c, chaos.Options{
		Scenario: cmp.Or(d.Name, d.Fault.Kind()), Seed: d.Seed, Journal: d.journal, Scope: d.Scope,
	})
	if err := d.begin(ctx, c); err != nil {
		return ctx, cmp.Or(d.finish(ctx, err), err)
	}
	return ctx, nil
}

func (d *Disruption) begin(ctx context.Context, c *chaos.Cluster) error {
	d.experiment.Require(d.Invariants...)
	err := d.experiment.Steady(ctx, "the API server answers", time.Minute, func(ctx context.Context) error {
		return c.Client.Discovery().RESTClient().Get().AbsPath("/version").Do(ctx).Error()
	})
	if err != nil {
		return err
	}
	for _, probe := range d.Probes {
		if err := d.experiment.Watch(ctx, probe); err != nil {
			return err
		}
	}
	return d.experiment.Inject(ctx, d.Fault)
}

// Heal is an env.Func that undoes the fault, and fails unless the judges say passed. It is safe to repeat.
// An environment only logs the errors of its Finish, so give it to a feature's Teardown with [Step] to fail a test.
func (d *Disruption) Heal(ctx context.Context, _ *envconf.Config) (context.Context, error) {
	if d.experiment == nil {
		return ctx, nil
	}
	err := d.experiment.Check(ctx, "the fault is healed", 0, func(ctx context.Context) error {
		return d.experiment.Heal(ctx, d.Fault)
	})
	if err == nil {
		err = d.experiment.Settle(ctx, time.Minute)
	}
	return ctx, d.finish(ctx, err)
}

func (d *Disruption) finish(ctx context.Context, cause error) error {
	record := d.experiment.Finish(ctx, cause)
	record.Required = true
	d.experiment = nil
	errs := []error{d.journal.Close()}
	if d.Artifacts != "" {
		timeline := chaos.Timeline{Records: []chaos.Record{record}}
		errs = append(errs, os.MkdirAll(d.Artifacts, 0o755), report.WriteAll(d.Artifacts, timeline))
	}
	if result := chaos.Judge(record); result.Verdict != chaos.Passed {
		errs = append(errs, fmt.Errorf("%s: %s", result.Verdict, result.Reason))
	}
	return errors.Join(errs...)
}

// Step makes an env.Func a step of a feature, for its Setup, Assess or Teardown. An error fails the test.
func Step(run env.Func) features.Func {
	return func(ctx context.Context, t *testing.T, config *envconf.Config) context.Context {
		t.Helper()
		ctx, err := run(ctx, config)
		if err != nil {
			t.Fatal(err)
		}
		return ctx
	}
}
