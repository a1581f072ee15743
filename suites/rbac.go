package suites

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
	"github.com/shakedown-k8s/shakedown/preflight/cli"
)

const roleName = "shakedown-chaos"

// A built-in scenario's namespace has a new name each time, so its rights are for all namespaces.
var (
	namespaceRights = []chaos.Right{chaos.Needs("", "namespaces", "create", "get", "delete")}
	workloadRights  = append(faults.DrainRights(""),
		chaos.Needs("", "pods", "watch"),
		chaos.Needs("", "deployments.apps", "create", "patch"),
		chaos.Needs("", "deployments/scale.apps", "get"),
		chaos.Needs("", "poddisruptionbudgets.policy", "create", "get", "patch"),
	)
)

// rightsOn lists all that a scenario needs on an existing cluster, beside the engine's and preflight's rights.
// Without a cluster to ask, the resource of a kind is guessed from its name.
func (s Scenario) rightsOn(ctx context.Context, c *chaos.Cluster) ([]chaos.Right, error) {
	rights := slices.Clone(s.rights)
	if !s.noNamespace {
		rights = append(rights, namespaceRights...)
	}
	for _, find := range s.objectRights {
		found, err := find(ctx, c)
		if err != nil {
			return nil, err
		}
		rights = append(rights, found...)
	}
	return rights, nil
}

// WriteRBAC prints the least roles with which the scenarios run on an existing cluster, and are healed again.
// account, if not empty, is the NAMESPACE/NAME of a service account to bind them to.
func WriteRBAC(ctx context.Context, w io.Writer, o Options, account string) error {
	var subject *rbacv1.Subject
	if account != "" {
		namespace, name, _ := strings.Cut(account, "/")
		if namespace == "" || name == "" {
			return fmt.Errorf("the service account %q is not NAMESPACE/NAME", account)
		}
		subject = &rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}
	}
	rules, err := o.rules(ctx)
	if err != nil {
		return err
	}
	var documents []string
	for _, namespace := range slices.Sorted(maps.Keys(rules)) {
		for _, object := range roleAndBinding(namespace, rules[namespace], subject) {
			document, err := yaml.Marshal(object)
			if err != nil {
				return err
			}
			documents = append(documents, string(document))
		}
	}
	_, err = io.WriteString(w, strings.Join(documents, "---\n"))
	return err
}

// rules returns the rules by namespace, with those for the whole cluster under "".
func (o Options) rules(ctx context.Context) (map[string][]rbacv1.PolicyRule, error) {
	var c *chaos.Cluster
	if o.Existing != nil {
		var err error
		if c, err = chaos.Connect(ctx, *o.Existing); err != nil {
			return nil, err
		}
	}
	var rights []chaos.Right
	configs := map[string]bool{}
	for _, scenario := range o.Scenarios {
		if !scenario.anywhere && scenario.named {
			return nil, fmt.Errorf("%s needs no role: %s", scenario.Name, scenario.whyOnlyOnKind())
		}
		if !scenario.anywhere {
			continue
		}
		own, err := scenario.rightsOn(ctx, c)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", scenario.Name, err)
		}
		rights = slices.Concat(rights, own, chaos.EngineRights())
		configs[o.preflightOptions(scenario).Config] = true
	}
	if len(rights) == 0 {
		return nil, errors.New("none of these scenarios runs on an existing cluster")
	}
	for config := range configs {
		reads, err := preflightRights(ctx, config)
		if err != nil {
			return nil, err
		}
		rights = append(rights, reads...)
	}
	return merge(rights), nil
}

// preflightRights are for the gate, which every run on an existing cluster passes first.
func preflightRights(ctx context.Context, config string) ([]chaos.Right, error) {
	args := []string{"gen", "rbac"}
	if config != "" {
		args = append(args, "--config="+config)
	}
	var out, complaint strings.Builder
	if cli.Main(ctx, args, cli.Config{Out: &out, Err: &complaint}) != 0 {
		return nil, errors.New(strings.TrimSpace(complaint.String()))
	}
	var rights []chaos.Right
	for document := range strings.SplitSeq(out.String(), "\n---\n") {
		var role rbacv1.Role
		if err := yaml.Unmarshal([]byte(document), &role); err != nil {
			return nil, err
		}
		for _, rule := range role.Rules {
			rights = append(rights, rightsIn(rule, role.Namespace)...)
		}
	}
	return rights, nil
}

// rightsIn gives a rule for paths, such as /readyz, as a Right whose resource is the path.
func rightsIn(rule rbacv1.PolicyRule, namespace string) []chaos.Right {
	var rights []chaos.Right
	for _, path := range rule.NonResourceURLs {
		rights = append(rights, chaos.Right{Verbs: rule.Verbs, Resource: path})
	}
	names := rule.ResourceNames
	if len(names) == 0 {
		names = []string{""}
	}
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			right := chaos.Right{Verbs: rule.Verbs, Group: group, Resource: resource, Namespace: namespace}
			for _, name := range names {
				rights = append(rights, right.Named(name))
			}
		}
	}
	return rights
}

// merge gives one rule to the resources that share a namespace, a group, a name and their verbs.
func merge(rights []chaos.Right) map[string][]rbacv1.PolicyRule {
	type target struct{ namespace, group, resource, name string }
	verbs := map[target][]string{}
	for _, right := range rights {
		t := target{right.Namespace, right.Group, right.Resource, right.Name}
		verbs[t] = sortedSet(append(verbs[t], right.Verbs...))
	}
	byKey := map[string]map[string]rbacv1.PolicyRule{}
	for t, allowed := range verbs {
		isPath := strings.HasPrefix(t.resource, "/")
		key := fmt.Sprint(isPath, " ", t.group, " ", t.name, " ", allowed)
		if byKey[t.namespace] == nil {
			byKey[t.namespace] = map[string]rbacv1.PolicyRule{}
		}
		rule := byKey[t.namespace][key]
		rule.Verbs = allowed
		if isPath {
			rule.NonResourceURLs = sortedSet(append(rule.NonResourceURLs, t.resource))
		} else {
			rule.APIGroups = []string{t.group}
			rule.Resources = sortedSet(append(rule.Resources, t.resource))
		}
		if t.name != "" {
			rule.ResourceNames = []string{t.name}
		}
		byKey[t.namespace][key] = rule
	}
	rules := map[string][]rbacv1.PolicyRule{}
	for namespace, all := range byKey {
		for _, key := range slices.Sorted(maps.Keys(all)) {
			rules[namespace] = append(rules[namespace], all[key])
		}
	}
	return rules
}

func sortedSet(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

// roleAndBinding gives a ClusterRole for the namespace "". The two pairs of types differ only in their kind.
func roleAndBinding(namespace string, rules []rbacv1.PolicyRule, subject *rbacv1.Subject) []any {
	kind := "Role"
	if namespace == "" {
		kind = "ClusterRole"
	}
	version := rbacv1.SchemeGroupVersion.String()
	meta := metav1.ObjectMeta{Namespace: namespace, Name: roleName}
	objects := []any{
		rbacv1.Role{TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: kind}, ObjectMeta: meta, Rules: rules},
	}
	if subject == nil {
		return objects
	}
	return append(objects, rbacv1.RoleBinding{
		TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: kind + "Binding"}, ObjectMeta: meta,
		RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: roleName},
		Subjects: []rbacv1.Subject{*subject},
	})
}
