package machines

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// findHeldVolumes finds Machines whose deletion will wait for a volume that a DaemonSet's pod never lets go.
func findHeldVolumes(p *check.Pass, byNode map[string]*views.CAPIMachine) {
	if len(byNode) == 0 {
		return
	}
	attached := attachedVolumes(p)
	held := map[string][]string{}
	for _, pod := range views.Pods.List(p.Snapshot) {
		m := byNode[pod.Spec.NodeName]
		if m == nil || pod.Spec.NodeName == "" || !waitsForVolumes(m) || views.PodFinished(pod) {
			continue
		}
		if owner := metav1.GetControllerOfNoCopy(pod); owner == nil || owner.Kind != "DaemonSet" {
			continue
		}
		for _, volume := range volumesOf(p, pod) {
			if attached(volume, pod.Spec.NodeName) {
				held[pod.Spec.NodeName] = append(held[pod.Spec.NodeName],
					fmt.Sprintf("the DaemonSet pod %s keeps %s attached", words.Name(pod), volume))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(held)) {
		if node := views.Nodes.Get(p.Snapshot, "", name); node == nil || !p.Hop.Upgrades(node) {
			continue
		}
		m := byNode[name]
		p.Report(check.Finding{
			Severity: report.Blocker, Reason: "volume-never-detaches", Object: views.CAPIMachines.Ref(m),
			Message: fmt.Sprintf("deleting Machine %s will wait for ever for a volume to leave %s, "+
				"since no drain evicts a DaemonSet's pod", words.Name(m), name),
			Evidence: append(held[name], "the Machine has no nodeVolumeDetachTimeout"),
			Remedy: report.Remedy{
				Text: "Set nodeVolumeDetachTimeout in the Machine's template, " +
					"upgrade Cluster API to 1.9 or later, or exempt this Machine from the wait.",
				Commands: []string{kubectl(views.CAPIMachines.View, m, "annotate", skipDetach+"=true")},
			},
		})
	}
}

const skipDetach = "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach"

// waitsForVolumes is false from Cluster API 1.9 on, which ignores the volumes of pods that it doesn't drain, and
// for Rancher's Machines, which are upgraded in place.
func waitsForVolumes(m *views.CAPIMachine) bool {
	_, exempt := m.Annotations[skipDetach]
	limited := m.Spec.NodeVolumeDetachTimeout != "" && m.Spec.NodeVolumeDetachTimeout != "0s" ||
		m.Spec.Deletion.NodeVolumeDetachTimeoutSeconds > 0
	recent := m.APIVersion == "cluster.x-k8s.io/v1beta2" || m.Status.V1Beta2 != nil
	return !exempt && !limited && !recent && m.Labels["rke.cattle.io/cluster-name"] == ""
}

func volumesOf(p *check.Pass, pod *corev1.Pod) (volumes []string) {
	for i := range pod.Spec.Volumes {
		v := &pod.Spec.Volumes[i]
		name := pod.Name + "-" + v.Name
		if v.PersistentVolumeClaim != nil {
			name = v.PersistentVolumeClaim.ClaimName
		} else if v.Ephemeral == nil {
			continue
		}
		if claim := views.Claims.Get(p.Snapshot, pod.Namespace, name); claim != nil {
			volumes = append(volumes, claim.Spec.VolumeName)
		} else {
			p.Missing(views.Claims.View, pod.Namespace, "the claim %s of pod %s is missing", name, pod.Name)
		}
	}
	return volumes
}

// attachedVolumes goes by VolumeAttachments.
// Where the input has none, a CSI volume for a single node counts as attached.
func attachedVolumes(p *check.Pass) func(volume, node string) bool {
	known := map[[2]string]bool{}
	for _, attachment := range views.VolumeAttachments.List(p.Snapshot) {
		if volume := attachment.Spec.Source.PersistentVolumeName; volume != nil {
			known[[2]string{*volume, attachment.Spec.NodeName}] = true
		}
	}
	view := views.VolumeAttachments.View
	read := view.Complete(p.Snapshot) && !p.Snapshot.Coverage(view).AssumedEmpty
	return func(name, node string) bool {
		if read || len(known) > 0 {
			return known[[2]string{name, node}]
		}
		volume := views.Volumes.Get(p.Snapshot, "", name)
		return volume != nil && volume.Spec.CSI != nil && !slices.Contains(volume.Spec.AccessModes, corev1.ReadWriteMany)
	}
}
