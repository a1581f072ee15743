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
	if x.entries == nil {
		x.entries = map[anchor][]entry[T]{}
	}
	x.count++
	anchors, _ := x.anchorsOf(namespace, selector)
	for _, a := range anchors {
		x.entries[a] = append(x.entries[a], entry[T]{x.count, selector, value})
	}
}

// Crowd counts the selectors that no label tells apart from this one, so that a match has to try them all.
func (x *Index[T]) Crowd(namespace string, selector labels.Selector) int {
	_, crowd := x.anchorsOf(namespace, selector)
	return crowd
}

// anchorsOf picks the least crowded label, which is the likeliest to tell workloads apart.
func (x *Index[T]) anchorsOf(namespace string, selector labels.Selector) (best []anchor, crowd int) {
	requirements, selectable := selector.Requirements()
	if !selectable {
		return nil, 0
	}
	for i := range requirements {
		r := &requirements[i]
		if op := r.Operator(); op != selection.Equals && op != selection.DoubleEquals && op != selection.In {
			continue
		}
		var anchors []anchor
		others := 0
		for _, value := range r.Values().List() {
			a := anchor{namespace, r.Key(), value}
			anchors = append(anchors, a)
			others += len(x.entries[a])
		}
		if best == nil || others < crowd {
			best = anchors
			crowd = others
		}
	}
	if best == nil {
		none := anchor{namespace: namespace}
		return []anchor{none}, len(x.entries[none])
	}
	return best, crowd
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
