package cli

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/shakedown-k8s/shakedown/internal/sonobuoy"
	"github.com/shakedown-k8s/shakedown/preflight/internal/render"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func (a *app) sonobuoyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sonobuoy [flags of check]",
		Short: "The Sonobuoy plugin's entry point",
		Long: "The Sonobuoy plugin's entry point; `preflight gen sonobuoy` prints its definition. It takes the flags of check that\n" +
			"describe the upgrade and select checks. The verdict is in the results, so it exits 0 whenever it has one.",
		// A bad flag must reach Sonobuoy as a failed result, so flags are parsed inside the plugin's run.
		DisableFlagParsing: true,
	}
	var f checkFlags
	f.source.bind(cmd.Flags())
	bindUpgrade(cmd.Flags(), &f.options)
	bindSelection(cmd.Flags(), &f.options)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if slices.Contains(args, "--help") || slices.Contains(args, "-h") {
			return cmd.Help()
		}
		return sonobuoy.Run("preflight", func(plugin *sonobuoy.Plugin) error {
			if err := cmd.Flags().Parse(args); err != nil {
				return err
			}
			if err := cobra.NoArgs(cmd, cmd.Flags().Args()); err != nil {
				return err
			}
			return a.runPlugin(cmd.Context(), plugin, &f)
		})
	}
	return cmd
}

func (a *app) runPlugin(ctx context.Context, plugin *sonobuoy.Plugin, f *checkFlags) error {
	f.output = outputFlags{format: "text", failOn: string(report.Blocker)}
	for format, name := range map[string]string{"junit": sonobuoy.JUnitFile, "json": "report.json", "html": "report.html"} {
		f.output.reports = append(f.output.reports, format+"="+filepath.Join(plugin.Dir, name))
	}
	plugin.Report(ctx, sonobuoy.Progress{Message: "reading the cluster"})
	r, err := a.evaluate(ctx, f)
	if err != nil {
		return err
	}
	progress := sonobuoy.Progress{Message: render.Headline(r)}
	for _, c := range r.Checks {
		switch c.Status {
		case report.StatusFailed, report.StatusUnknown:
			progress.Failures = append(progress.Failures, c.ID)
		case report.StatusPassed, report.StatusWarned:
			progress.Passed++
		}
	}
	progress.Total = progress.Passed + len(progress.Failures)
	if progress.Total == 0 {
		return errors.New("every selected check was skipped, so nothing was judged") // Sonobuoy would call that a pass.
	}
	plugin.Report(ctx, progress)
	return f.output.write(a.Out, r)
}
