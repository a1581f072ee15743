package snapshot

import (
	"fmt"
	"maps"
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// The causes of a gap.
const (
	Forbidden    = "forbidden"
	NotCollected = "not-collected"
	Unreadable   = "unreadable"
)

// Undiscovered is the detail of a gap in a built-in API that a live cluster doesn't list.
const Undiscovered = "every cluster of this version has this API, but the server's discovery omits it"

// Coverage says how much of a view was read. With no gaps, the objects in the snapshot are all that there are.
type Coverage struct {
	// Served is set when the cluster is known to have this API.
	Served bool `json:"served,omitempty"`
	// AssumedEmpty is set when nothing proves that the kind was asked for.
	AssumedEmpty bool         `json:"assumedEmpty,omitempty"`
	Gaps         []report.Gap `json:"gaps,omitempty"`
	// Collected lists, in order, the namespaces that were read whole although a gap may be anywhere else.
	Collected []string `json:"collected,omitempty"`
}

// Gap describes a part of the view that was not read. Namespace is empty if the gap may be anywhere.
func (v *View) Gap(namespace, cause, detail string) report.Gap {
	if v.Path != "" {
		return report.Gap{Kind: v.Path, Cause: cause, Detail: detail, Collect: "run against the live cluster"}
	}
	if namespace == "" {
		namespace = v.Namespace
	}
	get := "kubectl get " + v.GroupResource().String()
	switch {
	case v.Name != "" && v.Namespace != "":
		get += " " + v.Name + " -n " + v.Namespace
	case v.Namespace != "":
		get += " -n " + v.Namespace
	case v.Namespaced:
		get += " -A"
	}
	collect := fmt.Sprintf("add the output of `%s -o yaml` with another --from", get)
	gap := report.Gap{Kind: v.GroupKind().String(), Namespace: namespace, Cause: cause, Detail: detail, Collect: collect}
	if v.Name == "" && v.FieldSelector == "" {
		gap.Resource = v.GroupResource().String()
	}
	return gap
}

// Coverage returns how much of the view was read. A view that no source vouched for is missing.
func (s *Snapshot) Coverage(view *View) Coverage {
	if coverage, ok := s.coverage[view.ID]; ok {
		return coverage
	}
	return Coverage{Gaps: []report.Gap{view.Gap("", NotCollected, "not collected")}}
}

// Gaps returns the view's gaps that touch a namespace, or all of them for "".
// Nothing that an upgrade waits for lives in kube-public or kube-node-lease, so they count only when asked for.
func (s *Snapshot) Gaps(view *View, namespace string) []report.Gap {
	if namespace == "" {
		namespace = view.Namespace
	}
	coverage := s.Coverage(view)
	if _, whole := slices.BinarySearch(coverage.Collected, namespace); whole {
		return nil
	}
	var gaps []report.Gap
	for _, gap := range coverage.Gaps {
		harmless := gap.Namespace == "kube-public" || gap.Namespace == "kube-node-lease"
		if gap.Namespace == "" || gap.Namespace == namespace || namespace == "" && !harmless {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// WithGaps returns the snapshot with further gaps in one view.
func (s *Snapshot) WithGaps(view *View, gaps ...report.Gap) *Snapshot {
	if len(gaps) == 0 {
		return s
	}
	coverage := s.Coverage(view)
	coverage.AssumedEmpty = false
	coverage.Gaps = slices.Concat(coverage.Gaps, gaps)
	coverage.Collected = slices.DeleteFunc(slices.Clone(coverage.Collected), func(namespace string) bool {
		return slices.ContainsFunc(gaps, func(gap report.Gap) bool {
			return gap.Namespace == namespace || gap.Namespace == ""
		})
	})
	doubted := *s
	doubted.coverage = maps.Clone(s.coverage)
	doubted.coverage[view.ID] = coverage
	return &doubted
}

// Complete tells whether the absence of an object proves that there is none.
func (v *View) Complete(s *Snapshot) bool { return v.CompleteIn(s, "") }

// CompleteIn is Complete for one namespace.
func (v *View) CompleteIn(s *Snapshot, namespace string) bool { return len(s.Gaps(v, namespace)) == 0 }

// Present tells whether the cluster has such objects, or serves the API and we could not read all of it.
// A check may be skipped only when what it looks at is not Present.
func (v *View) Present(s *Snapshot) bool {
	return len(s.tables[v.ID].objects) > 0 || s.Coverage(v).Served && !v.Complete(s)
}
