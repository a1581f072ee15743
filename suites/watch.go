package suites

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/monitoring"
	"github.com/shakedown-k8s/shakedown/internal/usercmd"
	"github.com/shakedown-k8s/shakedown/kind"
	"github.com/shakedown-k8s/shakedown/suites/internal/strictyaml"
)

// A watchSpec is one item of a file's watch.
type watchSpec struct {
	Name   string `yaml:"name" need:"yes" doc:"Names its JUnit case, and its row on the timeline."`
	checks `yaml:",inline"`
	Alerts *alertsCheck `yaml:"alerts" doc:"Good while no such alert fires."`
	Writes *struct {
		Namespace string `yaml:"namespace" doc:"Where its ConfigMap goes. Default: the scope's first."`
	} `yaml:"writes" doc:"Good while the API server acknowledges writes. None of them may be lost."`

	Allow struct {
		Total   *duration `yaml:"total" doc:"The sum of the outages."`
		Longest *duration `yaml:"longest" doc:"The longest one."`
	} `yaml:"allow" doc:"The outages that still pass. Default: none."`
	AbortAfter duration `yaml:"abortAfter" doc:"Heal at once and stop, when it has not been good for so long."`
	GoodWithin duration `yaml:"goodWithin" doc:"How long it has to become good at the start. Default: 15s, or 2m after a setup."`
	Every      duration `yaml:"every" doc:"The pause between two attempts. Default: 250ms for http, and otherwise 1s."`
	Timeout    duration `yaml:"timeout" doc:"Bounds each attempt. Default: 3s for http, and otherwise 10s."`

	line int
}

func (w *watchSpec) UnmarshalYAML(node *yaml.Node) error {
	type fields watchSpec
	w.line = node.Line
	return strictyaml.Decode(node, (*fields)(w))
}

// checks are what both a watch and an expect can ask.
type checks struct {
	HTTP   *httpCheck   `yaml:"http" doc:"Good while a URL or a Service answers."`
	Ready  *readyCheck  `yaml:"ready" doc:"Good while enough pods are Ready."`
	PromQL *promQLCheck `yaml:"promql" doc:"Good while every value of a query is within its bounds."`
	Run    []string     `yaml:"run" doc:"Good while this command succeeds. No shell reads it."`
}

func (k checks) given() map[string]bool {
	return map[string]bool{"http": k.HTTP != nil, "ready": k.Ready != nil, "promql": k.PromQL != nil, "run": k.Run != nil}
}

func (k checks) compile(c *compiler) error {
	switch {
	case k.HTTP != nil:
		return k.HTTP.compile(c)
	case k.Ready != nil:
		return k.Ready.compile(c)
	case k.PromQL != nil:
		return k.PromQL.compile(c)
	}
	return c.command(k.Run)
}

func (k checks) condition(ctx context.Context, l *lookout) (chaos.Condition, error) {
	switch {
	case k.HTTP != nil:
		return k.HTTP.condition(ctx, l)
	case k.Ready != nil:
		return k.Ready.condition(l), nil
	case k.PromQL != nil:
		return k.PromQL.condition(l), nil
	}
	place := usercmd.Place{Dir: l.file.dir, Kubeconfig: l.cluster.Target.Kubeconfig, Context: l.cluster.Target.Context}
	return func(ctx context.Context) error {
		_, err := place.Run(ctx, k.Run...)
		return err
	}, nil
}

func (w *watchSpec) compile(c *compiler) error {
	given := w.given()
	given["alerts"] = w.Alerts != nil
	given["writes"] = w.Writes != nil
	if err := exactlyOne("a watch", given); err != nil {
		return err
	}
	if (w.Ready != nil || w.Writes != nil) && w.Every+w.Timeout != 0 {
		return errors.New("ready and writes take no every or timeout")
	}
	if w.Name == chaos.AlertPipeline {
		return fmt.Errorf("the name %q is taken", w.Name)
	}
	if err := c.promise(w.Name, w.line); err != nil {
		return err
	}
	switch {
	case w.HTTP != nil:
		w.HTTP.Timeout = duration(w.timeout())
	case w.Alerts != nil:
		return w.Alerts.compile(c)
	case w.Writes != nil:
		w.Writes.Namespace = c.namespaceOr(w.Writes.Namespace)
		c.needsRights((&chaos.Writes{Namespace: w.Writes.Namespace}).Rights()...)
		return c.inScope(w.Writes.Namespace)
	}
	return w.checks.compile(c)
}

