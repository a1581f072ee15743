// Package selectors finds the label selectors that match a pod without trying them all.
package selectors

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// Index holds values by namespace and selector. The zero value is empty.
type Index[T any] struct {
	entries map[anchor][]entry[T]
	count   int
}

// anchor is a label that every match must carry. Selectors that demand none have an empty key.
type anchor struct{ namespace, key, value string }

type entry[T any] struct {
	order    int
	selector labels.Selector
	value    T
}

// Add files a value under a selector.
func (x *Index[T]) Add(namespace string, selector labels.Selector, value T) {
	requirements, selectable := selector.Requirements()
	if !selectable {
		return
	}
	if x.entries == nil {
		x.entries = map[anchor][]entry[T]{}
	}
	// The least crowded label is the likeliest to tell workloads apart.
	best, crowd := []anchor{{namespace: namespace}}, -1
	for i := range requirements {
		r := &requirements[i]
		if op := r.Operator(); op != selection.Equals && op != selection.DoubleEquals && op != selection.In {
			continue
		}
		var anchors []anchor
		others := 0
		for _, v := range r.Values().List() {
			anchors = append(anchors, anchor{namespace, r.Key(), v})
			others += len(x.entries[anchors[len(anchors)-1]])
		}
		if crowd < 0 || others < crowd {
			best, crowd = anchors, others
		}
	}
	x.count++
	for _, a := range best {
		x.entries[a] = append(x.entries[a], entry[T]{x.count, selector, value})
	}
}

// Match returns the values whose selectors match, in the order in which they were added.
func (x *Index[T]) Match(namespace string, set map[string]string) []T {
	var found []entry[T]
	try := func(a anchor) {
		for _, e := range x.entries[a] {
			if e.selector.Matches(labels.Set(set)) {
				found = append(found, e)
			}
		}
	}
	try(anchor{namespace: namespace})
	for key, value := range set {
		if key != "" {
			try(anchor{namespace, key, value})
		}
	}
	slices.SortFunc(found, func(a, b entry[T]) int { return cmp.Compare(a.order, b.order) })
	var values []T
	for _, e := range found {
		values = append(values, e.value)
	}
	return values
}
