// Command chaos breaks Kubernetes clusters on purpose, and judges whether they recover.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/report"
	"github.com/shakedown-k8s/shakedown/internal/buildinfo"
	"github.com/shakedown-k8s/shakedown/internal/interrupt"
	"github.com/shakedown-k8s/shakedown/kind"
)

func main() {
	kind.RunIfWorkload()
	klog.SetLogger(logr.Discard()) // Chaos Mesh's validation logs each experiment that a file is read with.
	// A closed pipe, as after `| head`, must not kill a run that has faults to heal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := interrupt.Context(os.Stderr, int(inconclusive))
	err := newRoot().ExecuteContext(ctx)
	stop()
	var status exitStatus
	if err != nil && !errors.As(err, &status) {
		status = couldNotRun
		for line := range strings.SplitSeq(err.Error(), "\n") {
			fmt.Fprintln(os.Stderr, "chaos:", report.Line(line))
		}
	}
	os.Exit(int(status))
}

// An exitStatus is an outcome that has been reported already.
type exitStatus int

const (
	failed       exitStatus = 1
	couldNotRun  exitStatus = 2
	inconclusive exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// conclude prints the verdicts, and turns them into the exit status.
func conclude(cmd *cobra.Command, timeline chaos.Timeline) error {
	if err := report.Text(cmd.OutOrStdout(), timeline); err != nil {
		return err
	}
	switch timeline.Verdict() {
	case chaos.Passed:
		return nil
	case chaos.Failed:
		return failed
	case chaos.Inconclusive:
		return inconclusive
	}
	return couldNotRun
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "chaos",
		Short:         "Break a Kubernetes cluster, see preflight notice, and prove the recovery",
		Version:       buildinfo.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(newList(), newRun(), newObserve(), newInit(), newHeal(), newDelete(), newJudge(), newSonobuoy(), newGen())
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintln(cmd.OutOrStdout(), "chaos version", buildinfo.Version())
		},
	})
	return root
}
