// Package verify holds the checks that compare a cluster with an earlier snapshot of it. They report only what has
// got worse: what was broken before, or was changed on purpose, is no regression.
package verify

import (
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

// VersionsCheck is the id of the one comparison whose blockers are no regression: they say that the upgrade is not
// over.
const VersionsCheck = "verify-versions"

// Checks returns the comparisons, in the order in which to mend what they find. They read Settings.Before.
func Checks() []*check.Check {
	return []*check.Check{nodes, versions, volumes, crashLoops, workloads, jobs, webhooks, apis, platformHealth}
}

// SameCluster refuses two snapshots that are evidently of different clusters, where nothing could be compared.
func SameCluster(before, now *snapshot.Snapshot) error {
	was := ClusterUID(before)
	is := ClusterUID(now)
	if was != "" && is != "" && was != is {
		return errors.New("the earlier snapshot is of another cluster: the UIDs of their kube-system namespaces differ")
	}
	if allDiffer(views.Nodes.View, before, now) && allDiffer(views.Deployments.View, before, now) {
		return errors.New("the earlier snapshot is of another cluster: they have no Node and no Deployment in common")
	}
	return nil
}

// ClusterUID returns the UID of the kube-system namespace, which lasts as long as the cluster, or "" if it was not
// read.
func ClusterUID(s *snapshot.Snapshot) string {
	namespace := views.Namespaces.Get(s, "", metav1.NamespaceSystem)
	if namespace == nil {
		return ""
	}
	return string(namespace.UID)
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
		gaps := before.Gaps(view, "")
		lacking := ""
		switch {
		case len(gaps) > 0:
			lacking = strings.Join(slices.Compact(check.DescribeGaps(gaps)), "; ")
		case before.Coverage(view).AssumedEmpty && view.Present(p.Snapshot):
			reportLeftOut(p, view)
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

// reportLeftOut is for a kind that only the later side has. The comparison goes on, since what it finds still holds.
func reportLeftOut(p *check.Pass, view *snapshot.View) {
	kind := view.GroupKind().String()
	objects := view.Objects(p.Snapshot)
	old := slices.IndexFunc(objects, func(object metav1.Object) bool { return predates(object, p.Settings.Before) })
	// A Job records when it failed, so it needs no earlier copy.
	if old < 0 || view.Optional || view == views.Jobs.View {
		p.Note("the earlier snapshot has no %s, so all were taken to be new", kind)
		return
	}
	p.Unknown("the earlier snapshot has no %s, although %s is not newer than it", kind, words.Name(objects[old]))
}

// predates tells whether an object may have been there when a snapshot was taken.
func predates(object metav1.Object, s *snapshot.Snapshot) bool {
	return s.CapturedAt.IsZero() || !object.GetCreationTimestamp().After(s.CapturedAt)
}
