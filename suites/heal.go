package suites

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/kind"
)

// Heal undoes what the journals in dir hold. options.Faults and options.Gone are filled in here.
func Heal(ctx context.Context, dir string, options chaos.HealOptions) (err error) {
	options.Faults = Faults()
	onKind := options.Context == "" && chaos.JournalledKind(dir)
	if onKind {
		// Entering may seal this process off from every other cluster, so those are healed first.
		if !kind.Sealed() {
			others := options
			others.Only = func(t chaos.Target) bool { return t.Kind == "" }
			if _, err := chaos.Heal(ctx, dir, others); err != nil {
				fmt.Fprintln(options.Progress, err) // What is left is tried again below, and fails the command there.
			}
		}
		if err := kind.Enter(ctx, kind.Setup{}); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, kind.Leave(ctx)) }()
		options.Gone = func(ctx context.Context, t chaos.Target) bool {
			if t.Kind == "" {
				return false
			}
			_, err := kind.Open(ctx, t.Kind)
			return errors.Is(err, kind.ErrNotFound)
		}
	}
	healed, err := chaos.Heal(ctx, dir, options)
	if healed == 0 && err == nil {
		if options.Context == "" {
			fmt.Fprintf(options.Progress,
				"Nothing to heal in %s. For a run on another machine, name its cluster with --context.\n", dir)
		} else {
			fmt.Fprintf(options.Progress, "Nothing to heal in %s, nor in the record of context %s\n", dir, options.Context)
		}
	}
	if onKind {
		if names, _ := kind.List(ctx); len(names) > 0 { // Only a hint depends on it.
			fmt.Fprintf(options.Progress, "`chaos delete %s` removes the kind cluster\n", strings.Join(names, " "))
		}
	}
	return err
}

// Delete removes kind clusters that a run kept or left, or by default the one that --keep keeps.
func Delete(ctx context.Context, names []string, progress io.Writer) (err error) {
	if err := kind.Enter(ctx, kind.Setup{}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, kind.Leave(ctx)) }()
	if len(names) == 0 {
		names = []string{kind.DefaultName}
	}
	present, err := kind.List(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := kind.Delete(ctx, name); err != nil {
			return err
		}
		if slices.Contains(present, name) {
			fmt.Fprintf(progress, "Deleted kind cluster %s\n", name)
		} else {
			fmt.Fprintf(progress, "No kind cluster is named %s; there are %q\n", name, present)
		}
	}
	return nil
}
