package main

import (
	"encoding/json"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/shakedown-k8s/shakedown/chaos/report"
	"github.com/shakedown-k8s/shakedown/suites"
)

func newList() *cobra.Command {
	var format string
	var chosen selection
	cmd := &cobra.Command{
		Use: "list", Short: "List the scenarios in the order that they run", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			scenarios, err := chosen.scenarios(nil)
			if err != nil {
				return err
			}
			switch format {
			case "json":
				encoder := json.NewEncoder(cmd.OutOrStdout())
				encoder.SetIndent("", "  ")
				return encoder.Encode(scenarios)
			case "text":
				table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
				for _, scenario := range scenarios {
					fmt.Fprintf(table, "%s\t%s\n", scenario.Name, report.Line(scenario.Description))
				}
				return table.Flush()
			}
			return fmt.Errorf("unknown format %q; the formats are text and json", format)
		},
	}
	chosen.bind(cmd.Flags())
	cmd.Flags().StringVarP(&format, "output", "o", "text", "`format`: text or json")
	return cmd
}

func completeScenarios(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	var names []string
	for _, scenario := range suites.All() {
		names = append(names, cobra.CompletionWithDesc(scenario.Name, scenario.Description))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
