package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/shakedown-k8s/shakedown/ci/sonobuoy"
)

func genSonobuoy() *cobra.Command {
	var options sonobuoy.PreflightOptions
	var config string
	cmd := &cobra.Command{
		Use:   "sonobuoy [flags] [-- FLAGS OF CHECK]",
		Short: "Print the Sonobuoy plugin's definition",
		Example: "  preflight gen sonobuoy --image registry.example/shakedown:1 -- --to 1.35 > preflight.yaml\n" +
			"  sonobuoy run --plugin preflight.yaml --aggregator-permissions clusterRead --wait",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Flags = args
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return fmt.Errorf("unexpected argument %q: the flags of check go after --", args[0])
			}
			if config != "" {
				data, err := os.ReadFile(config)
				if err != nil {
					return fmt.Errorf("--config: %w", err)
				}
				options.Config = string(data)
			}
			return sonobuoy.WritePreflight(cmd.OutOrStdout(), options)
		},
	}
	cmd.Flags().StringVar(&options.Image, "image", sonobuoy.DefaultImage(), "`image` that has this program at /preflight")
	cmd.Flags().StringVar(&options.PullPolicy, "image-pull-policy", "IfNotPresent",
		"`policy`: Always, IfNotPresent or Never")
	cmd.Flags().StringVar(&config, "config", "", "configuration `file` to carry in the definition")
	return cmd
}
