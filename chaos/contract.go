package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// KindPage records one alert in one notification to a receiver. Bad is firing and Good is resolved.
// The alerts of one notification have the same Detail.
const KindPage Kind = "page"

// AlertPipeline is the probe that is good while the watchdog alert gets through.
// Without it, no silence counts as evidence.
const AlertPipeline = "alert pipeline"

// AlertName names an alert on the timeline, as in `Name{node="a"}`.
func AlertName(labels map[string]string) string {
	return labels["alertname"] + "{" + strings.Join(labelPairs(labels), ",") + "}"
}

func labelPairs(labels map[string]string) []string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if key != "alertname" {
			pairs = append(pairs, fmt.Sprintf("%s=%q", key, labels[key]))
		}
	}
	return pairs
}

// An AlertContract says what the monitoring owes its operator for one of the experiment's faults.
// Package monitoring records the evidence.
type AlertContract struct {
	// Alert is the alert's name, and Labels are some that it must carry.
	Alert  string
	Labels map[string]string
	// FiresWithin counts from the fault to the notification, and ResolvesWithin from the end of the healing
	// to the notification that says so.
	FiresWithin, ResolvesWithin time.Duration
	// Allow names the other alerts that may notify.
	Allow []string
	// Fault is the fault that the alert is owed for, as [Experiment.FaultNumber] gives it. The default is the first.
	Fault int
}

// Invariants are the contract's clauses, for [Experiment.Require].
func (c AlertContract) Invariants() []Invariant {
	return []Invariant{
		c.clause("is silent before the fault", "alert-silent-before", 0),
		c.clause("fires within its deadline", "alert-fires", c.FiresWithin),
		c.clause("is delivered exactly once", "alert-delivered-once", c.FiresWithin),
		c.clause("doesn't flap", "alert-steady", 0),
		c.clause("resolves after the healing", "alert-resolves", c.ResolvesWithin),
		{Name: "nothing else pages", Rule: "alert-no-others", Args: append([]string{c.Alert}, c.Allow...)},
		pipelineAlive,
	}
}

// CaughtFlapping promises the opposite of one clause: the contract finds that the alert flaps.
func (c AlertContract) CaughtFlapping() Invariant {
	return c.clause("is caught flapping", "alert-caught-flapping", 0)
}

// CaughtSilent promises the opposite of one clause: the contract finds that the alert misses its deadline.
func (c AlertContract) CaughtSilent() Invariant {
	return c.clause("is caught staying silent", "alert-caught-silent", c.FiresWithin)
}

// NobodyPaged promises that none but the allowed alerts notify, while the pipeline is alive.
func NobodyPaged(allow ...string) []Invariant {
	return []Invariant{{Name: "nobody is paged", Rule: "alert-no-others", Args: allow}, pipelineAlive}
}

var pipelineAlive = Invariant{Name: "the alert pipeline is alive throughout", Rule: "alert-pipeline-alive"}

func (c AlertContract) clause(promise, rule string, limit time.Duration) Invariant {
	return Invariant{
		Name: c.Alert + " " + promise, Rule: rule, Subject: c.Alert, Limit: Duration(limit), Fault: c.Fault,
		Args: labelPairs(c.Labels),
	}
}

// Covers tells whether the contract is about the alert that [AlertName] gave this name.
func (c AlertContract) Covers(name string) bool { return isAlert(name, c.Alert, labelPairs(c.Labels)) }

// isAlert can search the text, since a quote inside a label's value is escaped.
func isAlert(name, alert string, pairs []string) bool {
	labels, found := strings.CutPrefix(name, alert+"{")
	return found && !slices.ContainsFunc(pairs, func(pair string) bool { return !strings.Contains(","+labels, ","+pair) })
}

// Mark records a moment by the experiment's own clock, such as a notification that has just come.
func (e *Experiment) Mark(kind Kind, name string, state State, detail string) {
	now := e.now()
	e.Add(Interval{Kind: kind, Name: name, Start: now, End: now, State: state, Detail: detail})
}
