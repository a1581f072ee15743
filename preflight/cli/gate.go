package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// gate is the command after --.
type gate struct {
	path string
	argv []string
}

func (a *app) bindRefuseStatus(flags *pflag.FlagSet) {
	flags.Func("refuse-status", "exit with `N` whenever COMMAND was not started", func(text string) error {
		n, err := strconv.ParseUint(text, 10, 8)
		if err != nil {
			return errors.New("use a number from 0 to 255")
		}
		a.refuseStatus = new(int(n))
		return nil
	})
}

// findRefuseStatus reads that flag alone, since a mistake in an earlier one ends the parsing before it.
func (a *app) findRefuseStatus(args []string) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	if a.bindRefuseStatus(flags); flags.Parse(args) != nil || flags.ArgsLenAtDash() < 0 {
		a.refuseStatus = nil
	}
}

// newGate returns nil when there is no --.
// It finds the command at once, so that a typing error doesn't wait for a verdict.
func newGate(cmd *cobra.Command, args []string) (*gate, error) {
	switch dash := cmd.ArgsLenAtDash(); {
	case dash != 0 && len(args) > 0:
		return nil, fmt.Errorf("unexpected argument %q: a dump goes after --from, and a command to gate after --", args[0])
	case dash < 0:
		return nil, nil
	case len(args) == 0:
		return nil, errors.New("there is no command after --")
	}
	path, err := exec.LookPath(args[0])
	if err != nil {
		return nil, fmt.Errorf("the command after -- can't be run: %w", err)
	}
	return &gate{path: path, argv: args}, nil
}

// pass starts the command if the verdict allows it.
func (a *app) pass(ctx context.Context, g *gate) error {
	if a.status != statusGo {
		fmt.Fprintln(a.Err, "preflight: not starting", words.Printable(g.argv[0]))
		return nil
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if a.Exec != nil {
		return fmt.Errorf("start %s: %w", g.argv[0], a.Exec(g.path, g.argv))
	}
	// The child is not tied to ctx: killing an upgrade half way is for its own signal handling to decide.
	child := &exec.Cmd{Path: g.path, Args: g.argv, Stdin: a.In, Stdout: a.Out, Stderr: a.Err}
	if err := child.Start(); err != nil {
		return fmt.Errorf("start %s: %w", g.argv[0], err)
	}
	a.refuseStatus = nil
	if err := child.Wait(); child.ProcessState == nil {
		return err
	}
	a.status = child.ProcessState.ExitCode()
	if status, ok := child.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		a.status = 128 + int(status.Signal())
	}
	return nil
}
