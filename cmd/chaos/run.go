package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/internal/kubeversion"
	"github.com/shakedown-k8s/shakedown/kind"
	"github.com/shakedown-k8s/shakedown/suites"
)

const maxSeeds = 1000

type runFlags struct {
	suites.Options
	selection
	shard, kubeconfig, context, confirm string
	dryRun, sweep                       bool
}

func newRun() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [SCENARIO...]",
		Short: "Run scenarios on a new kind cluster, or on an existing one",
		Long: `Make a kind cluster, run the scenarios (by default all the built-in ones), and delete it.

With --context and --confirm, use that cluster, and only the faults that are safe there.
Exit status: 0 passed, 1 failed, 2 could not run, 3 inconclusive.`,
		Example: `  chaos run stuck-drain
  chaos run cordon-race --seed 7 --seeds 10
  chaos run --twin production.snapshot
  chaos run -f shop.yaml --context staging --dry-run
  chaos run -f scenarios/ -l nightly --context staging --confirm staging`,
		ValidArgsFunction: completeScenarios,
		RunE: func(cmd *cobra.Command, names []string) error {
			if err := f.complete(cmd.Flags(), names); err != nil {
				return err
			}
			if f.dryRun {
				return suites.DryRun(cmd.Context(), cmd.OutOrStdout(), f.Options)
			}
			if len(f.Scenarios) == 0 {
				return fmt.Errorf("shard %s has no scenario: there are fewer scenarios than shards", f.shard)
			}
			f.Progress = cmd.ErrOrStderr()
			timeline, err := suites.Run(cmd.Context(), f.Options)
			if len(timeline.Records) == 0 {
				return err
			}
			fmt.Fprintf(f.Progress, "\nThe reports are in %s\n", f.Artifacts)
			if status := conclude(cmd, timeline); err == nil {
				return status
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.bind(flags)
	flags.Int64Var(&f.Seed, "seed", 0, "`number` that decides the faults' choices (default: a fresh one, printed)")
	flags.IntVar(&f.Seeds, "seeds", 1, "run each scenario `N` times, with the seed counting up")
	flags.StringVar(&f.shard, "shard", "", "run part I of N, as `I/N`, counted from 1")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the plan, with each pod that a file would evict, and touch nothing")
	flags.StringVar(&f.Artifacts, "artifacts", "artifacts",
		"`folder` for junit.xml, timeline.json, report.html and the logs of failures")
	flags.StringVar(&f.Kubernetes, "kubernetes", "", "`version` of the kind cluster (default "+kind.DefaultVersion+")")
	flags.BoolVar(&f.sweep, "sweep", false, "try every point of an upgrade that a file's 'at: any' stands for")
	flags.StringVar(&f.Twin, "twin", "",
		"run on a control plane loaded with this preflight `snapshot`; with no scenario, a plain roll")
	flags.BoolVar(&f.Keep, "keep", false, "keep the kind cluster, and use one that was kept")
	flags.StringVar(&f.context, "context", "", "run on the existing cluster of this kubeconfig `context`")
	flags.StringVar(&f.confirm, "confirm", "", "the `context` once more, to agree that it may be disturbed")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "",
		"kubeconfig `file` for --context (default: KUBECONFIG, or ~/.kube/config)")
	flags.StringSliceVar(&f.Spare, "spare", nil, "`nodes` of the existing cluster that no fault may touch")
	flags.StringVar(&f.Image, "image", "",
		"`image` for the pods on an existing cluster, which must run with no arguments (default: Kubernetes' pause)")
	flags.IntVar(&f.MaxUnavailable, "max-unavailable", 0,
		"`number` of its workers that may be out of service during a built-in scenario, "+
			"whoever took them out (default: those that it takes)")
	addConfigFlag(flags, &f.PreflightConfig)
	addAlertingFlags(flags, &f.Alerting)
	addJournalFlag(flags, &f.JournalDir)
	flags.BoolVar(&f.WithoutFault, "without-fault", false,
		"leave out the faults, to see each scenario come out inconclusive")
	flags.BoolVar(&f.WithoutRecovery, "without-recovery", false, "leave out the recovery steps, to see each scenario fail")
	return cmd
}

func addAlertingFlags(flags *pflag.FlagSet, o *suites.OwnAlerting) {
	flags.StringVar(&o.Prometheus, "prometheus", "",
		"`address` of the existing cluster's Prometheus, for the alert scenarios")
	flags.StringVar(&o.Alertmanager, "alertmanager", "", "`address` of its Alertmanager")
	flags.StringVar(&o.Receiver, "receiver", "", "`HOST:PORT` to listen on for that Alertmanager's webhook")
	flags.StringToStringVar(&o.Names, "alert-name", nil, "your name for a shipped alert, as `SHIPPED=YOURS` (repeatable)")
	flags.StringToStringVar(&o.Labels, "alert-label", nil,
		"your alert's name for the label node or budget, as `SHIPPED=YOURS` (repeatable)")
	flags.StringSliceVar(&o.Allow, "allow-alert", nil, "other `alerts` that may notify meanwhile")
	flags.DurationVar(&o.Deadline, "alert-deadline", 0,
		"time that your alert has to arrive (default: the shipped alert's)")
}

