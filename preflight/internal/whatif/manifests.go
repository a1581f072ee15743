package whatif

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/input/dump"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// applied lists the kinds whose manifests are applied, in the order of the account.
var applied = []*snapshot.View{
	views.Nodes.View, views.DaemonSets.View, views.Deployments.View, views.StatefulSets.View,
	views.HPAs.View, views.Budgets.View,
	views.Namespaces.View, views.Quotas.View, views.LimitRanges.View, views.ServiceAccounts.View,
	views.PriorityClasses.View, views.Claims.View,
}

// Manifests are the objects that a user means to apply. They can be applied to any number of snapshots.
type Manifests struct {
	all []manifest
	// namespace is the user's choice for manifests that name none, or "".
	namespace string
	// passedOver lists the kinds that were given and are not applied.
	passedOver []string
}

type manifest struct {
	snapshot.Raw
	view *snapshot.View
}

// Load reads manifests. Where two paths have the same object, the later one is applied over the earlier.
func Load(ctx context.Context, paths []string, stdin io.Reader, namespace string) (*Manifests, error) {
	m := &Manifests{namespace: namespace}
	others := map[string]bool{}
	for _, path := range paths {
		objects, err := dump.Input{Paths: []string{path}, Stdin: stdin}.Objects(ctx, applied...)
		if err != nil {
			return nil, err
		}
		for _, raw := range objects {
			at := slices.IndexFunc(applied, func(view *snapshot.View) bool { return view.GroupKind() == raw.GroupKind() })
			switch {
			case isPassingHook(raw):
			case at < 0:
				others[raw.Kind] = true
			default:
				m.all = append(m.all, manifest{raw, applied[at]})
			}
		}
	}
	m.passedOver = slices.Sorted(maps.Keys(others))
	return m, nil
}

// isPassingHook tells whether Helm prints an object that an install or upgrade doesn't leave in the cluster.
func isPassingHook(raw snapshot.Raw) bool {
	var object metav1.PartialObjectMetadata
	if snapshot.Unmarshal(raw.Data, &object) != nil {
		return false
	}
	hook := object.Annotations["helm.sh/hook"]
	lasting := strings.Contains(hook, "install") || strings.Contains(hook, "upgrade")
	return hook != "" && (!lasting || strings.Contains(object.Annotations["helm.sh/hook-delete-policy"], "succeeded"))
}

// defaultNamespace is for manifests that name none, as most charts' don't. Unless the user chose it, it is where those
// objects are today, or else where the other manifests go.
func (m *Manifests) defaultNamespace(s *snapshot.Snapshot) (string, error) {
	if m.namespace != "" {
		return m.namespace, nil
	}
	found := map[string]int{}
	named := map[string]int{}
	needed := false
	for _, each := range m.all {
		switch {
		case !each.view.Namespaced:
		case each.Namespace != "":
			named[each.Namespace]++
		default:
			needed = true
			for _, object := range each.view.Objects(s) {
				if object.GetName() == each.Name {
					found[object.GetNamespace()]++
				}
			}
		}
	}
	if len(found) == 0 {
		found = named
	}
	if !needed || len(found) == 0 {
		return metav1.NamespaceDefault, nil
	}
	most := slices.Max(slices.Collect(maps.Values(found)))
	maps.DeleteFunc(found, func(_ string, count int) bool { return count < most })
	candidates := slices.Sorted(maps.Keys(found))
	if len(candidates) > 1 {
		return "", fmt.Errorf("some manifests name no namespace, and %s fit equally; choose one with --namespace",
			words.List(candidates))
	}
	return candidates[0], nil
}

// changes returns what the manifests change, and how many objects they leave as they are.
func (m *Manifests) changes(s *snapshot.Snapshot, at metav1.Time) ([]*change, int, error) {
	namespace, err := m.defaultNamespace(s)
	if err != nil {
		return nil, 0, err
	}
	byObject := map[string]*change{}
	var all []*change
	for _, each := range m.all {
		each.Namespace = cmp.Or(each.Namespace, namespace)
		if !each.view.Namespaced {
			each.Namespace = ""
		}
		ref := each.view.Ref(&metav1.ObjectMeta{Namespace: each.Namespace, Name: each.Name}).String()
		c := byObject[ref]
		if c == nil {
			stored := each.view.Object(s, each.Namespace, each.Name)
			c = &change{view: each.view, before: stored, after: stored}
			byObject[ref] = c
			all = append(all, c)
		}
		if err := c.merge(s, each, at); err != nil {
			return nil, 0, fmt.Errorf("%s: %w", ref, err)
		}
	}
	total := len(all)
	all = slices.DeleteFunc(all, func(c *change) bool {
		c.fields = c.describeFields()
		return c.before != nil && len(c.fields) == 0
	})
	slices.SortStableFunc(all, func(a, b *change) int { return slices.Index(applied, a.view) - slices.Index(applied, b.view) })
	return all, total - len(all), nil
}
