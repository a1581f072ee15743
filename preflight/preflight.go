// Package preflight judges whether a Kubernetes cluster's rolling upgrade will get through. It reads a live cluster
// or a dump, rehearses the roll, and reports what will stall, why, and the fix. It never writes to a cluster.
package preflight

import (
	"context"
	"errors"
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
type Source struct {
	open func(Options) (snapshot.Source, error)
}

// Cluster reads a live cluster.
func Cluster(config *rest.Config) Source {
	return Source{func(o Options) (snapshot.Source, error) {
		if len(o.AssumeEmpty) > 0 {
			return nil, errors.New("the option AssumeEmpty describes a dump, not a live cluster")
		}
		return live.Cluster{Config: config, Timeout: o.Timeout, KubeletStats: o.KubeletStats}.Read, nil
	}}
}

// Files reads and merges dumps: files, folders, archives or snapshots. "-" is standard input.
func Files(paths ...string) Source { return dumps(paths, os.Stdin) }

// Stream reads one dump.
func Stream(r io.Reader) Source { return dumps([]string{"-"}, r) }

func dumps(paths []string, stdin io.Reader) Source {
	return Source{func(o Options) (snapshot.Source, error) {
		if o.KubeletStats {
			return nil, errors.New("the option KubeletStats needs a live cluster")
		}
		return dump.Input{Paths: paths, Stdin: stdin, AssumeEmpty: o.AssumeEmpty}.Read, nil
	}}
}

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

	Upgrader         string
	ControlPlaneOnly bool
	// With names manifests to apply first. Namespace is for those that name none.
	With      []string
	Namespace string
	// AllowUnknownFields passes over what this build doesn't know in those manifests.
	AllowUnknownFields bool
	// DrainTimeout, DrainForce and DrainDeleteEmptyDirData are nil for the upgrader's own.
	DrainTimeout                        *time.Duration
	DrainForce, DrainDeleteEmptyDirData *bool
	HelmReleases                        bool

	// AssumeEmpty is for a dump. Timeout and KubeletStats are for a live cluster.
	AssumeEmpty  []string
	Timeout      time.Duration
	KubeletStats bool
}

func (o Options) engine(ctx context.Context) (*engine.Engine, error) {
	return engine.New(ctx, engine.Options{
		Request: upgrade.Request{
			To: o.To, Platform: o.Platform, Strategy: o.Strategy, Upgrader: o.Upgrader,
			MaxUnavailable: o.MaxUnavailable, Nodes: o.Nodes, Managers: o.Managers, Now: o.Now,
			ControlPlaneOnly: o.ControlPlaneOnly,
			DrainTimeout:     o.DrainTimeout, DrainForce: o.DrainForce, DrainDeleteEmptyDir: o.DrainDeleteEmptyDirData,
		},
		Checks: o.Checks, Skip: o.Skip, TargetCRDs: o.TargetCRDs, Config: o.Config,
		MaxBootImageAge: o.MaxBootImageAge, ReadSecrets: o.HelmReleases,
		With: o.With, Namespace: o.Namespace, AllowUnknownFields: o.AllowUnknownFields, Stdin: os.Stdin,
	})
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
	e, err := o.engine(ctx)
	if err != nil {
		return nil, err
	}
	read, err := source.open(o)
	if err != nil {
		return nil, err
	}
	data, err := read(ctx, e.Views())
	if err != nil {
		return nil, err
	}
	return &Snapshot{e, data}, nil
}

// Judge runs the checks, with the options that the snapshot was read for.
func (s *Snapshot) Judge(ctx context.Context) (*Report, error) { return s.engine.Assess(ctx, s.data) }

// JudgeFor runs the checks with other options, such as another target, and reads nothing again. Evidence that only
// these options call for is reported as missing.
func (s *Snapshot) JudgeFor(ctx context.Context, o Options) (*Report, error) {
	e, err := o.engine(ctx)
	if err != nil {
		return nil, err
	}
	return e.Assess(ctx, s.data)
}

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
