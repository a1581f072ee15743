package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shakedown-k8s/shakedown/preflight/internal/plan"
	"github.com/shakedown-k8s/shakedown/preflight/internal/render"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

type planFlags struct {
	checkFlags
	plan plan.Options
}

func (a *app) planCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan --to VERSION",
		Short: "Plan the way to a target: the hops, what to mend, how many nodes at once, and how long",
		Long: "Plan the way to a target that may be several minors ahead. For each hop: what to mend first, which add-ons to move,\n" +
			"how many nodes of each group may go at once and in which order, and how long it takes.\n\n" +
			"The exit status is that of check, for the worst hop.",
		Example: "  preflight plan --to 1.35\n" +
			"  preflight plan --to 1.35 --node-time 6m --report markdown=ticket.md --report html=plan.html",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			f.plan.Flags = carriedFlags(cmd.Flags(), f.options)
			return a.plan(cmd.Context(), &f)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.source.bind(flags)
	bindUpgrade(flags, &f.options)
	bindWith(flags, &f.options)
	optionalDuration(flags, &f.plan.NodeTime, "node-time",
		"`duration` of a node's upgrade or replacement, without its drain (default: a guess)")
	optionalDuration(flags, &f.plan.ControlPlaneTime, "control-plane-time",
		"`duration` of a hop before its first node (default: a guess)")
	flags.BoolVar(&f.plan.FewestRolls, "fewest-rolls", false,
		"skip the hops that the platform lets you, and let workers sit out those that they may")
	bindSelection(flags, &f.options)
	f.output.bind(flags)
	return cmd
}

func optionalDuration(flags *pflag.FlagSet, target **time.Duration, name, usage string) {
	const longest = 7 * 24 * time.Hour
	flags.Func(name, usage, func(text string) error {
		d, err := words.ParseDuration(text)
		if err == nil && (d < 0 || d > longest) {
			return errors.New("it must be from 0 to 7d")
		}
		*target = &d
		return err
	})
}

func (a *app) plan(ctx context.Context, f *planFlags) error {
	if err := f.output.prepare(inputs(&f.source, f.options)); err != nil {
		return err
	}
	e, source, err := a.open(ctx, &f.source, f.options)
	if err != nil {
		return err
	}
	p, err := promptly(ctx, func() (*plan.Plan, error) {
		s, err := source(ctx, plan.Views(e))
		if err != nil {
			return nil, err
		}
		if isTerminal(a.Err) {
			f.plan.Progress = func(text string) { fmt.Fprint(a.Err, eraseLine, words.Printable(text)) }
			defer fmt.Fprint(a.Err, eraseLine)
		}
		return plan.MakeWith(ctx, e, s, f.plan)
	})
	if err != nil {
		return err
	}
	render.NamePlanContext(*f.source.kube.Context, p)
	for _, hop := range p.Hops {
		status := f.output.status(hop.Report)
		if slices.Index(worstFirst, status) < slices.Index(worstFirst, a.status) {
			a.status = status
		}
	}
	return f.output.writeAll(a.Out, func(format render.Format, w io.Writer) error {
		return format.WritePlan(w, p, f.output.style(w))
	})
}
