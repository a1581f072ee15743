// Package apikinds tells a mistyped built-in kind from one that a cluster may merely lack.
package apikinds

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/shakedown-k8s/shakedown/preflight/internal/releases"
)

// extensions once served kinds that have all moved to other groups.
const extensions = "extensions"

// builtIn holds the kinds that Kubernetes has or had, by API group.
var builtIn = sync.OnceValue(func() map[string][]string {
	kinds := map[string][]string{
		"apiextensions.k8s.io":   {"CustomResourceDefinition"},
		"apiregistration.k8s.io": {"APIService"},
	}
	for kind := range scheme.Scheme.AllKnownTypes() {
		kinds[kind.Group] = append(kinds[kind.Group], kind.Kind)
	}
	for _, api := range releases.BuiltIn().APIs {
		kind := api.GroupVersionKind()
		if kind.Kind != "" && kinds[kind.Group] != nil {
			kinds[kind.Group] = append(kinds[kind.Group], kind.Kind)
		}
	}
	delete(kinds, extensions)
	for group := range kinds {
		kinds[group] = slices.Compact(slices.Sorted(slices.Values(kinds[group])))
	}
	return kinds
})

// Mistake says why a kind is evidently not what its author meant, or is "". It gives the benefit of the doubt to
// custom resources, and to a kind that a later release may have added to a group such as storage.k8s.io.
func Mistake(kind schema.GroupVersionKind) string {
	own, isBuiltIn := builtIn()[kind.Group]
	mayBeCustom := strings.Contains(kind.Group, ".")
	if slices.Contains(own, kind.Kind) || mayBeCustom && !isBuiltIn {
		return ""
	}
	fault := fmt.Sprintf("Kubernetes has no kind %s in %s", kind.Kind, kind.GroupVersion())
	groups := append([]string{kind.Group}, slices.Sorted(maps.Keys(builtIn()))...)
	for _, group := range groups {
		for _, known := range builtIn()[group] {
			if withinOneSlip(strings.ToLower(kind.Kind), strings.ToLower(known)) {
				return fault + "; it has " + known + " in " + describeGroup(group)
			}
		}
	}
	if mayBeCustom || kind.Group == extensions {
		return ""
	}
	return fault
}

func describeGroup(group string) string {
	if group == "" {
		return "v1"
	}
	return "the group " + group
}

// withinOneSlip tells whether two words differ by at most one letter, or by the order of two neighbours.
func withinOneSlip(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return len(a) <= 1 && len(b) <= 1 || swapped
}
