package placement

import (
	"iter"
	"slices"
)

// Term stands for one term of affinity or spread. Pods with an equal term share it.
type Term counter

// RequiredTerms yields the terms that can keep a pod off a node.
func (s *Shape) RequiredTerms() iter.Seq[*Term] {
	return func(yield func(*Term) bool) {
		for _, k := range slices.Concat(s.affinity, s.antiAffinity) {
			if !yield((*Term)(k)) {
				return
			}
		}
		for _, constraint := range s.spreads {
			if !yield((*Term)(constraint.counter)) {
				return
			}
		}
	}
}

// TermsOver yields the terms, of any pod, that count this one.
func (c *Cluster) TermsOver(s *Shape) iter.Seq[*Term] {
	c.resolve(s.group)
	return func(yield func(*Term) bool) {
		for _, k := range s.group.counters {
			if !yield((*Term)(k)) {
				return
			}
		}
	}
}
