package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/shakedown-k8s/shakedown/internal/buildinfo"
	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version, and how far its release data reaches", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			fmt.Fprintln(a.Out, "preflight version", buildinfo.Version())
			data := releases.BuiltIn()
			fmt.Fprintf(a.Out, "release data: Kubernetes %s", data.Reach())
			for _, release := range data.Kubernetes {
				if release.Partial != "" {
					fmt.Fprintf(a.Out, ", %s in part", release.Minor)
				}
			}
			oldest, newest := data.Reviewed()
			fmt.Fprintf(a.Out, "; %d add-ons; reviewed from %s to %s\n", len(data.AddOns), oldest, newest)
		},
	}
}
