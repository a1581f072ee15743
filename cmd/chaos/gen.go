package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/shakedown-k8s/shakedown/suites"
)

func newGen() *cobra.Command {
	gen := &cobra.Command{
		Use: "gen", Short: "Print files for other tools", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name what to print: rbac, schema or sonobuoy")
		},
	}
	gen.AddCommand(newGenRBAC(), newGenSonobuoy(), &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of scenario files", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return suites.WriteSchema(cmd.OutOrStdout()) },
	})
	return gen
}

func newGenRBAC() *cobra.Command {
	var chosen selection
	var cluster clusterFlags
	var options suites.Options
	var account string
	cmd := &cobra.Command{
		Use:   "rbac [SCENARIO...]",
		Short: "Print the least roles with which the scenarios run and are healed",
		Long: `Print the least roles with which the scenarios run on an existing cluster, and are healed again.
They include what preflight reads, but not what your own commands need.`,
		Example:           "  chaos gen rbac -f shop.yaml --service-account ci/chaos | kubectl apply -f -",
		ValidArgsFunction: completeScenarios,
		RunE: func(cmd *cobra.Command, names []string) (err error) {
			if options.Scenarios, err = chosen.scenarios(names); err != nil {
				return err
			}
			if options.Existing, err = cluster.target(); err != nil {
				return err
			}
			return suites.WriteRBAC(cmd.Context(), cmd.OutOrStdout(), options, account)
		},
	}
	chosen.bind(cmd.Flags())
	cluster.bind(cmd.Flags(),
		"ask this `context` for the resources of a file's kinds (default: guess them from their names)")
	addConfigFlag(cmd.Flags(), &options.PreflightConfig)
	cmd.Flags().StringVar(&account, "service-account", "", "also bind the roles to this account, as `NAMESPACE/NAME`")
	return cmd
}
