// Package exporter judges a cluster again and again, and serves the result as Prometheus metrics and as a page.
package exporter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/progress"
	"github.com/shakedown-k8s/shakedown/preflight/internal/render"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// An Exporter is one run of `preflight serve`.
type Exporter struct {
	Engine *engine.Engine
	Source snapshot.Source
	// StaleAfter is the age from which a result no longer counts.
	Interval, StaleAfter time.Duration
	// Log gets a line when the verdict changes, and when an evaluation fails in a new way.
	Log io.Writer
	// Context is the kubeconfig context that the page's commands name, if any.
	Context string

	mu    sync.Mutex
	state state
}

// state is replaced whole, so a scrape never sees half an evaluation.
type state struct {
	// succeeded is when the last good evaluation read the cluster. It is zero before the first.
	started, succeeded time.Time
	took               time.Duration
	failure            error
	failures           int

	report  *report.Report
	verdict report.Verdict
	checks  []report.CheckResult
	counts  map[countKey]int
	objects []prometheus.Metric
}

// Serve answers on the listener until ctx ends.
func (e *Exporter) Serve(ctx context.Context, listener net.Listener) error {
	ctx, cancel := context.WithCancel(ctx)
	var evaluating sync.WaitGroup
	defer evaluating.Wait()
	defer cancel()
	e.state.started = time.Now()
	evaluating.Go(func() { e.keepEvaluating(ctx) })
	server := &http.Server{
		Handler:           e.handler(),
		ReadHeaderTimeout: 10 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       5 * time.Minute,
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (e *Exporter) handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{e}, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /{$}", e.servePage)
	// A restart mends no cluster, so liveness doesn't depend on one.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if _, stale := e.current(); stale != "" {
			http.Error(w, stale, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}

// servePage never shows a verdict that is out of date.
func (e *Exporter) servePage(w http.ResponseWriter, _ *http.Request) {
	s, stale := e.current()
	if stale != "" {
		w.Header().Set("Refresh", "5")
		http.Error(w, "There is no report: "+stale+".", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_ = render.HTML(w, s.report, render.Style{}) // It fails when the client has gone.
}

// current also says why the state is out of date, if it is.
func (e *Exporter) current() (s state, stale string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s = e.state
	switch {
	case s.failure != nil:
		return s, "the last evaluation failed; the log says why"
	case s.succeeded.IsZero():
		return s, "the first evaluation has not ended"
	case time.Since(s.succeeded) > e.StaleAfter:
		return s, "the last evaluation is " + words.Age(time.Since(s.succeeded)) + " old"
	}
	return s, ""
}

func (e *Exporter) keepEvaluating(ctx context.Context) {
	views := snapshot.Distinct(slices.Concat(e.Engine.Views(), progress.Views))
	for logged := ""; ; {
		next, _ := e.current()
		next.failure = e.evaluate(ctx, views, &next)
		if ctx.Err() != nil {
			return
		}
		line := "the verdict is " + string(next.verdict)
		if next.failure != nil {
			next.failures++
			line = "the verdict is unknown: " + words.Printable(next.failure.Error())
		}
		e.mu.Lock()
		e.state = next
		e.mu.Unlock()
		if line != logged {
			logged = line
			fmt.Fprintln(e.Log, "preflight:", line)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(e.Interval):
		}
	}
}

// evaluate leaves the state as it was if it fails.
func (e *Exporter) evaluate(ctx context.Context, views []*snapshot.View, into *state) error {
	began := time.Now()
	s, err := e.Source(ctx, views)
	if err != nil {
		return err
	}
	read := time.Now()
	judged, err := e.Engine.Judge(ctx, s)
	if err != nil {
		return err
	}
	render.NameContext(e.Context, judged.Findings)
	into.report = judged
	into.verdict, into.checks, into.counts = judged.Verdict, judged.Checks, countFindings(judged)
	into.objects, into.succeeded, into.took = objectMetrics(s, judged), read, time.Since(began)
	return nil
}
