package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	definition "github.com/shakedown-k8s/shakedown/ci/sonobuoy"
	"github.com/shakedown-k8s/shakedown/internal/sonobuoy"
	"github.com/shakedown-k8s/shakedown/suites"
)

func newSonobuoy() *cobra.Command {
	return &cobra.Command{
		Use:   "sonobuoy",
		Short: "The Sonobuoy plugin's entry point",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return sonobuoy.Run(definition.ChaosName, func(plugin *sonobuoy.Plugin) error {
				options, err := pluginOptions()
				if err != nil {
					return err
				}
				options.Progress = cmd.ErrOrStderr()
				return suites.RunAsPlugin(cmd.Context(), plugin, os.Getenv(definition.ChaosNamespaceVariable), options)
			})
		},
	}
}

func pluginOptions() (o suites.Options, err error) {
	if os.Getenv(definition.ChaosConfirmVariable) != definition.ChaosConsent {
		return o, fmt.Errorf("this plugin cordons and drains nodes, so it needs your consent: "+
			"use `chaos gen sonobuoy --confirm`, or --plugin-env %s.%s=%s",
			definition.ChaosName, definition.ChaosConfirmVariable, definition.ChaosConsent)
	}
	if o.Scenarios, err = suites.Select(strings.Fields(strings.ReplaceAll(os.Getenv(definition.ChaosScenariosVariable), ",", " "))); err != nil {
		return o, err
	}
	seed := cmp.Or(os.Getenv(definition.ChaosSeedVariable), strconv.FormatInt(freshSeed(), 10))
	if o.Seed, err = strconv.ParseInt(seed, 10, 64); err != nil {
		return o, fmt.Errorf("%s is %q: want a number", definition.ChaosSeedVariable, seed)
	}
	o.Image = os.Getenv(definition.ChaosImageVariable)
	return o, nil
}

func newGenSonobuoy() *cobra.Command {
	var options definition.ChaosOptions
	plugin := &cobra.Command{
		Use:   "sonobuoy [SCENARIO...]",
		Short: "Print the Sonobuoy plugin's definition",
		Example: "  chaos gen sonobuoy --confirm --image registry.example/shakedown:1 > chaos.yaml\n" +
			"  sonobuoy run --plugin chaos.yaml --wait",
		ValidArgsFunction: completeScenarios,
		RunE: func(cmd *cobra.Command, names []string) error {
			if _, err := suites.Select(names); err != nil {
				return err
			}
			options.Scenarios = names
			return definition.WriteChaos(cmd.OutOrStdout(), options)
		},
	}
	flags := plugin.Flags()
	flags.StringVar(&options.Image, "image", definition.DefaultImage(), "`image` that has this program at /chaos")
	flags.StringVar(&options.PullPolicy, "image-pull-policy", "IfNotPresent", "`policy`: Always, IfNotPresent or Never")
	flags.StringVar(&options.WorkloadImage, "workload-image", "",
		"`image` for the scenarios' pods, as --image of chaos run")
	flags.BoolVar(&options.Confirm, "confirm", false,
		"agree that the cluster may be disturbed; without it the plugin does nothing and fails")
	return plugin
}
