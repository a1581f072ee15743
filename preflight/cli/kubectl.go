package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

func (a *app) kubectlCommand() *cobra.Command {
	var options engine.Options
	cmd := &cobra.Command{
		Use:   "kubectl",
		Short: "Print the kubectl commands that save what the selected checks read",
		Long: "Print the kubectl commands that save what the selected checks read, for where preflight itself can't run.\n" +
			"They write cluster.json, which `preflight check --from cluster.json` judges.",
		Example: "  preflight gen kubectl | sh -e",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := a.engine(cmd.Context(), options)
			if err != nil {
				return err
			}
			_, err = fmt.Fprint(a.Out, dumpScript(e.Views()))
			return err
		},
	}
	bindSelection(cmd.Flags(), &options)
	return cmd
}

// dumpScript asks first which of the custom kinds a cluster has, since kubectl gets none of a list with an unknown one.
func dumpScript(views []*snapshot.View) string {
	var builtIn, custom []string
	// narrow has the names to get, by the other arguments.
	narrow := map[[2]string][]string{}
	for _, view := range views {
		resource := view.GroupResource().String()
		switch {
		case view.Path != "":
		case view.Group == "" && view.Name != "" && view.Namespace == "":
			// kubectl takes no name beside -A.
			narrow[[2]string{resource, "-A --field-selector metadata.name=" + view.Name}] = nil
		case view.Group == "" && (view.Name != "" || view.FieldSelector != ""):
			key := [2]string{resource, scopeOf(view)}
			narrow[key] = withSorted(narrow[key], view.Name)
		case view.Custom:
			custom = withSorted(custom, resource)
		default:
			builtIn = withSorted(builtIn, view.Resource) // kubectl prefers a built-in kind to a custom one of that name.
		}
	}

	var script strings.Builder
	fmt.Fprintf(&script, "kubectl get %s -A -o json > cluster.json\n", strings.Join(builtIn, ","))
	keys := slices.SortedFunc(maps.Keys(narrow), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	for _, key := range keys {
		what := strings.TrimSpace(key[0] + " " + strings.Join(narrow[key], " "))
		fmt.Fprintf(&script, "kubectl get %s %s --ignore-not-found -o json >> cluster.json\n", what, key[1])
	}
	if len(custom) > 0 {
		script.WriteString("kubectl api-resources -o name | grep -Fx \\\n")
		for line := range slices.Chunk(custom, 2) {
			fmt.Fprintf(&script, "  -e %s \\\n", strings.Join(line, " -e "))
		}
		script.WriteString("  | xargs -I KIND kubectl get KIND -A -o json >> cluster.json\n")
	}
	return script.String()
}

func scopeOf(view *snapshot.View) string {
	scope := "-A"
	if view.Namespace != "" {
		scope = "-n " + view.Namespace
	}
	if view.FieldSelector != "" {
		scope += " --field-selector " + view.FieldSelector
	}
	return scope
}
