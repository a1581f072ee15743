// Package interrupt turns signals into a cancelled context, for a program that must clean up before it ends.
package interrupt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"
)

// Context ends with the first signal. The second only warns, and the third ends the process with the status.
func Context(out io.Writer, status int) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 3)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		count := 0
		for received := range signals {
			count++
			switch count {
			case 1:
				cancel(causeOf(received))
			case 2:
				fmt.Fprintln(out, "\nStill cleaning up. Interrupt once more to abandon that: "+
					"any fault would then stay in the cluster until you run `chaos heal`.")
			default:
				fmt.Fprintln(out, "\nAbandoned. Faults may be left in the cluster: run `chaos heal`.")
				os.Exit(status)
			}
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		cancel(nil)
	}
}

// ErrCtrlC is the context's cause where the signal came from a terminal, which sends it to our children too.
var ErrCtrlC = errors.New("interrupted from the terminal")

func causeOf(received os.Signal) error {
	if received == os.Interrupt && term.IsTerminal(int(os.Stdin.Fd())) {
		return ErrCtrlC
	}
	return context.Canceled
}
