package cli

import (
	"slices"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/plan"
)

// carriedFlags returns the given flags that the commands in a plan need too, so that they judge the same cluster in
// the same way. None of them can hold a credential.
func carriedFlags(flags *pflag.FlagSet, o engine.Options) plan.Flags {
	given := func(names ...string) []string {
		var args []string
		for _, name := range names {
			for _, value := range givenValues(flags.Lookup(name), o) {
				args = append(args, "--"+name+"="+value)
			}
		}
		return args
	}
	cluster := given("kubeconfig", "context", "config")
	evidence := given("target-crds", "helm-releases")
	scope := given("platform", "control-plane-only")
	roll := given("upgrader", "strategy", "managers",
		"drain-timeout", "drain-force", "drain-delete-emptydir-data")
	judgement := given("checks", "skip", "max-boot-image-age", "fail-on", "allow-unknown", "strict")
	return plan.Flags{
		Snapshot: slices.Concat(cluster, evidence),
		Check:    slices.Concat(cluster, evidence, scope, roll, judgement),
		Watch:    slices.Concat(cluster, scope, roll),
		Verify:   slices.Concat(cluster, scope),

		Nodes:          given("nodes"),
		MaxUnavailable: given("max-unavailable"),
	}
}

// givenValues takes from the options the flags that a function parses, since those don't remember their text.
func givenValues(flag *pflag.Flag, o engine.Options) []string {
	if !flag.Changed {
		return nil
	}
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	switch flag.Name {
	case "config":
		return []string{o.Config}
	case "drain-timeout":
		return []string{o.DrainTimeout.String()}
	case "drain-force":
		return []string{strconv.FormatBool(*o.DrainForce)}
	case "drain-delete-emptydir-data":
		return []string{strconv.FormatBool(*o.DrainDeleteEmptyDir)}
	case "max-boot-image-age":
		return []string{o.MaxBootImageAge.String()}
	}
	return []string{flag.Value.String()}
}
