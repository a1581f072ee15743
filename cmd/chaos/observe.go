package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/suites"
)

// clusterFlags name a cluster that is only read, and so needs no --confirm.
type clusterFlags struct{ kubeconfig, context string }

func (c *clusterFlags) bind(flags *pflag.FlagSet, usage string) {
	flags.StringVar(&c.context, "context", "", usage)
	flags.StringVar(&c.kubeconfig, "kubeconfig", "",
		"kubeconfig `file` for --context (default: KUBECONFIG, or ~/.kube/config)")
}

// target is nil without --context.
func (c *clusterFlags) target() (*chaos.Target, error) {
	switch {
	case c.context != "":
		return &chaos.Target{Kubeconfig: c.kubeconfig, Context: c.context}, nil
	case c.kubeconfig != "":
		return nil, errors.New("--kubeconfig needs --context: the current context is never assumed")
	}
	return nil, nil
}

func newObserve() *cobra.Command {
	var options suites.ObserveOptions
	var cluster clusterFlags
	cmd := &cobra.Command{
		Use:   "observe -f FILE -- COMMAND [ARGUMENT...]",
		Short: "Measure a command, such as your real upgrade, with a file's watches",
		Long: `Start the watches of a scenario file, run the command once they are all good, and judge what they saw.
It changes nothing itself, and never stops the command. A command that fails is a failure.

Exit status: 0 passed, 1 failed, 2 could not run, 3 inconclusive.`,
		Example: "  chaos observe -f shop.yaml --context prod -- ./upgrade.sh 1.35",
		RunE: func(cmd *cobra.Command, argv []string) (err error) {
			if options.File == "" || options.Artifacts == "" || len(argv) == 0 || cmd.ArgsLenAtDash() != 0 {
				return errors.New("observe needs a file and a command: chaos observe -f FILE -- COMMAND [ARGUMENT...]")
			}
			if options.Cluster, err = cluster.target(); err != nil {
				return err
			}
			options.Command = exec.Command(argv[0], argv[1:]...)
			options.Command.Stdin = os.Stdin
			options.Command.Stdout = cmd.OutOrStdout()
			options.Command.Stderr = cmd.ErrOrStderr()
			options.Progress = cmd.ErrOrStderr()
			timeline, err := suites.Observe(cmd.Context(), options)
			if err != nil {
				return err
			}
			fmt.Fprintf(options.Progress, "\nThe reports are in %s\n", options.Artifacts)
			return conclude(cmd, timeline)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&options.File, "file", "f", "", "scenario `file` whose watches are used")
	cluster.bind(flags, "kubeconfig `context` for the watches that read a cluster")
	flags.StringVar(&options.Prometheus, "prometheus", "", "`address` of Prometheus, in place of the file's")
	flags.StringVar(&options.Artifacts, "artifacts", "artifacts", "`folder` for junit.xml, timeline.json and report.html")
	return cmd
}

func newInit() *cobra.Command {
	var cluster clusterFlags
	var namespace string
	cmd := &cobra.Command{
		Use:     "init -n NAMESPACE --context CONTEXT",
		Short:   "Print a first scenario file for what runs in a namespace",
		Example: "  chaos init -n shop --context staging > shop.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			target, err := cluster.target()
			if err != nil {
				return err
			}
			if target == nil || namespace == "" {
				return errors.New("init needs -n and --context: the current context is never assumed")
			}
			return suites.WriteStarter(cmd.Context(), cmd.OutOrStdout(), *target, namespace)
		},
	}
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", "`namespace` of your application")
	cluster.bind(cmd.Flags(), "kubeconfig `context` of its cluster")
	return cmd
}
