package sim

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Only its name and its path tell what a volume is for.
var (
	dataName    = regexp.MustCompile(`data|db|storage|store|wal|journal|volume`)
	scratchName = regexp.MustCompile(`tmp|temp(\b|dir|orary|late)|cache|scratch|logs?\b|\brun\b|sock|conf|home|shm|` +
		`cert|tls|plugin|\bbin\b|token|secret|istio|linkerd|script|work|share|empty|init|tool`)
	systemPath = regexp.MustCompile(`^/(dev|etc|lib|opt/cni|proc|run|sys|tmp|usr|` +
		`var/(cache|log|run|tmp|lib/(containerd|containers|docker|kubelet)))?(/|$)`)
	// logsOrSocket matches a volume's name or its path.
	logsOrSocket = regexp.MustCompile(`(\b|_)logs?$|sock(ets?)?$`)
)

// database matches the images of well-known databases.
var database = regexp.MustCompile(`(^|/)(cassandra|clickhouse-server|couchdb|elasticsearch|etcd|influxdb|kafka|` +
	`mariadb|minio|mongo|mongodb|mysql|opensearch|postgres|postgresql|prometheus|rabbitmq|zookeeper)([:@]|$)`)

func runsDatabase(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return database.MatchString(c.Image) })
}

// holdsData guesses from its name whether a volume holds data that matters. Likely is set where the pod has state,
// and no other place for it.
func holdsData(volumeName string, likely bool) bool {
	return (likely || dataName.MatchString(volumeName)) && !scratchName.MatchString(volumeName)
}

// UnclaimedVolumes returns the volumes without a claim in which a pod of this kind of workload seems to keep data: its
// emptyDirs, ephemeral volumes and hostPaths.
func UnclaimedVolumes(kind string, pod *corev1.Pod) []*corev1.Volume {
	var volumes []*corev1.Volume
	for i := range pod.Spec.Volumes {
		if v := &pod.Spec.Volumes[i]; keepsDataIn(kind, pod, v) {
			volumes = append(volumes, v)
		}
	}
	return volumes
}

func keepsDataIn(kind string, pod *corev1.Pod, v *corev1.Volume) bool {
	onDisk := v.EmptyDir != nil && v.EmptyDir.Medium == corev1.StorageMediumDefault
	if !onDisk && v.Ephemeral == nil && v.HostPath == nil {
		return false
	}
	// A pod with a claim keeps its state there. Of an operator's pod we don't know that it has any.
	claimless := !hasClaim(pod)
	if v.HostPath != nil {
		likely := claimless && (kind == "StatefulSet" || runsDatabase(&pod.Spec))
		return writesToFolder(&pod.Spec, v) && holdsData(v.Name, likely)
	}
	interchangeable := kind == "Deployment" || kind == "ReplicaSet" || kind == "ReplicationController"
	stateful := !interchangeable || claimless && runsDatabase(&pod.Spec)
	return stateful && holdsData(v.Name, kind == "StatefulSet" && claimless)
}

// writesToFolder tells whether a hostPath may hold the pod's own files, other than logs.
func writesToFolder(spec *corev1.PodSpec, v *corev1.Volume) bool {
	switch ptr.Deref(v.HostPath.Type, corev1.HostPathUnset) {
	case corev1.HostPathSocket, corev1.HostPathCharDev:
		return false
	}
	path := v.HostPath.Path
	harmless := systemPath.MatchString(path) || logsOrSocket.MatchString(path) || logsOrSocket.MatchString(v.Name)
	return !harmless && !views.ReadOnly(spec, v)
}

// bearsAnotherPod tells whether one more pod could use a volume without harm to its data. Shared is set where
// several pods run with it already.
func bearsAnotherPod(spec *corev1.PodSpec, v *corev1.Volume, shared bool) bool {
	switch {
	case !views.OutlivesPod(v):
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
