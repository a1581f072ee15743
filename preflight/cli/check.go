package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/render"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

type checkFlags struct {
	source   sourceFlags
	options  engine.Options
	output   outputFlags
	contexts []string
}

func (a *app) checkCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check [flags] [-- COMMAND ARGS...]",
		Short: "Judge a cluster or a dump, and gate the upgrade on the verdict",
		Long: "Judge a live cluster, or a dump with --from. After --, COMMAND runs only on a go, and its status becomes ours.\n\n" +
			"Exit status: 0 go, 1 blocked, 2 could not judge, 3 unknown (evidence is missing).",
		Example: "  preflight check --to 1.35\n" +
			"  preflight check --from supportbundle.zip --to v1.4.0\n" +
			"  preflight check --to 1.35 --report junit=preflight.xml -- kubeadm upgrade apply v1.35.0",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			g, err := newGate(cmd, args)
			if err != nil {
				return err
			}
			return a.check(cmd.Context(), &f, g)
		},
	}
	cmd.Flags().SortFlags = false
	f.source.bind(cmd.Flags())
	cmd.Flags().StringSliceVar(&f.contexts, "contexts", nil,
		"judge these kubeconfig `contexts` side by side, with one summary")
	bindUpgrade(cmd.Flags(), &f.options)
	bindWith(cmd.Flags(), &f.options)
	bindSelection(cmd.Flags(), &f.options)
	f.output.bind(cmd.Flags())
	a.bindRefuseStatus(cmd.Flags())
	return cmd
}

func (a *app) check(ctx context.Context, f *checkFlags, g *gate) error {
	if g == nil {
		a.refuseStatus = nil
	}
	if len(f.contexts) > 0 {
		return a.checkFleet(ctx, f, g)
	}
	r, err := a.evaluate(ctx, f)
	if err != nil {
		return err
	}
	a.status = f.output.status(r)
	return a.conclude(ctx, g, func(w io.Writer) error {
		err := f.output.write(w, r)
		if flag := f.output.refusal(r); flag != "" {
			fmt.Fprintf(a.Err, "preflight: the verdict is go, but %s refuses it\n", flag)
		}
		if g != nil && a.status == statusGo && r.WhatIf != nil && len(r.WhatIf.Changes) > 0 {
			fmt.Fprintln(a.Err, "preflight: this verdict holds once the manifests are applied, which preflight doesn't do")
		}
		return err
	})
}

// evaluate checks every flag, and only then reads and judges the cluster.
func (a *app) evaluate(ctx context.Context, f *checkFlags) (*report.Report, error) {
	if err := f.output.prepare(inputs(&f.source, f.options)); err != nil {
		return nil, err
	}
	e, source, err := a.open(ctx, &f.source, f.options)
	if err != nil {
		return nil, err
	}
	r, err := promptly(ctx, func() (*report.Report, error) { return e.Run(ctx, source) })
	if err != nil {
		return nil, err
	}
	render.NameContext(*f.source.kube.Context, r.Findings)
	return r, nil
}

func (a *app) open(
	ctx context.Context, f *sourceFlags, options engine.Options,
) (*engine.Engine, snapshot.Source, error) {
	if slices.Contains(f.from, "-") && slices.Contains(options.With, "-") {
		return nil, nil, errors.New("--from and --with can't both read standard input")
	}
	options.Namespace = *f.kube.Namespace
	e, err := a.engine(ctx, options)
	if err != nil {
		return nil, nil, err
	}
	source, err := a.source(f)
	return e, source, err
}

// conclude writes the reports. With a gate, standard output is left to its command.
func (a *app) conclude(ctx context.Context, g *gate, write func(io.Writer) error) error {
	if g == nil {
		return write(a.Out)
	}
	if err := write(a.Err); err != nil {
		return err
	}
	return a.pass(ctx, g)
}
