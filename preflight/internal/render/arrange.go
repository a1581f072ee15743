package render

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// An entry is a finding in its place among the others.
type entry struct {
	report.Finding
	// Cause is the finding that this one is a consequence of, or nil.
	Cause *report.Finding
	// Effects are folded beneath it: its consequences, each followed by its own.
	Effects []entry
	// Depth is 0 for a direct effect, 1 for an effect of that, and so on.
	Depth int
}

// A group is a run of entries that differ only in their object.
type group []entry

// arrange folds each effect beneath its cause, and groups what is left. An effect that is graver than its cause, or
// whose cause is waived, stands on its own, so that no blocker hides beneath something that may be ignored.
func arrange(findings []report.Finding) []group {
	all := withCauses(findings)
	beneath := map[string][]entry{}
	var standing []entry
	for _, e := range all {
		if e.folds() {
			beneath[e.CausedBy] = append(beneath[e.CausedBy], e)
		} else {
			standing = append(standing, e)
		}
	}
	var groups []group
	for i := range standing {
		e := &standing[i]
		e.Effects = takeEffects(beneath, e.Fingerprint, 0)
		if i == 0 || !alike(standing[i-1], *e) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], *e)
	}
	return groups
}

func withCauses(findings []report.Finding) []entry {
	byFingerprint := make(map[string]*report.Finding, len(findings))
	entries := make([]entry, len(findings))
	for i := range findings {
		byFingerprint[findings[i].Fingerprint] = &findings[i]
	}
	for i, f := range findings {
		entries[i].Finding = f
		if f.CausedBy != "" {
			entries[i].Cause = byFingerprint[f.CausedBy]
		}
	}
	return entries
}

var gravestFirst = []report.Severity{report.Blocker, report.Warning, report.Info}

func (e entry) folds() bool {
	return e.Cause != nil && e.Cause.Waiver == nil &&
		slices.Index(gravestFirst, e.Cause.Severity) <= slices.Index(gravestFirst, e.Severity)
}

func takeEffects(beneath map[string][]entry, fingerprint string, depth int) []entry {
	direct := beneath[fingerprint]
	delete(beneath, fingerprint)
	var effects []entry
	for _, e := range direct {
		e.Depth = depth
		effects = append(effects, e)
		effects = append(effects, takeEffects(beneath, e.Fingerprint, depth+1)...)
	}
	return effects
}

// alike is never true of a cause, which is always shown in full.
func alike(a, b entry) bool {
	return a.Check == b.Check && a.Severity == b.Severity && a.Reason == b.Reason && a.Rank == b.Rank &&
		a.PossibleStall == b.PossibleStall &&
		(a.Waiver == nil) == (b.Waiver == nil) && len(a.Effects)+len(b.Effects) == 0
}

// shown says how many findings of a group appear in full, and how many more as one line each.
var shown = map[report.Severity]struct{ full, brief int }{
	report.Blocker: {full: 3, brief: 20},
	report.Warning: {full: 1, brief: 3},
}

// split divides a group into the entries shown in full, those shown as one line, and the rest.
func (g group) split(verbose bool) (full, brief, rest group) {
	if verbose {
		return g, nil, nil
	}
	limit := shown[g[0].Severity]
	first := min(limit.full, len(g))
	second := min(limit.full+limit.brief, len(g))
	return g[:first], g[first:second], g[second:]
}

// blockingCauses counts the blockers that are no effect of another.
func blockingCauses(groups []group) int {
	count := 0
	for _, g := range groups {
		if g[0].Severity == report.Blocker && g[0].Waiver == nil {
			count += len(g)
		}
	}
	return count
}
