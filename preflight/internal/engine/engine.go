// Package engine joins a source, the selected checks and the user's options into a report.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/config"
	"github.com/shakedown-k8s/shakedown/preflight/internal/input/dump"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/verify"
	"github.com/shakedown-k8s/shakedown/preflight/internal/whatif"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// DefaultMaxBootImageAge is the age from which a boot image is worth a warning.
const DefaultMaxBootImageAge = 365 * 24 * time.Hour

// Options are the flags of `preflight check` that decide the report.
type Options struct {
	upgrade.Request
	Checks, Skip    []string
	TargetCRDs      []string
	MaxBootImageAge time.Duration
	ReadSecrets     bool
	// Verify makes Checks and Skip choose among the comparisons of `preflight verify`, which then alone are read for.
	Verify bool
	// Config is the path of the configuration file, if any.
	Config string
	// With names manifests to apply first. Namespace, where set, is for those that name none.
	With      []string
	Namespace string
	// AllowUnknownFields passes over what this build doesn't know in those manifests, which is otherwise an error.
	AllowUnknownFields bool
	// Stdin is read where TargetCRDs or With has "-".
	Stdin io.Reader
}

// Engine is a validated set of options. It can judge any number of snapshots, also at once.
type Engine struct {
	request  upgrade.Request
	checks   []*check.Check
	settings check.Settings
	config   *config.Config
	// manifests is nil without --with.
	manifests *whatif.Manifests
}

// New checks the options and loads the files that they name, so that mistakes show before a cluster is read.
func New(ctx context.Context, o Options) (*Engine, error) {
	o.To = upgrade.CleanTarget(o.To)
	if err := platforms.Validate(o.Request); err != nil {
		return nil, err
	}
	if err := stalls.Validate(checks.All()); err != nil {
		return nil, err
	}
	configured, err := config.Load(o.Config, slices.Concat(checks.All(), verify.Checks()))
	if err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	available := slices.Concat(checks.All(), configured.Checks)
	if o.Verify {
		available = verify.Checks()
	}
	selected, err := selectChecks(available, splitIDs(o.Checks), splitIDs(o.Skip))
	if err != nil {
		return nil, err
	}
	crds, err := loadCRDs(ctx, o.TargetCRDs, o.Stdin)
	if err != nil {
		return nil, fmt.Errorf("--target-crds: %w", err)
	}
	settings := check.Settings{
		MaxBootImageAge: cmp.Or(o.MaxBootImageAge, time.Duration(configured.Thresholds.MaxBootImageAge),
			DefaultMaxBootImageAge),
		CertificateWarning: time.Duration(configured.Thresholds.CertificateWarning),
		TargetCRDs:         crds, ReadSecrets: o.ReadSecrets,
		Releases: configured.Releases,
	}
	e := &Engine{request: o.Request, checks: selected, settings: settings, config: configured}
	if err := e.loadManifests(ctx, o); err != nil {
		return nil, fmt.Errorf("--with: %w", err)
	}
	return e, nil
}

// Views returns what the selected checks read.
func (e *Engine) Views() []*snapshot.View {
	views := platforms.Views()
	for _, c := range e.checks {
		views = append(views, c.Views(e.settings)...)
	}
	if e.manifests != nil {
		views = append(views, whatif.Views()...)
	}
	return snapshot.Distinct(views)
}

// Hop returns the upgrade that the options describe for this snapshot.
func (e *Engine) Hop(s *snapshot.Snapshot) (*upgrade.Hop, error) {
	return platforms.NewHop(s, e.request)
}

// Judge runs the selected checks.
func (e *Engine) Judge(ctx context.Context, s *snapshot.Snapshot) (*report.Report, error) {
	hop, err := e.Hop(s)
	if err != nil {
		return nil, err
	}
	r, err := e.Check(ctx, s, hop)
	if err != nil {
		return nil, err
	}
	e.Configure(r, hop)
	return r, nil
}

// Run reads a source and judges it.
func (e *Engine) Run(ctx context.Context, source snapshot.Source) (*report.Report, error) {
	s, err := source(ctx, e.Views())
	if err != nil {
		return nil, err
	}
	return e.Assess(ctx, s)
}

// splitIDs takes ids as people type them, with spaces around the commas or in their place.
func splitIDs(typed []string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(typed, " "), ",", " "))
}

func selectChecks(all []*check.Check, only, skip []string) ([]*check.Check, error) {
	var ids []string
	for _, c := range all {
		ids = append(ids, c.ID)
	}
	for _, id := range slices.Concat(only, skip) {
		if !slices.Contains(ids, id) {
			return nil, fmt.Errorf("unknown check %q; the checks are %s", id, strings.Join(ids, ", "))
		}
	}
	selected := slices.DeleteFunc(slices.Clone(all), func(c *check.Check) bool {
		return len(only) > 0 && !slices.Contains(only, c.ID) || slices.Contains(skip, c.ID)
	})
	if len(selected) == 0 {
		return nil, errors.New("--checks and --skip leave no check to run")
	}
	return selected, nil
}

func loadCRDs(ctx context.Context, paths []string, stdin io.Reader) ([][]byte, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	objects, err := dump.Input{Paths: paths, Stdin: stdin}.Objects(ctx)
	if err != nil {
		return nil, err
	}
	var crds [][]byte
	for _, object := range objects {
		if object.Kind == "CustomResourceDefinition" {
			crds = append(crds, object.Data)
		}
	}
	if len(crds) == 0 {
		return nil, fmt.Errorf("%s holds no CustomResourceDefinition", strings.Join(paths, ", "))
	}
	return crds, nil
}
