// Package child runs other programs: to their end for their output, or in the background as servers.
package child

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
)

// A Program is the name or the path of a command.
type Program string

const (
	keptLines     = 15
	keptArguments = 200
)

// Command prepares the program without starting it.
func (p Program) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, string(p), args...)
	// A container engine's monitor process outlives the command and may hold its pipes open.
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

// Run returns the program's standard output. Its error has the command line and the end of standard error.
func (p Program) Run(ctx context.Context, args ...string) (string, error) {
	return p.Feed(ctx, nil, args...)
}

// Feed is Run with standard input.
func (p Program) Feed(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	cmd := p.Command(ctx, args...)
	cmd.Stdin = stdin
	return Output(ctx, cmd)
}

// Stream is Feed for output too large to hold.
func (p Program) Stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	cmd := p.Command(ctx, args...)
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	return run(ctx, cmd)
}

// Installed tells whether the program is on PATH.
func (p Program) Installed() bool {
	_, err := exec.LookPath(string(p))
	return err == nil
}

// Output is Run for a command that needs a folder or an environment of its own.
func Output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	err := run(ctx, cmd)
	return stdout.String(), err
}

func run(ctx context.Context, cmd *exec.Cmd) error {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	err := cmd.Run()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	line := shellescape.QuoteCommand(cmd.Args)
	if len(line) > keptArguments {
		line = line[:keptArguments] + "..."
	}
	return fmt.Errorf("%s: %w: %s", line, err, Tail(stderr.String()))
}

// Tail returns the last lines of a program's output, where its complaint usually is.
func Tail(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return strings.Join(lines[max(0, len(lines)-keptLines):], "\n")
}
