package suites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/chaos/monitoring"
)

const (
	watchdogAlert = "ShakedownWatchdog"
	watchdogRule  = "groups: [{name: shakedown-watchdog, rules: [{alert: " + watchdogAlert + ", expr: vector(1)}]}]\n"
)

// monitoringSpec has one half for an existing cluster and one for kind, so that one file serves both.
type monitoringSpec struct {
	Prometheus   string `yaml:"prometheus" doc:"Existing cluster: the address of its Prometheus. --prometheus wins."`
	Alertmanager string `yaml:"alertmanager" doc:"Existing cluster: the address of its Alertmanager. --alertmanager wins."`
	Receiver     string `yaml:"receiver" doc:"Existing cluster: the HOST:PORT to listen on for Alertmanager's webhook. --receiver wins."`
	Watchdog     string `yaml:"watchdog" doc:"Existing cluster: its alert that always fires. Default: Watchdog."`
	credentials  `yaml:",inline"`

	Rules  []string      `yaml:"rules" doc:"kind: your rule files or PrometheusRules. Default: the shipped rules."`
	Scrape []*serviceRef `yaml:"scrape" doc:"kind: Services whose /metrics are scraped, beside kube-state-metrics and preflight."`
	Speed  float64       `yaml:"speed" doc:"kind: divides every duration of the rules and the contracts. Default: 1."`
}

const maxSpeed = 60

func (c *compiler) monitoring() error {
	m := c.file.Monitoring
	if m.Speed != 0 && !(m.Speed >= 1 && m.Speed <= maxSpeed) {
		return fmt.Errorf("monitoring.speed is %v: want 1 to %d", m.Speed, maxSpeed)
	}
	for name, address := range map[string]string{"monitoring.prometheus": m.Prometheus, "monitoring.alertmanager": m.Alertmanager} {
		if address == "" {
			continue
		}
		if err := checkAddress(name, address); err != nil {
			return err
		}
	}
	if _, _, err := net.SplitHostPort(m.Receiver); m.Receiver != "" && err != nil {
		return fmt.Errorf("monitoring.receiver is %q: want the HOST:PORT that Alertmanager's webhook posts to", m.Receiver)
	}
	for _, rules := range m.Rules {
		c.needsFile(rules)
	}
	return nil
}

// checkAddress doesn't quote the address, which may hold credentials.
func checkAddress(what, address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return fmt.Errorf("%s needs an address that starts with http:// or https://", what)
	}
	return nil
}

// lacksMonitoring says what an existing cluster's monitoring must still be told by, if anything.
func (f *scenarioFile) lacksMonitoring(flags OwnAlerting) string {
	m := f.Monitoring
	switch {
	case f.prometheus && cmp.Or(flags.Prometheus, m.Prometheus) == "":
		return "it needs a Prometheus: name it with monitoring.prometheus or --prometheus"
	case f.pipeline && (cmp.Or(flags.Alertmanager, m.Alertmanager) == "" || cmp.Or(flags.Receiver, m.Receiver) == ""):
		return "an alert's contract needs monitoring.alertmanager and monitoring.receiver, or the flags of those names"
	}
	return ""
}

// ownPipeline is an existing cluster's monitoring, without its receiver.
func (f *scenarioFile) ownPipeline(flags OwnAlerting) (monitoring.Pipeline, error) {
	m := f.Monitoring
	transport, err := m.transport(f, &http.Transport{Proxy: http.ProxyFromEnvironment})
	return monitoring.Pipeline{
		Prometheus:   cmp.Or(flags.Prometheus, m.Prometheus),
		Alertmanager: cmp.Or(flags.Alertmanager, m.Alertmanager),
		Watchdog:     cmp.Or(flags.Names[watchdogAlert], m.Watchdog, "Watchdog"),
		Client:       &http.Client{Transport: transport, CheckRedirect: noRedirects},
	}, err
}

// startMonitoring finds the cluster's own, or starts some beside a cluster that we made.
func (p *play) startMonitoring(ctx context.Context) {
	f, flags := p.file, p.options.Alerting
	if !f.prometheus {
		return
	}
	alerts := &alerting{stage: p.stage, Scale: func(d time.Duration) time.Duration { return d }}
	var err error
	if p.Cluster.Existing() {
		p.lookout.pipeline, err = f.ownPipeline(flags)
		p.Must(err)
	} else {
		stack := p.startOwnRules(ctx)
		p.lookout.pipeline, alerts.Scale = stack.Pipeline, stack.Scale
		p.lookout.pipeline.Watchdog = watchdogAlert
	}
	if !f.pipeline {
		return
	}
	pipeline := p.lookout.pipeline
	if pipeline.Receiver == nil {
		pipeline.Receiver, err = net.Listen("tcp", cmp.Or(flags.Receiver, f.Monitoring.Receiver))
		p.Must(err)
	}
	p.Experiment.Require(pipelineInvariants(slices.Concat(flags.Allow, f.mayPage))...)
	alerts.observer, err = monitoring.Observe(ctx, p.Experiment, pipeline)
	p.Must(err)
	if !p.Cluster.Existing() {
		alerts.Listen(ctx, time.Minute) // Two scrapes, which give "silent before" a meaning.
	}
	p.alerts = alerts
}

func (p *play) startOwnRules(ctx context.Context) *monitoring.Stack {
	m := p.file.Monitoring
	options := monitoring.Options{Speed: cmp.Or(m.Speed, 1)}
	for _, given := range m.Rules {
		rules, err := readRules(p.file.path(given))
		p.Must(err)
		options.Rules = append(options.Rules, rules)
	}
	if len(options.Rules) > 0 {
		options.Rules = append(options.Rules, watchdogRule)
	}
	for _, service := range m.Scrape {
		base, transport, err := p.lookout.reach(ctx, service, "http", &http.Transport{DisableKeepAlives: true})
		p.Must(err)
		target, err := url.Parse(base)
		p.Must(err)
		proxy := httputil.NewSingleHostReverseProxy(target)
		proxy.Transport = transport
		proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
		server := httptest.NewServer(proxy)
		p.afterHeal = append(p.afterHeal, func() error {
			server.Close()
			return nil
		})
		options.Targets = append(options.Targets, server.URL)
	}
	p.Note("starting Prometheus, Alertmanager, kube-state-metrics and preflight serve, at %v times real speed",
		options.Speed)
	return p.startStack(ctx, options)
}

// readRules returns the text of a rule file, or the spec of a PrometheusRule as one.
func readRules(path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	var file struct {
		Groups []any          `json:"groups"`
		Spec   map[string]any `json:"spec"`
	}
	if err := yaml.Unmarshal(text, &file); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	switch {
	case len(file.Groups) > 0:
		return string(text), nil
	case file.Spec["groups"] != nil:
		spec, err := yaml.Marshal(file.Spec)
		return string(spec), err
	}
	return "", errors.New(path + " has no groups of rules")
}
