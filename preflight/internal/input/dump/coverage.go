package dump

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// record is a source that knows what it did not collect.
type record interface {
	serves(view *snapshot.View) bool
	// knowsNamespaces tells whether no such objects can be in a namespace that no source names.
	knowsNamespaces(view *snapshot.View) bool
	gap(view *snapshot.View, namespace string) (report.Gap, bool)
}

// homes gives the one namespace that matters for the custom resources of some groups.
var homes = map[string]string{
	"autoscaling.openshift.io": "openshift-machine-api",
	"machine.openshift.io":     "openshift-machine-api",
	"longhorn.io":              "longhorn-system",
	"management.cattle.io":     "fleet-local",
}

// coverage merges what all sources say of a view: a gap remains only where none of them fills it.
func (r *reader) coverage(view *snapshot.View, assumeEmpty bool) snapshot.Coverage {
	if view.Path != "" {
		return r.endpointCoverage(view)
	}
	var c snapshot.Coverage
	kind := view.GroupKind()
	found := r.builder.Count(kind) > 0
	if len(r.snapshots) == 1 && r.onlySnapshots() {
		c = saved(r.snapshots[0]).of(view)
	} else if records := r.records(); len(records) > 0 {
		c = r.merge(view, records)
	} else {
		c.AssumedEmpty = !found || view.Name != "" && !r.plain.has(view, view.Namespace)
	}
	c.Served = c.Served || r.plain.shows(view)
	// A plain file can't tell none from not asked for, and no cluster is without nodes or pods.
	doubtful := c.AssumedEmpty && kind == budgetKind || kind == nodeKind || kind == podKind
	if doubtful && !found && len(c.Gaps) == 0 && len(r.snapshots) == 0 {
		gap := view.Gap("", snapshot.NotCollected,
			"the input has none; if the cluster has none either, pass --assume-empty "+view.Kind)
		c = snapshot.Coverage{Served: true, Gaps: []report.Gap{gap}}
	}
	// A damaged file is no reason to believe that there was nothing in it.
	excused := func(gap report.Gap) bool { return gap.Cause != snapshot.Unreadable }
	if assumeEmpty && slices.ContainsFunc(c.Gaps, excused) {
		c.AssumedEmpty, c.Gaps = true, slices.DeleteFunc(c.Gaps, excused)
	}
	if detail := r.cutFrom(view); detail != "" {
		c.AssumedEmpty = false
		c.Collected = nil
		c.Gaps = append(c.Gaps, view.Gap("", snapshot.Unreadable, detail))
	}
	return c
}

func (r *reader) onlySnapshots() bool { return len(r.bundles)+len(r.plain.kinds) == 0 }

// cutFrom describes the cut that may have cost objects of a view, or returns "". What came after a cut is of the
// kind that it ends in, of a kind that never came, or, in a stream that is ordered by namespace, pods.
func (r *reader) cutFrom(view *snapshot.View) string {
	kind := view.GroupKind()
	if len(r.cuts) == 0 || r.cuts[kind] != "" {
		return r.cuts[kind]
	}
	if kind == podKind || !view.Custom && r.builder.Count(kind) == 0 {
		return slices.Min(slices.Collect(maps.Values(r.cuts)))
	}
	return ""
}

// endpointCoverage is what the snapshots say of one of the API server's own paths. No other file has its answer.
func (r *reader) endpointCoverage(view *snapshot.View) snapshot.Coverage {
	gap := view.Gap("", snapshot.NotCollected, "only a live run sees it")
	c := snapshot.Coverage{Served: true, Gaps: []report.Gap{gap}}
	for _, header := range r.snapshots {
		if len(c.Gaps) > 0 {
			c = saved(header).of(view)
		}
	}
	return c
}

func (r *reader) records() []record {
	var records []record
	for _, b := range r.bundles {
		records = append(records, b)
	}
	for _, header := range r.snapshots {
		records = append(records, saved(header))
	}
	return records
}

func (r *reader) merge(view *snapshot.View, records []record) snapshot.Coverage {
	c := snapshot.Coverage{Served: slices.ContainsFunc(records, func(each record) bool { return each.serves(view) })}
	for _, header := range r.snapshots {
		c.AssumedEmpty = c.AssumedEmpty || saved(header).of(view).AssumedEmpty && !r.plain.shows(view)
	}
	if view.Namespace == "" && view.Name == "" && r.plainHasAll(view.GroupKind()) {
		return c
	}
	namespaces, open := r.scope(view, records)
	for _, namespace := range namespaces {
		gap, missing := gapIn(records, view, namespace)
		if missing && !r.plain.has(view, namespace) && !r.plainImplies(view, namespace, gap, &c) {
			c.Gaps = append(c.Gaps, gap)
		} else {
			c.Collected = append(c.Collected, namespace)
		}
	}
	home := homes[view.Group]
	if slices.Contains(c.Collected, home) && home != "" {
		c.Gaps, open = slices.DeleteFunc(c.Gaps, isNotCollected), false
	}
	switch rest, missing := gapIn(records, view, ""); {
	case open && missing && !r.plainImplies(view, "", rest, &c):
		c.Gaps = append(slices.DeleteFunc(c.Gaps, func(gap report.Gap) bool { return gap.Detail == rest.Detail }), rest)
		return c
	case missing && len(c.Gaps) > 1 && len(c.Collected) == 0 &&
		!slices.ContainsFunc(c.Gaps, func(gap report.Gap) bool { return gap.Detail != rest.Detail }):
		c.Gaps = []report.Gap{rest} // One line says as much as one for each namespace.
	}
	c.Collected = nil
	return c
}

