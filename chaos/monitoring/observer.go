// Package monitoring puts a Prometheus's alerts and an Alertmanager's notifications on an experiment's timeline,
// where a [chaos.AlertContract] judges them. The two may be your own, or a [Stack] with the shipped rules.
package monitoring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shakedown-k8s/shakedown/chaos"
)

// A Pipeline says where the alerts pass.
type Pipeline struct {
	// Prometheus and Alertmanager are the addresses of their HTTP APIs, such as http://127.0.0.1:9090.
	Prometheus, Alertmanager string
	// Client reaches both, with whatever credentials they need. It may be nil.
	Client *http.Client
	// Receiver is where one of Alertmanager's webhook receivers posts, with send_resolved. The observer closes it.
	Receiver net.Listener
	// Watchdog names the alert that always fires. The default is ShakedownWatchdog.
	Watchdog string
	// Heartbeat, if set, is the longest that the receiver may go without the watchdog.
	Heartbeat time.Duration
}

// Validate checks the two addresses, without quoting them.
func (p Pipeline) Validate() error {
	for _, address := range []string{p.Prometheus, p.Alertmanager} {
		if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || !strings.HasPrefix(parsed.Scheme, "http") {
			return errors.New("both Prometheus and Alertmanager need an address, such as http://127.0.0.1:9090")
		}
	}
	return nil
}

// An Observer records a pipeline until its experiment finishes.
type Observer struct {
	pipeline   Pipeline
	experiment *chaos.Experiment
	firing     map[string]bool // Only the probe uses it.

	mu            sync.Mutex
	notifications int
	heartbeat     time.Time
	paging        map[string]bool // By alert: whether the receiver last heard that it fires.
}

const (
	pollEvery      = 250 * time.Millisecond
	pollTimeout    = 10 * time.Second
	requestTimeout = 30 * time.Second
)

// Observe starts recording, and waits as a part of the steady state until the watchdog gets through.
func Observe(ctx context.Context, e *chaos.Experiment, pipeline Pipeline) (*Observer, error) {
	if pipeline.Receiver == nil {
		return nil, errors.New("the pipeline has no Receiver, so no delivery could be seen")
	}
	if err := pipeline.Validate(); err != nil {
		return nil, errors.Join(err, pipeline.Receiver.Close())
	}
	pipeline.Client = cmp.Or(pipeline.Client, http.DefaultClient)
	pipeline.Watchdog = cmp.Or(pipeline.Watchdog, "ShakedownWatchdog")
	o := &Observer{pipeline: pipeline, experiment: e, paging: map[string]bool{}}
	e.Go(o.serve)
	return o, e.Watch(ctx, chaos.Poll(chaos.AlertPipeline, pollTimeout, o.poll))
}

type alert struct {
	Labels map[string]string `json:"labels"`
	// State is Prometheus's word.
	State string `json:"state"`
}

func (o *Observer) poll(ctx context.Context, _ *chaos.Cluster) error {
	if err := o.pollPrometheus(ctx); err != nil {
		return err
	}
	var watchdogs []alert
	query := url.Values{"filter": {fmt.Sprintf("alertname=%q", o.pipeline.Watchdog)}, "silenced": {"false"}}
	if err := o.pipeline.get(ctx, o.pipeline.Alertmanager, "/api/v2/alerts?"+query.Encode(), &watchdogs); err != nil {
		return fmt.Errorf("ask Alertmanager: %w", err)
	}
	if len(watchdogs) == 0 {
		return fmt.Errorf("%s is silenced, or hasn't reached Alertmanager", o.pipeline.Watchdog)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pipeline.Heartbeat > 0 && time.Since(o.heartbeat) > o.pipeline.Heartbeat {
		return fmt.Errorf("%s hasn't reached the receiver in %s", o.pipeline.Watchdog, o.pipeline.Heartbeat)
	}
	return nil
}

func (o *Observer) pollPrometheus(ctx context.Context) error {
	var answer struct {
		Data struct {
			Alerts []alert `json:"alerts"`
		} `json:"data"`
	}
	if err := o.pipeline.get(ctx, o.pipeline.Prometheus, "/api/v1/alerts", &answer); err != nil {
		return fmt.Errorf("ask Prometheus: %w", err)
	}
	firing, alive := map[string]bool{}, false
	for _, a := range answer.Data.Alerts {
		switch name := chaos.AlertName(a.Labels); {
		case a.State != "firing":
		case a.Labels["alertname"] == o.pipeline.Watchdog:
			alive = true
		default:
			firing[name] = true
			o.experiment.Observe(chaos.KindAlert, name, chaos.Bad, "firing")
		}
	}
	for name := range o.firing {
		if !firing[name] {
			o.experiment.Observe(chaos.KindAlert, name, chaos.Good, "resolved")
		}
	}
	o.firing = firing
	if !alive {
		return fmt.Errorf("%s isn't firing in Prometheus", o.pipeline.Watchdog)
	}
	return nil
}

// AwaitPage waits until the contract's alert has reached the receiver, or its deadline has passed.
// Either way it returns nil, unless ctx ends: the contract gives the verdict.
func (o *Observer) AwaitPage(ctx context.Context, contract chaos.AlertContract) error {
	return o.await(ctx, contract.FiresWithin, func() bool { return len(o.Paging(contract)) > 0 })
}

// AwaitResolved is AwaitPage for the end of the alert.
func (o *Observer) AwaitResolved(ctx context.Context, contract chaos.AlertContract) error {
	return o.await(ctx, contract.ResolvesWithin, func() bool { return len(o.Paging(contract)) == 0 })
}

// Listen lets time pass, so that a second page or a flap would show.
func (o *Observer) Listen(ctx context.Context, span time.Duration) error {
	return o.await(ctx, span, func() bool { return false })
}

// Paging names the contract's alerts that the receiver has heard of, and not yet heard the end of.
func (o *Observer) Paging(contract chaos.AlertContract) []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	var names []string
	for name, firing := range o.paging {
		if firing && contract.Covers(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (o *Observer) await(ctx context.Context, within time.Duration, done func() bool) error {
	for began := time.Now(); ; {
		// One tick more puts whatever comes next after the event, or the deadline, on the timeline.
		last := done() || time.Since(began) > within
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-o.experiment.Aborted():
			return errors.New("the experiment was aborted")
		case <-time.After(pollEvery):
		}
		if last {
			return nil
		}
	}
}
