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

// selfRefilling matches the images of programs that are commonly run without claims, and copy their state from each
// other.
var selfRefilling = regexp.MustCompile(`(^|/)(alertmanager|redis|valkey)([:@]|$)`)

func runs(pod *corev1.Pod, image *regexp.Regexp) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return image.MatchString(c.Image) })
}

// reportUnclaimedData finds pods that keep their state on the node, without a claim. Uprooted is set where the
// roll places one of them on another node.
func reportUnclaimedData(pass *check.Pass, workload *report.Object, evictions []sim.Eviction, uprooted bool) {
	first := evictions[0]
	if first.Bare || first.Job || views.OfPlatform(workload.Namespace) {
		return
	}
	newDisk := slices.ContainsFunc(evictions, func(e sim.Eviction) bool { return losesDisk(pass, e.Node) })
	lines := describeUnclaimed(workload.Kind, first.Pod, newDisk, uprooted)
	if lines == nil {
		return
	}
	severity := report.Warning
	if len(evictions) > 1 && runs(first.Pod, selfRefilling) {
		severity = report.Info
	}
	remedy := "Put the data on a claim."
	if uprooted && !newDisk {
		remedy = "Put the data on a claim, or tie each pod to the node that has its folder."
	}
	pass.Report(check.Finding{
		Severity: severity, Reason: "unclaimed-data", Object: workload, Evidence: words.ClipLines(lines),
		Message: fmt.Sprintf("%s keeps data on its nodes, and the upgrade brings %s back empty",
			workload, words.Count(len(evictions), "pod")),
		Remedy: report.Remedy{Text: remedy + " If the pods refill each other, " +
			"make sure that each is Ready only once it has, and that a budget lets one go at a time."},
	})
}

// describeUnclaimed returns a line for each volume whose data goes with a pod of this kind of workload.
func describeUnclaimed(kind string, pod *corev1.Pod, newDisk, uprooted bool) []string {
	var lines []string
	for _, v := range sim.UnclaimedVolumes(kind, pod) {
		switch {
		case v.EmptyDir != nil:
			lines = append(lines, "volume "+v.Name+" is an emptyDir, which is deleted with its pod")
		case v.Ephemeral != nil:
			lines = append(lines, "volume "+v.Name+" is ephemeral, and is deleted with its pod")
		case newDisk:
			lines = append(lines,
				fmt.Sprintf("volume %s is the folder %s of a node whose disk is not kept", v.Name, v.HostPath.Path))
		case uprooted:
			lines = append(lines, fmt.Sprintf("volume %s is the folder %s of its node, and the new pod lands on another; "+
				"the data stays behind, unless every node mounts the same share there", v.Name, v.HostPath.Path))
		}
	}
	return lines
}
