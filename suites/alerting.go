package suites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/monitoring"
	"github.com/shakedown-k8s/shakedown/kind/tools"
)

// OwnAlerting is the monitoring of an existing cluster, which its alert scenarios put to the test in real time.
type OwnAlerting struct {
	Prometheus, Alertmanager string
	// Receiver is the address to listen on for Alertmanager's webhook.
	Receiver string
	// Names gives the cluster's own name for a shipped alert, and Allow the other alerts that may notify.
	Names map[string]string
	Allow []string
	// Labels gives the name that those alerts have for a label of the shipped one. An alert of your own must carry
	// the node, and any other label that is named here.
	Labels map[string]string
	// Deadline, if set, replaces the time that a scenario gives its alert to arrive.
	Deadline time.Duration
}

const (
	// alertSpeed makes a quarter of an hour last 30 s. A scrape then has a second, which a busy machine still meets.
	alertSpeed = 30
	// alertSlack is added to each deadline for what no factor speeds up, such as a controller or a lost connection.
	alertSlack = 45 * time.Second
)

func fetchAlerting(ctx context.Context) error {
	for _, program := range []string{"prometheus", "alertmanager", "kube-state-metrics"} {
		if _, err := tools.Path(ctx, program); err != nil {
			return err
		}
	}
	return nil
}

// alerting is a pipeline that is being recorded.
type alerting struct {
	stage    *stage
	observer *monitoring.Observer
	// Scale returns how long a real duration takes in it.
	Scale func(time.Duration) time.Duration
}

// StartAlerting watches the cluster's own monitoring, or on kind starts some with the shipped rules.
func (s *stage) StartAlerting(ctx context.Context, options monitoring.Options) *alerting {
	ginkgo.GinkgoHelper()
	a := &alerting{stage: s, Scale: func(d time.Duration) time.Duration { return d }}
	var pipeline monitoring.Pipeline
	var err error
	if own := s.options.Alerting; s.Cluster.Existing() {
		pipeline = monitoring.Pipeline{
			Prometheus:   own.Prometheus,
			Alertmanager: own.Alertmanager,
			Watchdog:     own.Names["ShakedownWatchdog"],
		}
		pipeline.Receiver, err = net.Listen("tcp", own.Receiver)
		s.Must(err)
	} else {
		s.Note("starting Prometheus, Alertmanager, kube-state-metrics and preflight serve, at %v times real speed",
			options.Speed)
		stack := s.startStack(ctx, options)
		pipeline, a.Scale = stack.Pipeline, stack.Scale
	}
	a.observer, err = monitoring.Observe(ctx, s.Experiment, pipeline)
	s.Must(err)
	a.Listen(ctx, 3*time.Minute) // Gives the rules a history, and "silent before" a meaning.
	return a
}

func (s *stage) startStack(ctx context.Context, options monitoring.Options) *monitoring.Stack {
	ginkgo.GinkgoHelper()
	// A stand-in's marks on a node would have preflight take kind for OpenShift, and miss the rest of it.
	interval := time.Duration(float64(30*time.Second) / options.Speed)
	exporters, err := monitoring.StartExporters(ctx, s.Cluster.Target.Kubeconfig, interval, "--platform=kubeadm")
	s.Must(err)
	s.stopWithProbes(exporters.Stop)
	options.Targets = append(options.Targets, exporters.Targets...)
	stack, err := monitoring.Start(ctx, options)
	s.Must(err)
	s.stopWithProbes(stack.Stop)
	return stack
}

// stopWithProbes ends a server once the recording has, so that its end is no outage.
func (s *stage) stopWithProbes(stop func() error) {
	s.Experiment.Go(func(ctx context.Context) {
		<-ctx.Done()
		if err := stop(); err != nil {
			s.progress.printf("%v", err)
		}
	})
}

// Require adds a contract, whose deadlines are given in real time, and returns it as it applies here.
func (a *alerting) Require(contract chaos.AlertContract) chaos.AlertContract {
	own := a.stage.options.Alerting
	contract.FiresWithin = cmp.Or(own.Deadline, a.Scale(contract.FiresWithin)+alertSlack)
	contract.ResolvesWithin = a.Scale(contract.ResolvesWithin) + alertSlack
	contract.Allow = append(contract.Allow, own.Allow...)
	if name := own.Names[contract.Alert]; name != "" {
		contract.Alert, contract.Labels = name, own.rename(contract.Labels)
	}
	a.stage.Experiment.Require(contract.Invariants()...)
	return contract
}