func addConfigFlag(flags *pflag.FlagSet, file *string) {
	flags.StringVar(file, "config", "", "preflight's configuration `file`, whose waivers then hold here too")
}

func addJournalFlag(flags *pflag.FlagSet, dir *string) {
	flags.StringVar(dir, "journal", chaos.DefaultJournalDir(), "`folder` that holds the undo of each fault")
}

// complete checks everything that can be checked without a cluster.
func (f *runFlags) complete(flags *pflag.FlagSet, names []string) (err error) {
	if f.Scenarios, err = f.scenarios(names); err != nil {
		return err
	}
	if flags.Changed("twin") {
		if err := f.completeTwin(names); err != nil {
			return err
		}
	}
	if f.sweep {
		if f.Scenarios, err = suites.Sweep(f.Scenarios, f.Artifacts); err != nil {
			return err
		}
	}
	if flags.Changed("shard") {
		index, total, err := parseShard(f.shard)
		if err != nil {
			return err
		}
		f.Scenarios = suites.Shard(f.Scenarios, index, total)
	}
	if !flags.Changed("seed") {
		f.Seed = freshSeed()
	}
	if err := f.Alerting.Validate(); err != nil {
		return fmt.Errorf("--prometheus and its fellow flags: %w", err)
	}
	if err := kubeversion.Check(f.Kubernetes); err != nil && flags.Changed("kubernetes") {
		return fmt.Errorf("--kubernetes: %w", err)
	}
	switch {
	case f.Seeds < 1 || f.Seeds > maxSeeds:
		return fmt.Errorf("--seeds is %d: want 1 to %d", f.Seeds, maxSeeds)
	case flags.Changed("max-unavailable") && (f.MaxUnavailable < 1 || len(f.files) > 0):
		return errors.New("--max-unavailable is at least 1, and is for built-in scenarios: a file has scope.maxUnavailable")
	case f.Artifacts == "" || f.JournalDir == "":
		return errors.New("--artifacts and --journal each need a folder")
	case flags.Changed("context") || flags.Changed("confirm"):
		return f.completeExisting()
	case f.kubeconfig != "" || f.Image != "" || len(f.Spare) > 0 || f.Alerting.Prometheus != "" || f.MaxUnavailable > 0:
		return errors.New("--kubeconfig, --spare, --image, --max-unavailable and --prometheus are for an existing " +
			"cluster: name it with --context and --confirm")
	}
	return nil
}

func (f *runFlags) completeTwin(names []string) error {
	if f.context != "" || f.confirm != "" || f.Keep {
		return errors.New("--twin makes a cluster of its own, so it doesn't go with --context, --confirm or --keep")
	}
	if _, err := os.Stat(f.Twin); err != nil {
		return fmt.Errorf("--twin needs the path of a snapshot: %w", err)
	}
	if len(names) == 0 && len(f.files) == 0 && f.filter == "" {
		f.Scenarios = []suites.Scenario{suites.TwinRoll()}
	}
	return nil
}

func (f *runFlags) completeExisting() error {
	switch {
	case f.context == "":
		return errors.New("--confirm needs --context with a name: the current context is never assumed")
	case f.confirm == "" && !f.dryRun:
		return fmt.Errorf("this would disturb the cluster of context %q: to agree, repeat its name with --confirm", f.context)
	case f.confirm != "" && f.confirm != f.context:
		return fmt.Errorf("--confirm is %q but --context is %q: they must be the same", f.confirm, f.context)
	case f.Keep || f.Kubernetes != "":
		return errors.New("--keep and --kubernetes are for a kind cluster, so they don't go with --context")
	}
	f.Existing = &chaos.Target{Kubeconfig: f.kubeconfig, Context: f.context}
	return nil
}

// freshSeed is short enough to type.
func freshSeed() int64 { return 1 + rand.Int64N(999_999) }

func parseShard(shard string) (index, total int, err error) {
	before, after, _ := strings.Cut(shard, "/")
	index, indexErr := strconv.Atoi(before)
	total, totalErr := strconv.Atoi(after)
	if indexErr != nil || totalErr != nil || index < 1 || index > total {
		return 0, 0, fmt.Errorf("--shard is %q: want I/N with I from 1 to N, such as 2/3", shard)
	}
	return index, total, nil
}
