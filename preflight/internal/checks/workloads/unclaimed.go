package workloads

import (
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

var systemPath = regexp.MustCompile(`^/(dev|etc|lib|opt/cni|proc|run|sys|tmp|usr|` +
	`var/(cache|log|run|tmp|lib/(containerd|containers|docker|kubelet)))?(/|$)`)

// These match the images of well-known programs. Some are commonly run without claims, and copy their state from each
// other.
var (
	database = regexp.MustCompile(`(^|/)(cassandra|clickhouse-server|couchdb|elasticsearch|etcd|influxdb|kafka|mariadb|` +
		`minio|mongo|mongodb|mysql|opensearch|postgres|postgresql|prometheus|rabbitmq|zookeeper)([:@]|$)`)
	selfRefilling = regexp.MustCompile(`(^|/)(alertmanager|redis|valkey)([:@]|$)`)
)

func runs(pod *corev1.Pod, image *regexp.Regexp) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return image.MatchString(c.Image) })
}

// reportUnclaimedData finds pods that keep their state on the node, without a claim.
func reportUnclaimedData(pass *check.Pass, workload *report.Object, evictions []sim.Eviction) {
	first := evictions[0]
	if first.Bare || first.Job || views.OfPlatform(workload.Namespace) {
		return
	}
	newDisk := slices.ContainsFunc(evictions, func(e sim.Eviction) bool { return losesDisk(pass, e.Node) })
	lines := describeUnclaimed(workload.Kind, first.Pod, newDisk)
	if lines == nil {
		return
	}
	severity := report.Warning
	if len(evictions) > 1 && runs(first.Pod, selfRefilling) {
		severity = report.Info
	}
	pass.Report(check.Finding{
		Severity: severity, Reason: "unclaimed-data", Object: workload, Evidence: words.ClipLines(lines),
		Message: fmt.Sprintf("%s keeps data on its nodes, and the upgrade brings %s back empty",
			workload, words.Count(len(evictions), "pod")),
		Remedy: report.Remedy{Text: "Put the data on a claim. If the pods refill each other, " +
			"make sure that each is Ready only once it has, and that a budget lets one go at a time."},
	})
}

// describeUnclaimed returns a line for each volume whose data goes with a pod of this kind of workload.
func describeUnclaimed(kind string, pod *corev1.Pod, newDisk bool) []string {
	// A pod with a claim keeps its state there. Of an operator's pod we don't know that it has any.
	claimless := len(claimsOf(pod)) == 0
	surely := kind == "StatefulSet" && claimless
	interchangeable := slices.Contains([]string{"Deployment", "ReplicaSet", "ReplicationController"}, kind)
	stateful := !interchangeable || claimless && runs(pod, database)

	var lines []string
	for i := range pod.Spec.Volumes {
		v := &pod.Spec.Volumes[i]
		switch {
		case !sim.HoldsData(v.Name, surely):
		case stateful && v.EmptyDir != nil && v.EmptyDir.Medium == corev1.StorageMediumDefault:
			lines = append(lines, "volume "+v.Name+" is an emptyDir, which is deleted with its pod")
		case stateful && v.Ephemeral != nil:
			lines = append(lines, "volume "+v.Name+" is ephemeral, and is deleted with its pod")
		case v.HostPath != nil && newDisk && !systemPath.MatchString(v.HostPath.Path):
			lines = append(lines, fmt.Sprintf("volume %s is the folder %s of a node whose disk is not kept", v.Name, v.HostPath.Path))
		}
	}
	return lines
}
