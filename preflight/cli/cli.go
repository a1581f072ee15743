// Package cli is the preflight command line, for programs that embed it.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shakedown-k8s/shakedown/internal/buildinfo"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// Config is what the command line gets from the program around it. Only Out and Err are required.
type Config struct {
	In       io.Reader
	Out, Err io.Writer
	// Incidents are the clusters that `demo` judges.
	Incidents []Incident
	// Generators are further subcommands of `gen`.
	Generators []*cobra.Command
	// Exec replaces this process with the gated command, and returns only if it can't. Without it the command runs
	// as a child.
	Exec func(path string, argv []string) error
}

// The exit statuses.
const (
	statusGo          = 0
	statusBlocked     = 1
	statusError       = 2
	statusUnknown     = 3
	statusInterrupted = 130
)

// app is one invocation.
type app struct {
	Config
	// status is the exit status of a command that returns no error.
	status int
	// refuseStatus, where set, replaces the status for as long as the gated command has not started.
	refuseStatus *int
}

// Main runs one command and returns its exit status. Ending ctx interrupts it.
func Main(ctx context.Context, args []string, config Config) int {
	if config.In == nil {
		config.In = strings.NewReader("")
	}
	a := &app{Config: config}
	a.findRefuseStatus(args)
	root := a.root()
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	err := root.ExecuteContext(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		fmt.Fprintln(a.Err, "preflight: interrupted")
		a.status = statusInterrupted
	case err != nil:
		fmt.Fprintln(a.Err, "preflight:", words.Printable(strings.Join(strings.Fields(err.Error()), " ")))
		a.status = statusError
	}
	if a.refuseStatus != nil {
		return *a.refuseStatus
	}
	return a.status
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "preflight",
		Short: "Find out before a Kubernetes upgrade whether it will hang",
		Long: "preflight reads a cluster or a dump, rehearses the whole roll, and names what will stall, why, and the fix.\n" +
			"It only ever reads. Try `preflight demo` first; it needs no cluster.",
		Version:       buildinfo.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          needsSubcommand,
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		a.checkCommand(),
		a.planCommand(),
		a.verifyCommand(),
		a.snapshotCommand(),
		a.watchCommand(),
		a.serveCommand(),
		a.explainCommand(),
		a.demoCommand(),
		a.diffCommand(),
		a.sonobuoyCommand(),
		a.genCommand(),
		a.versionCommand(),
	)
	return root
}

// needsSubcommand fails, since a pipeline that lost its subcommand must not pass.
func needsSubcommand(cmd *cobra.Command, args []string) error {
	var names []string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	if len(args) > 0 {
		return fmt.Errorf("unknown command %q; use one of %s", args[0], strings.Join(names, ", "))
	}
	return errors.New("name a command: " + strings.Join(names, ", ") + "; see `" + cmd.CommandPath() + " --help`")
}

func (a *app) genCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "gen", Short: "Print manifests and rules to deploy", RunE: needsSubcommand}
	cmd.AddCommand(a.rbacCommand(), a.kubectlCommand())
	cmd.AddCommand(a.Generators...)
	return cmd
}

// promptly returns when ctx ends, even if the work is stuck in a read or deep in a rehearsal.
// The work must write nothing.
func promptly[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
