package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/input/dump"
	"github.com/shakedown-k8s/shakedown/preflight/internal/render"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

type verifyFlags struct {
	checkFlags
	before string
	wait   time.Duration
}

func (a *app) verifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "verify --before SNAPSHOT",
		Short: "After an upgrade, report what is worse than in an earlier snapshot",
		Long: "Compare a live cluster, or a dump with --from, with a snapshot from before the upgrade. A regression is a blocker.\n" +
			"What was broken before, or was scaled or deleted on purpose, is none.\n\n" +
			"Exit status: 0 no regression, 1 a regression, 2 could not compare, 3 unknown (evidence is missing).",
		Example: "  preflight snapshot -o before.json.gz\n" +
			"  preflight verify --before before.json.gz --to 1.35 --wait 5m",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.verify(cmd.Context(), &f) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.before, "before", "", "`path` of the snapshot or dump from before the upgrade")
	flags.DurationVar(&f.wait, "wait", 0, "keep looking at a live cluster for this long, until there is no regression")
	f.source.bind(flags)
	// It takes the flags of check, so that one set of arguments serves both. Those that change nothing here are hidden.
	shared := pflag.NewFlagSet("check", pflag.ContinueOnError)
	bindUpgrade(shared, &f.options)
	bindSelection(shared, &f.options)
	matter := []string{"to", "platform", "nodes", "control-plane-only", "now", "checks", "skip", "config"}
	shared.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains(matter, flag.Name)
	})
	shared.Lookup("to").Usage = "also require this `version` of the control plane and of each node"
	flags.AddFlagSet(shared)
	f.output.bind(flags)
	return cmd
}

func (f *verifyFlags) validate() error {
	switch {
	case f.before == "":
		return errors.New("name the snapshot from before the upgrade with --before; `preflight snapshot -o FILE` saves one")
	case f.wait < 0:
		return fmt.Errorf("--wait: %v is negative", f.wait)
	case f.wait > 0 && len(f.source.from) > 0:
		return errors.New("--wait lets a live cluster settle, so it can't go with --from")
	case f.before == "-" && slices.Contains(f.source.from, "-"):
		return errors.New("--before and --from can't both read standard input")
	}
	return f.output.prepare(append(inputs(&f.source, f.options), f.before))
}

func (a *app) verify(ctx context.Context, f *verifyFlags) error {
	if err := f.validate(); err != nil {
		return err
	}
	f.options.Verify = true
	e, source, err := a.open(ctx, &f.source, f.options)
	if err != nil {
		return err
	}
	before, err := a.readBefore(ctx, e, f.before)
	if err != nil {
		return err
	}
	compare := func() (*report.Report, error) {
		now, err := source(ctx, e.Views())
		if err != nil {
			return nil, err
		}
		return e.Verify(ctx, before, now)
	}
	r, err := promptly(ctx, compare)
	if err != nil {
		return err
	}
	if f.wait > 0 && f.output.status(r) != statusGo {
		fmt.Fprintf(a.Err, "preflight: %s; waiting up to %v for it to settle\n", render.Headline(r), f.wait)
	}
	for deadline := time.Now().Add(f.wait); time.Now().Before(deadline) &&
		(err != nil || f.output.status(r) != statusGo); {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(settlePause(before), time.Until(deadline))):
		}
		r, err = promptly(ctx, compare)
	}
	if err != nil {
		return err
	}
	if !r.Cluster.CapturedAt.IsZero() && r.Cluster.CapturedAt.Before(before.CapturedAt) {
		r.Coverage.Notes = append(r.Coverage.Notes, "--before is the newer of the two, so they may have been swapped")
	}
	render.NameContext(*f.source.kube.Context, r.Findings)
	a.status = f.output.status(r)
	return f.output.write(a.Out, r)
}

// settlePause grows with the cluster, since each look lists its pods.
func settlePause(s *snapshot.Snapshot) time.Duration {
	return 2*time.Second + time.Duration(s.Inventory()["Pod"])*time.Millisecond/4
}

func (a *app) readBefore(ctx context.Context, e *engine.Engine, path string) (*snapshot.Snapshot, error) {
	input := dump.Input{Paths: []string{path}, Stdin: a.In}
	before, err := promptly(ctx, func() (*snapshot.Snapshot, error) { return input.Read(ctx, e.Views()) })
	if err != nil {
		return nil, fmt.Errorf("--before: %w", err)
	}
	return before, nil
}
