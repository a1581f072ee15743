// Package preflight judges whether a Kubernetes cluster's rolling upgrade will get through. It reads a live cluster
// or a dump, rehearses the roll, and reports what will stall, why, and the fix. It never writes to a cluster.
package preflight

import (
	"context"
	"io"
	"os"
	"time"

	"k8s.io/client-go/rest"

	"github.com/shakedown-k8s/shakedown/preflight/internal/checks"
	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/input/dump"
	"github.com/shakedown-k8s/shakedown/preflight/internal/input/live"
	"github.com/shakedown-k8s/shakedown/preflight/internal/render"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Report is the result of a run.
type Report = report.Report

// Source is where a cluster is read from.
type Source struct{ read snapshot.Source }

// Cluster reads a live cluster, for at most two minutes.
func Cluster(config *rest.Config) Source { return Source{live.Cluster{Config: config}.Read} }

// Files reads and merges dumps: files, folders, archives or snapshots. "-" is standard input.
func Files(paths ...string) Source { return Source{dump.Input{Paths: paths, Stdin: os.Stdin}.Read} }

// Stream reads one dump.
func Stream(r io.Reader) Source { return Source{dump.Input{Paths: []string{"-"}, Stdin: r}.Read} }

// Options describe the upgrade. Each field is the flag of `preflight check` with that name, and the zero value is
// the flag's default.
type Options struct {
	To, Platform, Strategy string
	MaxUnavailable, Nodes  string
	Managers               int
	Checks, Skip           []string
	TargetCRDs             []string
	Config                 string
	MaxBootImageAge        time.Duration
	Now                    time.Time
}

// Run reads the source and judges it.
func Run(ctx context.Context, source Source, options Options) (*Report, error) {
	s, err := Read(ctx, source, options)
	if err != nil {
		return nil, err
	}
	return s.Judge(ctx)
}

// Snapshot is what the selected checks read of a cluster, at one time.
type Snapshot struct {
	engine *engine.Engine
	data   *snapshot.Snapshot
}

// Read takes a snapshot for the checks that the options select.
func Read(ctx context.Context, source Source, o Options) (*Snapshot, error) {
	e, err := engine.New(ctx, engine.Options{
		Request: upgrade.Request{
			To: o.To, Platform: o.Platform, Strategy: o.Strategy, MaxUnavailable: o.MaxUnavailable, Nodes: o.Nodes,
			Managers: o.Managers, Now: o.Now,
		},
		Checks: o.Checks, Skip: o.Skip, TargetCRDs: o.TargetCRDs, Config: o.Config,
		MaxBootImageAge: o.MaxBootImageAge, Stdin: os.Stdin,
	})
	if err != nil {
		return nil, err
	}
	data, err := source.read(ctx, e.Views())
	if err != nil {
		return nil, err
	}
	return &Snapshot{e, data}, nil
}

// Judge runs the checks, with the options that the snapshot was read for.
func (s *Snapshot) Judge(ctx context.Context) (*Report, error) { return s.engine.Judge(ctx, s.data) }

// Save writes the snapshot in the form that Files and `preflight check --from` read.
func (s *Snapshot) Save(w io.Writer) error { return s.data.Save(w) }

// Write writes a report in one of the formats of `preflight check -o`.
func Write(w io.Writer, r *Report, format string) error {
	f, err := render.Lookup(format)
	if err != nil {
		return err
	}
	return f.Write(w, r, render.Style{})
}

// Check describes a built-in check.
type Check struct {
	// ID is stable. Summary says what holds when the check passes.
	ID, Summary string
}

// Checks lists the built-in checks.
func Checks() []Check {
	var all []Check
	for _, c := range checks.All() {
		all = append(all, Check{ID: c.ID, Summary: c.Summary})
	}
	return all
}
