package verify

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var volumes = &check.Check{
	ID:      "verify-volumes",
	Summary: "Every claim that was bound still has its volume, within reach of a node",
	Cause: "A volume can be lost with its node, be left in a zone without one, " +
		"or no longer attach when its driver has gone.",
	Evidence: "Each claim that was bound before: its phase and volume, that volume's phase, node affinity and " +
		"attachments. A claim that was deleted counts only while a pod still asks for it. A Longhorn volume that " +
		"has faulted since is a blocker, and one that has become degraded a warning.",
	Remedy: "Bring back a node that the volume can be used from, mend its driver, or restore it from a backup.",
	Needs:  []*snapshot.View{views.Nodes.View, views.Claims.View, views.Volumes.View},
	Uses:   []*snapshot.View{views.Pods.View, views.VolumeAttachments.View, views.LonghornVolumes.View},
	Run:    compareVolumes,
}

func compareVolumes(p *check.Pass) {
	compareLonghorn(p)
	if !inBoth(p, views.Claims.View, views.Volumes.View) {
		return
	}
	before := p.Settings.Before
	stuckBefore := unattached(before)
	stuckNow := unattached(p.Snapshot)
	for _, was := range views.Claims.List(before) {
		name := was.Spec.VolumeName
		// A generic ephemeral volume goes with its pod.
		owner := controllerOf(was)
		if was.Status.Phase != corev1.ClaimBound || owner != nil && owner.Kind == "Pod" {
			continue
		}
		reason, fault := volumeFault(p.Snapshot, was)
		if reason == "" && stuckNow[name] && !stuckBefore[name] {
			reason, fault = "not-attached", "has a volume that doesn't attach"
		}
		if reason == "" {
			continue
		}
		already, _ := volumeFault(before, was)
		if already == reason {
			continue
		}
		p.Report(check.Finding{
			Severity: report.Blocker, Reason: reason, Object: views.Claims.Ref(was),
			Message:  "The claim " + words.Name(was) + " " + fault,
			Evidence: []string{"it was bound to the volume " + name},
			Remedy: report.Remedy{
				Text:     "Delete nothing until you know where the data is. " + volumeRemedies[reason],
				Commands: []string{describe(&report.Object{Kind: views.Volumes.Kind, Name: name})},
			},
		})
	}
}

const restoreVolume = "If the old volume is still there, bind the claim to it again; otherwise restore a backup."

var volumeRemedies = map[string]string{
	"claim-gone":   restoreVolume,
	"unbound":      restoreVolume,
	"other-volume": restoreVolume,
	"failed":       restoreVolume,
	"out-of-reach": "Add a node that matches the volume's node affinity. " +
		"If it was on a removed node's disk, restore a backup.",
	"not-attached": "Read the log of its CSI driver.",
}

// volumeFault says what has become of a claim that was bound. Both are "" if it is well.
func volumeFault(s *snapshot.Snapshot, was *corev1.PersistentVolumeClaim) (reason, fault string) {
	claim := views.Claims.Get(s, was.Namespace, was.Name)
	asks := func(pod *corev1.Pod) bool { return !views.PodFinished(pod) && slices.Contains(claimsOf(pod), was.Name) }
	switch {
	case claim == nil && slices.ContainsFunc(views.Pods.In(s, was.Namespace), asks):
		return "claim-gone", "is gone, and a pod still asks for it"
	case claim == nil:
		return "", ""
	case claim.Status.Phase != corev1.ClaimBound:
		return "unbound", "is " + string(claim.Status.Phase) + ", and was bound"
	case claim.Spec.VolumeName != was.Spec.VolumeName:
		return "other-volume", "is bound to another volume, so it no longer has its data"
	}
	bound := views.Volumes.Get(s, "", claim.Spec.VolumeName)
	reaches := func(node *corev1.Node) bool { return volume.CheckNodeAffinity(bound, node.Labels) == nil }
	switch {
	case bound == nil || bound.Status.Phase == corev1.VolumeFailed:
		return "failed", "has a volume that has failed or is gone"
	case !slices.ContainsFunc(views.Nodes.List(s), reaches):
		return "out-of-reach", "has a volume that no node can use"
	}
	return "", ""
}

// unattached holds the volumes that are asked for on some node, and attached on none.
func unattached(s *snapshot.Snapshot) map[string]bool {
	stuck := map[string]bool{}
	for _, attachment := range views.VolumeAttachments.List(s) {
		name := attachment.Spec.Source.PersistentVolumeName
		if name == nil || attachment.DeletionTimestamp != nil {
			continue
		}
		if soFar, seen := stuck[*name]; soFar || !seen {
			stuck[*name] = !attachment.Status.Attached
		}
	}
	return stuck
}

func claimsOf(pod *corev1.Pod) []string {
	var names []string
	for _, v := range pod.Spec.Volumes {
		if v.PersistentVolumeClaim != nil {
			names = append(names, v.PersistentVolumeClaim.ClaimName)
		}
	}
	return names
}
