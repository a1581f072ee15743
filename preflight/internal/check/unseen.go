package check

import (
	"slices"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Sees tells whether the view's objects have the fields of a revision. If not, the check's result says so, and the
// check must conclude nothing from those fields.
func (p *Pass) Sees(view *snapshot.View, revision snapshot.Revision) bool {
	if view.Keeps(p.Snapshot, revision) {
		return true
	}
	note := describeRevision(view, revision)
	if slices.Contains(view.Lacks(p.Snapshot), revision) && !slices.Contains(p.notes, note) {
		p.Note("%s", note)
	}
	return false
}

// unseen returns the optional evidence that the check ran without, and what an older snapshot lacks of its views.
func (p *Pass) unseen() []string {
	lines := slices.Clone(p.notes)
	for _, view := range p.check.Views(p.Settings) {
		for _, revision := range view.Lacks(p.Snapshot) {
			line := describeRevision(view, revision)
			if !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func describeRevision(view *snapshot.View, revision snapshot.Revision) string {
	return "ran without " + string(revision) + " (" + view.Kind + "): an older preflight saved the snapshot"
}
