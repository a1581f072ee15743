package whatif

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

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
		case each.view == nil || !each.view.Namespaced:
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

// impliedNamespaces adds the namespaces that the changes go to and the cluster lacks, as helm's --create-namespace
// does. Naming them also shows a misspelt one.
func impliedNamespaces(s *snapshot.Snapshot, changes []*change) []*change {
	if !views.Namespaces.Complete(s) || s.Coverage(views.Namespaces.View).AssumedEmpty {
		return nil
	}
	known := map[string]bool{"": true, metav1.NamespaceDefault: true}
	for _, c := range changes {
		if c.view == views.Namespaces.View {
			known[c.after.GetName()] = true
		}
	}
	var implied []*change
	for _, c := range changes {
		name := c.after.GetNamespace()
		if known[name] || c.before != nil || views.Namespaces.Get(s, "", name) != nil {
			continue
		}
		known[name] = true
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		setDefaults(namespace)
		added := &change{view: views.Namespaces.View, after: namespace}
		added.note("neither the cluster nor the manifests have it, so it is taken to be made first")
		implied = append(implied, added)
	}
	return implied
}

// defaultAccount is what a controller gives each new namespace.
func defaultAccount(namespace string) snapshot.Edit {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "default"}}
	return views.ServiceAccounts.Put(account)
}
