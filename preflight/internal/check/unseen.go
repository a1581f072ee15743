package check

import "slices"

// unseen returns the optional evidence that the check ran without, and what an older snapshot lacks of its views.
func (p *Pass) unseen() []string {
	lines := slices.Clone(p.notes)
	for _, view := range p.check.Views(p.Settings) {
		for _, revision := range view.Lacks(p.Snapshot) {
			line := "ran without " + string(revision) + " (" + view.Kind + "): an older preflight saved the snapshot"
			if !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}
