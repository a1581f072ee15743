package sim

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

func runs(containers []corev1.Container, image *regexp.Regexp) bool {
	return slices.ContainsFunc(containers, func(c corev1.Container) bool { return image.MatchString(c.Image) })
}

// runsDatabase knows a database by its image, or by a volume with a name such as pgdata.
func runsDatabase(spec *corev1.PodSpec) bool {
	hasPrometheus := runs(spec.Containers, prometheusImage)
	givesItAway := func(v corev1.Volume) bool {
		return mayHoldFiles(spec, &v) && (hasPrometheus || hasWord(v.Name, databaseWord)) && purposeOf(v.Name) == forData
	}
	return runs(spec.Containers, databaseImage) || hasPrometheus && runs(spec.Containers[:1], prometheusImage) ||
		slices.ContainsFunc(spec.Volumes, givesItAway)
}

// UnclaimedVolumes returns the volumes without a claim in which a pod of this kind of workload seems to keep data: its
// emptyDirs, ephemeral volumes and hostPaths.
func UnclaimedVolumes(kind string, pod *corev1.Pod) []*corev1.Volume {
	var candidates []*corev1.Volume
	for i := range pod.Spec.Volumes {
		if v := &pod.Spec.Volumes[i]; mayHoldFiles(&pod.Spec, v) {
			candidates = append(candidates, v)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	// A pod with a claim keeps its state there. Of an operator's pod we don't know that it has any.
	claimless := !hasClaim(pod)
	database := claimless && runsDatabase(&pod.Spec)
	interchangeable := kind == "Deployment" || kind == "ReplicaSet" || kind == "ReplicationController"
	keepsData := func(v *corev1.Volume) bool {
		if interchangeable && !database && v.HostPath == nil {
			return false
		}
		switch purposeOf(v.Name) {
		case forData:
			return true
		case unstated:
			return database || claimless && kind == "StatefulSet"
		case forScratch:
			return database && !hasBetterPlace(&pod.Spec)
		default:
			return false
		}
	}
	return slices.DeleteFunc(candidates, func(v *corev1.Volume) bool { return !keepsData(v) })
}

// keepsDataOnHost tells whether a hostPath is among a pod's unclaimed volumes. Most pods have no hostPath at all.
func keepsDataOnHost(kind string, pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil }) &&
		slices.ContainsFunc(UnclaimedVolumes(kind, pod), func(v *corev1.Volume) bool { return v.HostPath != nil })
}

// hasBetterPlace tells whether a pod has a volume for its data that is not named like scratch space.
func hasBetterPlace(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool {
		if mayHoldFiles(spec, &v) {
			return purposeOf(v.Name) >= unstated
		}
		return !bearsAnotherPod(spec, &v, false) // It writes to an inline disk or share.
	})
}

// mayHoldFiles tells whether a volume is one that a pod writes to, and that doesn't follow it to another node.
func mayHoldFiles(spec *corev1.PodSpec, v *corev1.Volume) bool {
	if v.HostPath != nil {
		return writesToFolder(spec, v)
	}
	return v.Ephemeral != nil || v.EmptyDir != nil && v.EmptyDir.Medium == corev1.StorageMediumDefault
}

// writesToFolder tells whether a hostPath may hold the pod's own files, other than logs.
func writesToFolder(spec *corev1.PodSpec, v *corev1.Volume) bool {
	switch ptr.Deref(v.HostPath.Type, corev1.HostPathUnset) {
	case corev1.HostPathSocket, corev1.HostPathCharDev:
		return false
	}
	path := v.HostPath.Path
	harmless := belongsToNode(path) || logsOrSocket.MatchString(path) || logsOrSocket.MatchString(v.Name)
	return !harmless && !views.ReadOnly(spec, v)
}

// bearsAnotherPod tells whether one more pod could use a volume without harm to its data. Shared is set where
// several pods run with it already.
func bearsAnotherPod(spec *corev1.PodSpec, v *corev1.Volume, shared bool) bool {
	switch {
	case !views.OutlivesPod(v), v.CSI != nil && hasWord(v.CSI.Driver, perPodDriver):
		return true
	case v.HostPath != nil:
		return !writesToFolder(spec, v)
	case v.NFS != nil, v.CephFS != nil, v.Glusterfs != nil, v.AzureFile != nil, v.CSI != nil, v.FlexVolume != nil:
		return shared || views.ReadOnly(spec, v)
	case v.ISCSI != nil, v.FC != nil, v.RBD != nil, v.GCEPersistentDisk != nil:
		return views.ReadOnly(spec, v)
	}
	return false // Any other disk is attached to one node at a time.
}
