package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/watch"
)

// followFlags are those of the commands that keep reading a live cluster.
type followFlags struct {
	cluster  clusterFlags
	options  engine.Options
	interval time.Duration
}

func (f *followFlags) bind(flags *pflag.FlagSet, interval time.Duration) {
	flags.SortFlags = false
	flags.DurationVar(&f.interval, "interval", interval, "pause between two looks at the cluster")
	f.cluster.bind(flags)
	bindUpgrade(flags, &f.options)
	bindSelection(flags, &f.options)
}

// follow returns a source whose informers run until ctx ends.
func (a *app) follow(ctx context.Context, f *followFlags) (*engine.Engine, snapshot.Source, error) {
	if f.interval <= 0 {
		return nil, nil, fmt.Errorf("--interval: %v is not positive", f.interval)
	}
	e, err := a.engine(ctx, f.options)
	if err != nil {
		return nil, nil, err
	}
	cluster, err := f.cluster.cluster()
	return e, cluster.Follow(ctx), err
}

type watchFlags struct {
	followFlags
	stallTimeout, wait time.Duration
	before             string
}

func (a *app) watchCommand() *cobra.Command {
	var f watchFlags
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Follow a running upgrade, and say what it is waiting for",
		Long: "Follow a running upgrade: the nodes that are done, in progress and to come, the time remaining, and what holds a drain\n" +
			"that has stopped. It ends by comparing the cluster with what it saw first, as verify does.\n\n" +
			"Exit status: 0 every node is at the target, 1 stalled or worse than before, 2 could not start.",
		Example: "  preflight watch --to 1.35 --stall-timeout 45m",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.watch(cmd.Context(), &f) },
	}
	flags := cmd.Flags()
	flags.DurationVar(&f.stallTimeout, "stall-timeout", 30*time.Minute,
		"give up after this long without progress; 0 for never")
	flags.DurationVar(&f.wait, "wait", 2*time.Minute, "after the last node, give regressions this long to go away")
	flags.StringVar(&f.before, "before", "", "`path` of a snapshot to compare with at the end (default: the first look)")
	f.bind(flags, 2*time.Second)
	flags.Lookup("to").Usage = "target `version`, in the platform's own numbers (default: " +
		"the newest that the cluster shows)"
	return cmd
}

func (a *app) watch(ctx context.Context, f *watchFlags) error {
	switch {
	case f.stallTimeout < 0:
		return fmt.Errorf("--stall-timeout: %v is negative", f.stallTimeout)
	case f.wait < 0:
		return fmt.Errorf("--wait: %v is negative", f.wait)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	e, source, err := a.follow(ctx, &f.followFlags)
	if err != nil {
		return err
	}
	w := watch.Watch{
		Engine: e, Source: source, Interval: f.interval, StallTimeout: f.stallTimeout, Settle: f.wait,
		Out: a.Out, Style: styleFor(a.Out), Context: *f.cluster.kube.Context,
	}
	if f.before != "" {
		if w.Before, err = a.readBefore(ctx, e.Verifying(), f.before); err != nil {
			return err
		}
	}
	if isTerminal(a.Out) {
		w.Rows = func() int {
			_, rows, _ := term.GetSize(int(a.Out.(*os.File).Fd())) // An unknown height of 0 gives plain lines.
			return rows
		}
	}
	completed, err := w.Run(ctx)
	if !completed {
		a.status = statusBlocked
	}
	return err
}
