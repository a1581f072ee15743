package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/suites"
)

func newHeal() *cobra.Command {
	var dir string
	var options chaos.HealOptions
	cmd := &cobra.Command{
		Use:   "heal",
		Short: "Undo whatever the journal holds, after a crash too",
		Long: `Undo the faults of runs that died, newest first. It is safe to repeat.
With --context it also undoes what that cluster's own record holds, for a run whose journal is lost.
What can't be undone stays where it was, and the exit status is 2.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Progress = cmd.OutOrStdout()
			err := suites.Heal(cmd.Context(), dir, options)
			if errors.Is(err, chaos.ErrUnhealed) {
				return fmt.Errorf("%w\nrun it again once the cluster answers; if it is gone, "+
					"or you have mended it by hand, add --forget", err)
			}
			return err
		},
	}
	addJournalFlag(cmd.Flags(), &dir)
	cmd.Flags().StringVar(&options.Context, "context", "",
		"heal only the cluster of this `context`, from its own record too")
	cmd.Flags().StringVar(&options.Kubeconfig, "kubeconfig", "",
		"kubeconfig `file` (default: the one that the run used, or for the cluster's record the usual ones)")
	cmd.Flags().BoolVar(&options.Forget, "forget", false, "drop what can't be undone from the journal and the record")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", 4*time.Minute, "how long to keep trying")
	return cmd
}

func newDelete() *cobra.Command {
	return &cobra.Command{
		Use:   "delete [CLUSTER...]",
		Short: "Delete the kind cluster that --keep kept, or one that a crash left",
		RunE: func(cmd *cobra.Command, names []string) error {
			return suites.Delete(cmd.Context(), names, cmd.OutOrStdout())
		},
	}
}
