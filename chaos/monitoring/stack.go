package monitoring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/shakedown-k8s/shakedown/ci"
	"github.com/shakedown-k8s/shakedown/internal/child"
	"github.com/shakedown-k8s/shakedown/kind/tools"
)

// Options configure a Stack.
type Options struct {
	// Speed divides every duration: of the rules, of the routing and of scraping. The default is 1.
	Speed float64
	// Targets are the servers whose /metrics are scraped, as http://HOST:PORT.
	Targets []string
	// Rules are rule files at their real durations. The default is the shipped one.
	Rules []string
	// Routing is an Alertmanager configuration at its real durations. The default is the shipped one.
	// Each receiver that is a line of its own, "- name: NAME", posts to the stack's receiver.
	Routing string
}

// A Stack is a real Prometheus and Alertmanager, as child processes on loopback.
type Stack struct {
	// Pipeline is what to [Observe].
	Pipeline Pipeline

	options                  Options
	dir                      string
	prometheus, alertmanager *child.Server
}

// Start runs a stack. The context bounds only the start; call Stop.
func Start(ctx context.Context, options Options) (*Stack, error) {
	options.Speed, options.Routing = cmp.Or(options.Speed, 1), cmp.Or(options.Routing, ci.AlertRouting())
	if len(options.Rules) == 0 {
		options.Rules = []string{ShippedRules()}
	}
	s := &Stack{options: options}
	for _, step := range []func(context.Context) error{s.prepare, s.startAlertmanager, s.startPrometheus} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, s.Stop())
		}
	}
	// The watchdog repeats each minute. The rest is for a busy machine, which no factor speeds up.
	s.Pipeline.Heartbeat = s.Scale(5*time.Minute) + requestTimeout
	s.Pipeline.Prometheus, s.Pipeline.Alertmanager = s.prometheus.URL, s.alertmanager.URL
	return s, nil
}

// ShippedRules returns the rule file of `preflight gen alerts`.
func ShippedRules() string {
	rules, _ := ci.AlertRules("") // Only an address can be wrong.
	return rules
}

// Scale returns how long a real duration takes in this stack.
func (s *Stack) Scale(d time.Duration) time.Duration {
	return time.Duration(float64(d) / s.options.Speed).Round(time.Millisecond)
}

// StopPrometheus kills Prometheus alone.
func (s *Stack) StopPrometheus() { s.prometheus.Stop() }

// Stop ends the programs and removes their files. It is safe to repeat.
func (s *Stack) Stop() error {
	s.prometheus.Stop()
	s.alertmanager.Stop()
	if s.Pipeline.Receiver != nil {
		_ = s.Pipeline.Receiver.Close() // An observer may have done so.
	}
	return os.RemoveAll(s.dir)
}

func (s *Stack) prepare(context.Context) (err error) {
	if s.dir, err = os.MkdirTemp("", "shakedown-monitoring-"); err != nil {
		return err
	}
	s.Pipeline.Receiver, err = net.Listen("tcp", "127.0.0.1:0")
	return err
}

func (s *Stack) writeScaled(name, config string) error {
	scaled, err := ci.SpeedUp(config, s.options.Speed)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.dir, name), []byte(scaled), 0o600)
}

var bareReceiver = regexp.MustCompile(`(?m)^- name: ([\w-]+)$`)

func (s *Stack) startAlertmanager(ctx context.Context) error {
	program, err := tools.Path(ctx, "alertmanager")
	if err != nil {
		return err
	}
	webhook := fmt.Sprintf("- {name: $1, webhook_configs: [{url: 'http://%s/'}]}", s.Pipeline.Receiver.Addr())
	if err := s.writeScaled("alertmanager.yaml", bareReceiver.ReplaceAllString(s.options.Routing, webhook)); err != nil {
		return err
	}
	s.alertmanager, err = child.Start(ctx, s.dir, "/-/ready", func(address, _ string) *exec.Cmd {
		return exec.Command(program, "--config.file=alertmanager.yaml", "--storage.path=alertmanager",
			"--web.listen-address="+address, "--cluster.listen-address=")
	})
	return err
}

const prometheusConfig = `
global: {scrape_interval: %[1]s, scrape_timeout: %[1]s, evaluation_interval: %[1]s}
rule_files: [rules-*.yaml]
alerting: {alertmanagers: [{static_configs: [{targets: [%[2]s]}]}]}
scrape_configs: [{job_name: shakedown, honor_labels: true, static_configs: [{targets: [%[3]s]}]}]
`

func (s *Stack) startPrometheus(ctx context.Context) error {
	program, err := tools.Path(ctx, "prometheus")
	if err != nil {
		return err
	}
	for i, rules := range s.options.Rules {
		if err := s.writeScaled(fmt.Sprintf("rules-%d.yaml", i), rules); err != nil {
			return err
		}
	}
	config := fmt.Appendf(nil, prometheusConfig, model.Duration(s.Scale(30*time.Second)), hosts(s.alertmanager.URL),
		hosts(s.options.Targets...))
	if err := os.WriteFile(filepath.Join(s.dir, "prometheus.yaml"), config, 0o600); err != nil {
		return err
	}
	// The resend delay is not scaled. It sets how soon Alertmanager drops an alert, and a hiccup must not do that.
	s.prometheus, err = child.Start(ctx, s.dir, "/-/ready", func(address, _ string) *exec.Cmd {
		return exec.Command(program, "--config.file=prometheus.yaml", "--storage.tsdb.path=prometheus",
			"--web.listen-address="+address,
			"--rules.alert.resend-delay=10s", "--query.lookback-delta="+model.Duration(s.Scale(5*time.Minute)).String())
	})
	return err
}

func hosts(urls ...string) string {
	quoted := make([]string, len(urls))
	for i, url := range urls {
		quoted[i] = fmt.Sprintf("%q", strings.TrimPrefix(url, "http://"))
	}
	return strings.Join(quoted, ", ")
}
