package exporter

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// A metric has no label named namespace, pod or job, which a scrape would rename.
type metric struct {
	name string
	desc *prometheus.Desc
}

func define(name, help string, labels ...string) metric {
	name = "preflight_" + name
	return metric{name, prometheus.NewDesc(name, help, labels, nil)}
}

func (m metric) gauge(value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(m.desc, prometheus.GaugeValue, value, labels...)
}

var (
	verdictMetric = define("verdict", "1 for the verdict in force. It is unknown while the result is stale.", "verdict")
	staleMetric   = define("stale", "1 if the last evaluation failed, is too old, or has yet to end.")
	ageMetric     = define("evaluation_age_seconds",
		"Time since the last good evaluation, or since the start before the first.")
	durationMetric = define("evaluation_duration_seconds", "How long the last good evaluation took.")
	failuresMetric = define("evaluation_failures_total", "Evaluations that gave no result.")
	checkMetric    = define("check_status", "1 for the check's status. It is unknown while the result is stale.",
		"check", "status")
	findingsMetric = define("findings", "Findings that are not waived. A zero is left out unless it is known.",
		"check", "severity")

	findingMetric = define("finding", "1 for each object with a blocker or warning that is not waived.", "check",
		"severity", "object", "node")
	drainMetric   = define("drain_pods", "Pods that a drain has yet to remove from a cordoned node.", "node", "pool")
	blockedMetric = define("drain_blocked_pods", "Those that a budget holds or, without one, that don't terminate.",
		"node", "pool", "budget")
	behindMetric  = define("pool_nodes_behind", "Nodes that don't run their MachineConfigPool's config.", "pool", "paused")
	waitingMetric = define("machines_waiting", "Machines without a node, by their owner.", "machine_set")
	oldestMetric  = define("machines_oldest_waiting_timestamp_seconds",
		"When the oldest of those was made.", "machine_set")
	joinedMetric = define("machines_newest_joined_timestamp_seconds",
		"When the newest Machine with a node was made, or 0.", "machine_set")
	omittedMetric = define("series_omitted", "Series that a metric lost to its limit.", "metric")
)

var (
	verdicts   = []report.Verdict{report.Go, report.Blocked, report.Unknown}
	severities = []report.Severity{report.Blocker, report.Warning, report.Info}
	statuses   = []report.Status{
		report.StatusPassed, report.StatusWarned, report.StatusFailed, report.StatusSkipped, report.StatusUnknown,
	}
)

type countKey struct {
	check    string
	severity report.Severity
}

func countFindings(r *report.Report) map[countKey]int {
	counts := map[countKey]int{}
	for _, f := range r.Findings {
		if f.Waiver == nil {
			counts[countKey{f.Check, f.Severity}]++
		}
	}
	return counts
}

type collector struct{ *Exporter }

func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect goes on giving what was wrong when the cluster was last seen, so that an outage resolves no alert.
// What was well then is unknown now.
func (c collector) Collect(out chan<- prometheus.Metric) {
	s, why := c.current()
	stale, since := why != "", s.succeeded
	if stale {
		s.verdict = report.Unknown
	}
	if since.IsZero() {
		since = s.started
	}
	for _, verdict := range verdicts {
		out <- verdictMetric.gauge(oneIf(verdict == s.verdict), string(verdict))
	}
	out <- staleMetric.gauge(oneIf(stale))
	out <- ageMetric.gauge(time.Since(since).Seconds())
	out <- durationMetric.gauge(s.took.Seconds())
	out <- prometheus.MustNewConstMetric(failuresMetric.desc, prometheus.CounterValue, float64(s.failures))
	for _, check := range s.checks {
		if stale {
			check.Status = report.StatusUnknown
		}
		for _, status := range statuses {
			out <- checkMetric.gauge(oneIf(status == check.Status), check.ID, string(status))
		}
		for _, severity := range severities {
			if count := s.counts[countKey{check.ID, severity}]; count > 0 || check.Status != report.StatusUnknown {
				out <- findingsMetric.gauge(float64(count), check.ID, string(severity))
			}
		}
	}
	for _, m := range s.objects {
		out <- m
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
