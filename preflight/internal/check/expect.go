package check

import "github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"

// Expects tells whether the cluster has objects of a view, or must be taken to have them: it runs the platform that
// they belong to, and the source did not read them.
func (p *Pass) Expects(view *snapshot.View) bool {
	return view.Present(p.Snapshot) || p.Hop.Ships(view) && !view.Complete(p.Snapshot)
}

// LeftOut tells whether a plain file has none of a kind, which is then only assumed to be empty.
func (p *Pass) LeftOut(view *snapshot.View) bool { return p.Snapshot.Coverage(view).AssumedEmpty }