// rename keeps the node in any case: a page for another node is not the one that is owed.
func (o OwnAlerting) rename(shipped map[string]string) map[string]string {
	own := map[string]string{}
	for key, value := range shipped {
		if name := o.Labels[key]; name != "" || key == "node" {
			own[cmp.Or(name, key)] = value
		}
	}
	return own
}

// AwaitPage waits for the contract's page, or its deadline. The contract gives the verdict.
func (a *alerting) AwaitPage(ctx context.Context, contract chaos.AlertContract) {
	ginkgo.GinkgoHelper()
	a.stage.Note("waiting for %s to page", contract.Alert)
	a.stage.Must(a.observer.AwaitPage(ctx, contract))
}

// AwaitResolved is AwaitPage for the alert's end. It then listens for an alert that was inhibited until now.
func (a *alerting) AwaitResolved(ctx context.Context, contract chaos.AlertContract) {
	ginkgo.GinkgoHelper()
	a.stage.Note("waiting for %s to resolve", contract.Alert)
	a.stage.Must(a.observer.AwaitResolved(ctx, contract))
	a.Listen(ctx, 3*time.Minute)
}

// Listen lets a span of real time pass, at the pipeline's speed, but no more than the user's alert needs to arrive.
func (a *alerting) Listen(ctx context.Context, span time.Duration) {
	ginkgo.GinkgoHelper()
	span = a.Scale(span)
	if own := a.stage.options.Alerting; own.Deadline > 0 {
		span = min(span, own.Deadline)
	}
	a.stage.Must(a.observer.Listen(ctx, span))
}

// Validate finds what is missing or malformed. The zero value is valid: it names no monitoring.
func (o OwnAlerting) Validate() error {
	if o.Prometheus+o.Alertmanager+o.Receiver == "" && len(o.Names)+len(o.Allow)+len(o.Labels) == 0 && o.Deadline == 0 {
		return nil
	}
	if o.Alertmanager+o.Receiver == "" && len(o.Names)+len(o.Allow)+len(o.Labels) == 0 && o.Deadline == 0 {
		return checkAddress("Prometheus", o.Prometheus) // That is enough for a scenario file's watches.
	}
	if err := (monitoring.Pipeline{Prometheus: o.Prometheus, Alertmanager: o.Alertmanager}).Validate(); err != nil {
		return err
	}
	if _, _, err := net.SplitHostPort(o.Receiver); err != nil {
		return fmt.Errorf("the receiver is %q: want the HOST:PORT that Alertmanager's webhook posts to", o.Receiver)
	}
	for shipped, own := range o.Names {
		if shipped != drainStalledAlert && shipped != "ShakedownWatchdog" || own == "" {
			return fmt.Errorf("%s=%s: give your name for %s or ShakedownWatchdog", shipped, own, drainStalledAlert)
		}
	}
	for shipped, own := range o.Labels {
		if shipped != "node" && shipped != "budget" || own == "" {
			return fmt.Errorf("%s=%s: give your name for the label node or budget", shipped, own)
		}
	}
	if o.Deadline < 0 {
		return errors.New("the alert's deadline is negative")
	}
	return nil
}

// extraTime is what an alert at its real durations adds to a scenario.
func (o OwnAlerting) extraTime() time.Duration {
	if o.Prometheus == "" {
		return 0
	}
	return time.Hour + o.Deadline
}

// replay gives the flags that name this monitoring, without any password in an address.
func (o OwnAlerting) replay(flag func(name, value string)) {
	redacted := func(address string) string {
		parsed, _ := url.Parse(address) // Redacted takes nil.
		return parsed.Redacted()
	}
	flag("--prometheus", redacted(o.Prometheus))
	flag("--alertmanager", redacted(o.Alertmanager))
	flag("--receiver", o.Receiver)
	for _, shipped := range slices.Sorted(maps.Keys(o.Names)) {
		flag("--alert-name", shipped+"="+o.Names[shipped])
	}
	for _, shipped := range slices.Sorted(maps.Keys(o.Labels)) {
		flag("--alert-label", shipped+"="+o.Labels[shipped])
	}
	flag("--allow-alert", strings.Join(o.Allow, ","))
	if o.Deadline > 0 {
		flag("--alert-deadline", o.Deadline.String())
	}
}