func (w *watchSpec) needsCluster() bool {
	return w.Ready != nil || w.Writes != nil || w.HTTP != nil && w.HTTP.Service != nil
}

// allowance returns the bounds on its outages. A total of zero is no bound, unless longest is zero too.
func (w *watchSpec) allowance() (longest, total time.Duration) {
	switch allow := w.Allow; {
	case allow.Total != nil && allow.Longest != nil:
		return time.Duration(min(*allow.Longest, *allow.Total)), time.Duration(*allow.Total)
	case allow.Total != nil:
		return time.Duration(*allow.Total), time.Duration(*allow.Total)
	case allow.Longest != nil:
		return time.Duration(*allow.Longest), 0
	}
	return 0, 0
}

func (w *watchSpec) invariant() chaos.Invariant {
	longest, total := w.allowance()
	if longest == 0 {
		return chaos.NeverDown(w.Name, w.Name)
	}
	return chaos.DownWithin(w.Name, w.Name, longest, total)
}

func (w *watchSpec) timeout() time.Duration {
	if w.HTTP != nil {
		return w.HTTP.Timeout.or(w.Timeout.or(defaultHTTPTimeout))
	}
	return w.Timeout.or(10 * time.Second)
}

// A lookout runs a file's watches, under `chaos run` or `chaos observe`.
type lookout struct {
	file       *scenarioFile
	experiment *chaos.Experiment
	// cluster has no client where no watch needs one. kind is nil on any other cluster.
	cluster  *chaos.Cluster
	kind     *kind.Cluster
	pipeline monitoring.Pipeline
	// watchOnly says that nothing may be changed, and that there is nothing to abort.
	watchOnly bool

	writes map[string]*chaos.Writes
}

// start returns once every watch is good.
func (l *lookout) start(ctx context.Context) error {
	l.writes = map[string]*chaos.Writes{}
	for _, w := range l.file.Watch {
		l.experiment.Require(w.invariant())
	}
	for _, w := range l.file.Watch {
		probe, err := l.probe(ctx, w)
		if err != nil {
			// As a part of the steady state it makes the run inconclusive, under the watch's name.
			return l.experiment.Steady(ctx, w.Name, 0, func(context.Context) error { return err })
		}
		probe.Name = w.Name
		probe.GoodWithin = w.GoodWithin.or(15*time.Second + w.timeout())
		if !l.watchOnly {
			probe.AbortAfter = time.Duration(w.AbortAfter)
		}
		if !l.watchOnly && (len(l.file.Setup) > 0 || !l.cluster.Existing()) {
			probe.GoodWithin = w.GoodWithin.or(2 * time.Minute)
		}
		if err := l.experiment.Watch(ctx, probe); err != nil {
			return err
		}
	}
	return nil
}

func (l *lookout) probe(ctx context.Context, w *watchSpec) (chaos.Probe, error) {
	var condition chaos.Condition
	var err error
	switch {
	case w.Ready != nil:
		return w.Ready.probe(ctx, l)
	case w.Writes != nil:
		l.writes[w.Name] = &chaos.Writes{Namespace: w.Writes.Namespace, DryRun: l.watchOnly}
		return l.writes[w.Name].Probe(), nil
	case w.Alerts != nil:
		condition = w.Alerts.condition(l)
	default:
		condition, err = w.condition(ctx, l)
	}
	pause := w.Every.or(time.Second)
	if w.HTTP != nil {
		pause = w.Every.or(250 * time.Millisecond)
	}
	return chaos.PollEvery(w.Name, pause, w.timeout(), func(ctx context.Context, _ *chaos.Cluster) error {
		return condition(ctx)
	}), err
}

// settle waits for the end of an outage that the last step began, for as long as that could still pass, and a bit more.
func (l *lookout) settle(ctx context.Context) error {
	patience := 30 * time.Second
	if l.watchOnly {
		patience = 5 * time.Second
	}
	var longestWait time.Duration
	for _, w := range l.file.Watch {
		longest, _ := w.allowance()
		longestWait = max(longestWait, longest+w.timeout()+w.Every.or(0))
	}
	if err := l.experiment.Settle(ctx, patience+longestWait); err != nil || l.watchOnly {
		return err
	}
	for _, w := range l.file.Watch {
		if writes := l.writes[w.Name]; writes != nil {
			// The judges give an expectation and an invariant of one name a single case.
			if err := l.experiment.Expect(ctx, w.Name, noticeDeadline, writes.NoneLost); err != nil {
				return err
			}
		}
	}
	return nil
}
