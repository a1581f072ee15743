package suites

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/monitoring"
)

type promQLCheck struct {
	Query      string   `yaml:"query" need:"yes" doc:"An instant query."`
	Below      *float64 `yaml:"below" doc:"Every value must be less."`
	Above      *float64 `yaml:"above" doc:"Every value must be greater."`
	AllowEmpty bool     `yaml:"allowEmpty" doc:"Count no data, and NaN, as good. Otherwise the watch is blind then."`
}

func (q *promQLCheck) compile(c *compiler) error {
	c.file.prometheus = true
	if q.Below == nil && q.Above == nil {
		return errors.New("promql needs below, above or both")
	}
	for _, bound := range []*float64{q.Below, q.Above} {
		if bound != nil && (math.IsNaN(*bound) || math.IsInf(*bound, 0)) {
			return errors.New("a bound must be a finite number")
		}
	}
	if q.Below != nil && q.Above != nil && *q.Below <= *q.Above {
		return fmt.Errorf("no value is both below %v and above %v", *q.Below, *q.Above)
	}
	return nil
}

func (q *promQLCheck) describe() string { return q.Query + " is within its bounds" }

// condition is blind, not bad, when Prometheus doesn't answer: that says nothing about what it measures.
func (q *promQLCheck) condition(l *lookout) chaos.Condition {
	return func(ctx context.Context) error {
		samples, err := l.pipeline.Query(ctx, q.Query)
		if err != nil {
			return fmt.Errorf("%w: %w", chaos.ErrBlind, err)
		}
		numbers := 0
		for _, sample := range samples {
			value := float64(sample.Value)
			switch {
			case math.IsNaN(value):
				continue
			case q.Below != nil && value >= *q.Below:
				return fmt.Errorf("%s is %v, not below %v", sample.Metric, value, *q.Below)
			case q.Above != nil && value <= *q.Above:
				return fmt.Errorf("%s is %v, not above %v", sample.Metric, value, *q.Above)
			}
			numbers++
		}
		if numbers == 0 && !q.AllowEmpty {
			return fmt.Errorf("%w: the query gives no number", chaos.ErrBlind)
		}
		return nil
	}
}

type alertsCheck struct {
	Silent string `yaml:"silent" need:"yes" doc:"Label matchers, such as severity=\"critical\". The watchdog is left out."`
}

var labelMatchers = regexp.MustCompile(`^(\s*\w+\s*(=|!=|=~|!~)\s*("(\\.|[^"\\])*"|'(\\.|[^'\\])*')\s*(,|$))+$`)

func (a *alertsCheck) compile(c *compiler) error {
	c.file.prometheus = true
	a.Silent = strings.Trim(a.Silent, "{} ")
	if !labelMatchers.MatchString(a.Silent) {
		return fmt.Errorf(`silent is %q: want label matchers, such as severity="critical"`, a.Silent)
	}
	return nil
}

func (a *alertsCheck) condition(l *lookout) chaos.Condition {
	query := fmt.Sprintf(`ALERTS{alertstate="firing",alertname!=%q,%s}`, l.pipeline.Watchdog, a.Silent)
	hasRules := false
	return func(ctx context.Context) error {
		if !hasRules {
			if err := a.canFire(ctx, l.pipeline); err != nil {
				return fmt.Errorf("%w: %w", chaos.ErrBlind, err)
			}
			hasRules = true
		}
		firing, err := l.pipeline.Query(ctx, query)
		if err != nil {
			return fmt.Errorf("%w: %w", chaos.ErrBlind, err)
		}
		var names []string
		for _, alert := range firing {
			names = append(names, string(alert.Metric["alertname"]))
		}
		if len(names) > 0 {
			return fmt.Errorf("firing: %s", strings.Join(sortedSet(names), ", "))
		}
		return nil
	}
}

// ruleMatcher finds the matchers on the two labels that come from a rule itself, and not from its series.
var ruleMatcher = regexp.MustCompile(`(?:^|,)\s*(alertname|severity)\s*=\s*["']([^"'\\]+)["']`)

// canFire returns an error where no rule could give such an alert, so that silence would mean nothing.
func (a *alertsCheck) canFire(ctx context.Context, pipeline monitoring.Pipeline) error {
	rules, err := pipeline.AlertingRules(ctx)
	if err != nil {
		return err
	}
	for _, match := range ruleMatcher.FindAllStringSubmatch(a.Silent, -1) {
		label, wanted := match[1], match[2]
		rules = slices.DeleteFunc(rules, func(rule monitoring.Rule) bool {
			if label == "alertname" {
				return rule.Name != wanted
			}
			return rule.Labels[label] != wanted && !strings.Contains(rule.Labels[label], "{{")
		})
	}
	if len(rules) == 0 {
		return fmt.Errorf("this Prometheus has no alerting rule that could match %s", a.Silent)
	}
	return nil
}
