package cli

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/input/dump"
	"github.com/shakedown-k8s/shakedown/preflight/internal/render"
)

// Incident is a cluster for `demo`.
type Incident struct {
	Name, Story string
	// To is the target version.
	To string
	// Dump returns the cluster's objects, before or after the remedy, and the target CRDs if they matter.
	Dump func(repaired bool) (cluster, targetCRDs []byte)
}

func (a *app) demoCommand() *cobra.Command {
	var output outputFlags
	var repaired bool
	var names []string
	long := "Judge a built-in incident as check would, with the same exit status. No cluster is needed.\n"
	for _, incident := range a.Incidents {
		names = append(names, incident.Name)
		long += fmt.Sprintf("\n  %-16s%s", incident.Name, incident.Story)
	}
	cmd := &cobra.Command{
		Use: "demo [INCIDENT]", Short: "Judge a built-in incident; needs no cluster", Long: long,
		Args: cobra.MaximumNArgs(1), ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			for i, incident := range a.Incidents {
				if len(args) > 0 && args[0] != incident.Name {
					continue
				}
				err := a.demo(cmd.Context(), incident, repaired, &output)
				if len(args) == 0 && err == nil && output.format == "text" {
					fmt.Fprintf(a.Err, "\nOther incidents: %s\n", strings.Join(names[i+1:], ", "))
				}
				return err
			}
			return fmt.Errorf("unknown incident %q; use one of %s", strings.Join(args, " "), strings.Join(names, ", "))
		},
	}
	cmd.Flags().BoolVar(&repaired, "repaired", false, "judge the same cluster after the remedy")
	output.bind(cmd.Flags())
	return cmd
}

func (a *app) demo(ctx context.Context, incident Incident, repaired bool, output *outputFlags) error {
	if err := output.prepare(nil); err != nil {
		return err
	}
	cluster, crds := incident.Dump(repaired)
	var options engine.Options
	options.To = incident.To
	if crds != nil {
		options.TargetCRDs, options.Stdin = []string{"-"}, bytes.NewReader(crds)
	}
	e, err := a.engine(ctx, options)
	if err != nil {
		return err
	}
	if output.format == "text" {
		story := render.Page{Style: styleFor(a.Err)}
		story.Prose(render.Dim, incident.Name+": ", incident.Story)
		fmt.Fprintln(a.Err, story.String())
	}
	whole := dump.Input{
		Paths:       []string{"-"},
		Stdin:       bytes.NewReader(cluster),
		AssumeEmpty: []string{"Pod", "PodDisruptionBudget"},
	}
	r, err := e.Run(ctx, whole.Read)
	if err != nil {
		return err
	}
	a.status = output.status(r)
	return output.write(a.Out, r)
}
