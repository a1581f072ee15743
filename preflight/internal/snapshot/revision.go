package snapshot

import (
	"fmt"
	"slices"
)

// Revision names what a view started to keep after its first release, in words for a report: "security contexts".
// In a snapshot that was saved before, those fields are empty whatever the cluster had.
type Revision string

// Keeps tells whether the snapshot's objects have the fields of one of the view's Revisions.
func (v *View) Keeps(s *Snapshot, revision Revision) bool {
	at := slices.Index(v.Revisions, revision)
	if at < 0 {
		panic(fmt.Sprintf("%q is not among the revisions of the view %s", revision, v.ID))
	}
	return at < s.tables[v.ID].revision
}

// Lacks returns the view's revisions that are newer than the snapshot. Where the snapshot is known to have no such
// object, it lacks nothing.
func (v *View) Lacks(s *Snapshot) []Revision {
	t := s.tables[v.ID]
	if len(t.objects) == 0 {
		return nil
	}
	return v.Revisions[min(t.revision, len(v.Revisions)):]
}

// holdBack notes that some of a view's objects come from a file of that revision.
func (b *Builder) holdBack(view *View, revision int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.revisions[view.ID] = max(0, min(b.revisions[view.ID], revision))
}
