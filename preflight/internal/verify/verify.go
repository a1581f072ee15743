// Package verify holds the checks that compare a cluster with an earlier snapshot of it. They report only what has
// got worse: what was broken before, or was changed on purpose, is no regression.
package verify

import (
	"errors"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Checks returns the comparisons, in the order in which to mend what they find. They read Settings.Before.
func Checks() []*check.Check {
	return []*check.Check{nodes, versions, volumes, crashLoops, workloads, jobs, webhooks, apis}
}

// SameCluster refuses two snapshots that are evidently of different clusters, where nothing could be compared.
func SameCluster(before, now *snapshot.Snapshot) error {
	was := views.Namespaces.Get(before, "", "kube-system")
	is := views.Namespaces.Get(now, "", "kube-system")
	if was != nil && is != nil && was.UID != "" && is.UID != "" && was.UID != is.UID {
		return errors.New("the earlier snapshot is of another cluster: the UIDs of their kube-system namespaces differ")
	}
	if allDiffer(views.Nodes.View, before, now) && allDiffer(views.Deployments.View, before, now) {
		return errors.New("the earlier snapshot is of another cluster: they have no Node and no Deployment in common")
	}
	return nil
}

// allDiffer tells whether both snapshots have objects of a view, and their UIDs show that none is in both.
func allDiffer(view *snapshot.View, before, now *snapshot.Snapshot) bool {
	for _, object := range view.Objects(now) {
		earlier := view.Object(before, object.GetNamespace(), object.GetName())
		if object.GetUID() == "" || earlier != nil && (earlier.GetUID() == "" || earlier.GetUID() == object.GetUID()) {
			return false
		}
	}
	return len(view.Objects(before)) > 0 && len(view.Objects(now)) > 0
}

// inBoth makes the check unknown where either side lacks one of these kinds, and tells whether both have them.
// A plain file that leaves out a kind which the other side has shows nothing about it.
func inBoth(p *check.Pass, wanted ...*snapshot.View) bool {
	before := p.Settings.Before
	whole := p.Require(wanted...)
	for _, view := range wanted {
		kind := view.GroupKind().String()
		gaps := before.Gaps(view, "")
		lacking := ""
		switch {
		case len(gaps) > 0:
			lacking = strings.Join(slices.Compact(check.DescribeGaps(gaps)), "; ")
		case before.Coverage(view).AssumedEmpty && view.Present(p.Snapshot):
			p.Note("the earlier snapshot has no %s, so all were taken to be new", kind)
		case p.LeftOut(view) && view.Present(before):
			p.Missing(view, "", "the earlier snapshot has them, and this input has none")
			whole = false
		}
		switch {
		case lacking != "" && view.Optional:
			p.Note("the earlier snapshot lacks %s", lacking)
		case lacking != "":
			p.Unknown("the earlier snapshot lacks %s", lacking)
		}
		whole = whole && lacking == ""
	}
	return whole
}