func isNotCollected(gap report.Gap) bool { return gap.Cause == snapshot.NotCollected }

// scope returns the namespaces to account for, and whether there may be others.
func (r *reader) scope(view *snapshot.View, records []record) (namespaces []string, open bool) {
	if !view.Namespaced || view.Namespace != "" {
		return []string{view.Namespace}, false
	}
	known := maps.Clone(r.plain.namespaces)
	for _, b := range r.bundles {
		maps.Copy(known, b.namespaces)
	}
	for _, header := range r.snapshots {
		c := saved(header).of(view)
		for _, gap := range c.Gaps {
			known[gap.Namespace] = true
		}
		for _, namespace := range c.Collected {
			known[namespace] = true
		}
	}
	delete(known, "")
	open = len(known) == 0 || !slices.ContainsFunc(records, func(each record) bool { return each.knowsNamespaces(view) })
	return slices.Sorted(maps.Keys(known)), open
}

// gapIn returns the most telling gap, if every record has one.
func gapIn(records []record, view *snapshot.View, namespace string) (report.Gap, bool) {
	var gaps []report.Gap
	for _, each := range records {
		gap, missing := each.gap(view, namespace)
		if !missing {
			return report.Gap{}, false
		}
		gaps = append(gaps, gap)
	}
	rank := map[string]int{snapshot.Unreadable: 0, snapshot.Forbidden: 1, snapshot.NotCollected: 2}
	return slices.MinFunc(gaps, func(a, b report.Gap) int {
		return cmp.Or(rank[a.Cause]-rank[b.Cause], cmp.Compare(a.Detail, b.Detail), cmp.Compare(a.Collect, b.Collect))
	}), true
}

// plainHasAll tells whether the plain files hold what `kubectl get -A` would give: they have such objects, in every
// namespace where a bundle has any. Otherwise they speak only for their own namespaces.
func (r *reader) plainHasAll(kind schema.GroupKind) bool {
	own := r.plain.kinds[kind]
	for _, b := range r.bundles {
		for namespace := range b.kinds[kind] {
			if !own[namespace] {
				return false
			}
		}
	}
	return len(own) > 0
}

// plainImplies applies the rule for plain files where they show the pods: a kind that they lack is taken as empty.
// That holds in their namespaces, or everywhere if they show the nodes too, and never for budgets unless they have
// some.
func (r *reader) plainImplies(view *snapshot.View, namespace string, gap report.Gap, c *snapshot.Coverage) bool {
	pods, some := r.plain.kinds[podKind], len(r.plain.kinds[view.GroupKind()]) > 0
	if view.GroupKind() == budgetKind && !some || gap.Cause != snapshot.NotCollected {
		return false
	}
	implied := pods[namespace] || len(r.plain.kinds[nodeKind]) > 0 && r.plainHasAll(podKind)
	c.AssumedEmpty = c.AssumedEmpty || implied && r.builder.Count(view.GroupKind()) == 0
	return implied
}

// saved is a snapshot file as a record.
type saved snapshot.Header

func (s saved) of(view *snapshot.View) snapshot.Coverage {
	if c, ok := s.Coverage[view.ID]; ok {
		return c
	}
	gap := view.Gap("", snapshot.NotCollected, "the snapshot was saved without them")
	gap.Collect = "save the snapshot again with the flags of this run, or " + gap.Collect
	return snapshot.Coverage{Served: true, Gaps: []report.Gap{gap}}
}

func (s saved) serves(view *snapshot.View) bool { return s.of(view).Served }

func (s saved) knowsNamespaces(view *snapshot.View) bool {
	_, open := s.gap(view, "")
	return !open
}

func (s saved) gap(view *snapshot.View, namespace string) (report.Gap, bool) {
	c := s.of(view)
	at := slices.IndexFunc(c.Gaps, func(gap report.Gap) bool { return gap.Namespace == namespace || gap.Namespace == "" })
	if at < 0 || slices.Contains(c.Collected, namespace) {
		return report.Gap{}, false
	}
	gap := c.Gaps[at]
	gap.Namespace = namespace
	return gap, true
}

// meta merges what the sources know beside their objects. The time is that of the latest source.
func (r *reader) meta() snapshot.Meta {
	m := snapshot.Meta{CapturedAt: r.plain.newest, ServerVersion: r.plain.serverVersion, Facts: snapshot.Facts{}}
	add := func(at time.Time, version string, formats []string, facts snapshot.Facts) {
		if version != "" && (m.ServerVersion == "" || at.After(m.CapturedAt)) {
			m.ServerVersion = version
		}
		if at.After(m.CapturedAt) {
			m.CapturedAt = at
		}
		m.Formats = append(m.Formats, formats...)
		maps.Copy(m.Facts, facts)
	}
	for _, b := range r.bundles {
		add(cmp.Or(b.capturedAt, b.newest), b.serverVersion, []string{b.layout.name}, b.aleph.facts())
		maps.Copy(m.Facts, b.facts)
	}
	for _, header := range r.snapshots {
		add(header.Meta.CapturedAt, header.Meta.ServerVersion, header.Meta.Formats, header.Meta.Facts)
		m.Notes = append(m.Notes, header.Meta.Notes...)
		m.Live = m.Live || header.Meta.Live
	}
	m.Notes = slices.Concat(m.Notes, r.notes)
	m.Notes = slices.Compact(slices.Sorted(slices.Values(m.Notes)))
	m.Formats = slices.Compact(slices.Sorted(slices.Values(m.Formats)))
	return m
}
