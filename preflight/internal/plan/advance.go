package plan

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// advance returns the cluster as a hop leaves it: with the target's versions, and its nodes in service. Pods stay
// where they are. Where a roll will put them is a guess, and no finding should rest on one.
func advance(s *snapshot.Snapshot, hop *upgrade.Hop) *snapshot.Snapshot {
	target := hop.TargetKubernetes
	var edits []snapshot.Edit
	for _, node := range hop.Nodes {
		node = node.DeepCopy()
		node.Status.NodeInfo.KubeletVersion = renumber(node.Status.NodeInfo.KubeletVersion, target)
		if hop.Evicts(node) && views.NodeReady(node) {
			node.Spec.Unschedulable = false
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
				return taint.Key == corev1.TaintNodeUnschedulable
			})
		}
		edits = append(edits, views.Nodes.Put(node))
	}
	for _, pod := range views.Pods.In(s, "kube-system") {
		follows := slices.ContainsFunc(upgrade.Followers, func(name string) bool { return views.RunsComponent(pod, name) })
		if follows && len(pod.Spec.Containers) > 0 {
			pod = pod.DeepCopy()
			pod.Spec.Containers[0].Image = retag(pod.Spec.Containers[0].Image, target)
			edits = append(edits, views.Pods.Put(pod))
		}
	}
	next := s.With(edits...)
	next.ServerVersion = renumber(s.ServerVersion, target)
	return next
}

var leadingNumbers = regexp.MustCompile(`^v?\d+(\.\d+)+`)

// renumber keeps what follows a version's numbers, since that shows the platform.
func renumber(version string, to upgrade.Version) string {
	if !to.Known() || upgrade.ParseVersion(version).Reaches(to) {
		return version
	}
	return leadingNumbers.ReplaceAllLiteralString(version, "v"+strings.TrimPrefix(leadingNumbers.FindString(to.Text), "v"))
}

func retag(image string, to upgrade.Version) string {
	image, _, _ = strings.Cut(image, "@")
	tag := strings.LastIndex(image, ":") + 1
	return image[:tag] + renumber(image[tag:], to)
}
