package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/preflight/internal/engine"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

const roleName = "shakedown-preflight"

func (a *app) rbacCommand() *cobra.Command {
	var options engine.Options
	var account string
	var kubeletStats bool
	cmd := &cobra.Command{
		Use:   "rbac",
		Short: "Print the least ClusterRole that the selected checks need",
		Long: "Print the least ClusterRole that the selected checks need.\n" +
			"It grants Secrets only with --helm-releases, and nodes/proxy only with --kubelet-stats.",
		Example: "  preflight gen rbac --service-account shakedown/preflight | kubectl apply -f -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := a.engine(cmd.Context(), options)
			if err != nil {
				return err
			}
			role := &rbacv1.ClusterRole{
				TypeMeta:   rbacKind("ClusterRole"),
				ObjectMeta: metav1.ObjectMeta{Name: roleName},
				Rules:      rules(e.Views()),
			}
			if kubeletStats {
				role.Rules = append(role.Rules, rbacv1.PolicyRule{
					APIGroups: []string{""},
					Resources: []string{"nodes/proxy"},
					Verbs:     []string{"get"},
				})
			}
			objects := []any{role}
			if namespace, name, _ := strings.Cut(account, "/"); namespace != "" && name != "" {
				objects = append(objects, &rbacv1.ClusterRoleBinding{
					TypeMeta: rbacKind("ClusterRoleBinding"), ObjectMeta: metav1.ObjectMeta{Name: roleName},
					RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: roleName},
					Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}},
				})
			} else if account != "" {
				return fmt.Errorf("--service-account: %q is not NAMESPACE/NAME", account)
			}
			var documents []string
			for _, object := range objects {
				data, err := yaml.Marshal(object)
				if err != nil {
					return err
				}
				documents = append(documents, string(data))
			}
			_, err = fmt.Fprint(a.Out, strings.Join(documents, "---\n"))
			return err
		},
	}
	bindSelection(cmd.Flags(), &options)
	cmd.Flags().BoolVar(&kubeletStats, "kubelet-stats", false,
		"also grant nodes/proxy, which is enough to run commands in any container")
	cmd.Flags().StringVar(&account, "service-account", "", "also bind the role to this account, as `NAMESPACE/NAME`")
	return cmd
}

func rbacKind(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
}

// rules has one rule for each API group, and one for each kind of which only named objects are read.
// The last is for the API server's own paths.
func rules(views []*snapshot.View) []rbacv1.PolicyRule {
	byKey := map[string]rbacv1.PolicyRule{}
	var paths []string
	for _, view := range views {
		if view.Path != "" {
			path, _, _ := strings.Cut(view.Path, "?")
			paths = withSorted(paths, path)
			continue
		}
		key := view.Group
		if view.Name != "" {
			key += " " + view.Resource
		}
		rule := byKey[key]
		rule.APIGroups, rule.Verbs = []string{view.Group}, []string{"list", "watch"}
		rule.Resources = withSorted(rule.Resources, view.Resource)
		if view.Name != "" {
			rule.ResourceNames = withSorted(rule.ResourceNames, view.Name)
		}
		byKey[key] = rule
	}
	var all []rbacv1.PolicyRule
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		all = append(all, byKey[key])
	}
	if len(paths) > 0 {
		all = append(all, rbacv1.PolicyRule{NonResourceURLs: paths, Verbs: []string{"get"}})
	}
	return all
}

func withSorted(names []string, name string) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(names, name))))
}
