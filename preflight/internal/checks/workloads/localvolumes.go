package workloads

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// localVolume is a bound volume whose data is on nodes that all lose their disks.
type localVolume struct {
	volume *corev1.PersistentVolume
	nodes  []*corev1.Node
	// doubt is empty where the data is surely lost.
	doubt string
}

func reportLocalVolumes(pass *check.Pass) {
	if !slices.ContainsFunc(pass.Hop.Nodes, func(node *corev1.Node) bool { return losesDisk(pass, node) }) {
		return
	}
	type claimKey struct{ namespace, name string }
	mounters := map[claimKey]*corev1.Pod{}
	var unseen []string
	for _, pod := range views.Pods.List(pass.Snapshot) {
		if views.PodFinished(pod) {
			continue
		}
		for _, name := range claimsOf(pod) {
			mounters[claimKey{pod.Namespace, name}] = pod
			if pod.Status.Phase == corev1.PodRunning && !hasVolume(pass, pod.Namespace, name) {
				unseen = append(unseen, pod.Namespace+"/"+name)
			}
		}
	}
	if unseen != nil {
		slices.Sort(unseen)
		pass.Note("ran without the volumes of %s, which may be local", words.List(slices.Compact(unseen)))
	}
	hosts := indexHosts(pass)
	var byWorkload grouped[localVolume]
	for _, claim := range views.Claims.List(pass.Snapshot) {
		volume := views.Volumes.Get(pass.Snapshot, "", claim.Spec.VolumeName)
		if volume == nil || claim.DeletionTimestamp != nil || isEphemeral(claim) {
			continue
		}
		pod := mounters[claimKey{claim.Namespace, claim.Name}]
		local, lost := locate(pass, hosts, volume, pod)
		switch {
		case !lost:
		case pod != nil:
			byWorkload.add(workloadOf(pass.Snapshot, pod), local)
		default:
			byWorkload.add(*views.Claims.Ref(claim), local)
		}
	}
	for workload, volumes := range byWorkload.all {
		pass.Report(describeLocal(pass, workload, volumes))
	}
}

func hasVolume(pass *check.Pass, namespace, name string) bool {
	claim := views.Claims.Get(pass.Snapshot, namespace, name)
	return claim != nil && views.Volumes.Get(pass.Snapshot, "", claim.Spec.VolumeName) != nil
}

func losesDisk(pass *check.Pass, node *corev1.Node) bool {
	return pass.Hop.Removes(node) || pass.Hop.FateOf(node) == upgrade.Reimaged
}

func isEphemeral(claim *corev1.PersistentVolumeClaim) bool {
	owner := metav1.GetControllerOfNoCopy(claim)
	return owner != nil && owner.Kind == "Pod"
}

// indexHosts finds a node by its name, or by its hostname label where that differs.
func indexHosts(pass *check.Pass) map[string]*corev1.Node {
	hosts := map[string]*corev1.Node{}
	for _, node := range views.Nodes.List(pass.Snapshot) {
		hosts[node.Labels[corev1.LabelHostname]] = node
		hosts[node.Name] = node
	}
	delete(hosts, "")
	return hosts
}

// locate tells whether the upgrade takes away every node that has the volume's data. The pod, which mounts it, may
// be nil.
func locate(
	pass *check.Pass, hosts map[string]*corev1.Node, volume *corev1.PersistentVolume, pod *corev1.Pod,
) (local localVolume, lost bool) {
	local = localVolume{volume: volume, nodes: namedNodes(hosts, volume)}
	if len(local.nodes) == 0 && pod != nil && hosts[pod.Spec.NodeName] != nil {
		if volume.Spec.Local != nil || volume.Spec.HostPath != nil {
			local.nodes = []*corev1.Node{hosts[pod.Spec.NodeName]}
			local.doubt = "whether its path is a disk of the node, or a mount that every node has"
		}
	}
	if len(local.nodes) == 0 ||
		slices.ContainsFunc(local.nodes, func(n *corev1.Node) bool { return !losesDisk(pass, n) }) {
		return local, false
	}
	switch {
	case !pass.Hop.Removes(local.nodes[0]):
		local.doubt = "whether it is on a disk that survives the reimaging of its node"
	case len(local.nodes) > 1:
		local.doubt = "whether its driver copies it to the new nodes in time"
	}
	return local, true
}

// namedNodes returns the nodes that a volume's affinity names. It returns none if the affinity also allows others, as
// that of a zonal disk does.
func namedNodes(hosts map[string]*corev1.Node, volume *corev1.PersistentVolume) []*corev1.Node {
	if volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
		return nil
	}
	required := volume.Spec.NodeAffinity.Required
	selector := nodeaffinity.NewLazyErrorNodeSelector(required)
	var nodes []*corev1.Node
	for _, term := range required.NodeSelectorTerms {
		byName := false
		for _, rule := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			for _, value := range rule.Values {
				node := hosts[value]
				if rule.Operator != corev1.NodeSelectorOpIn || node == nil && rule.Key != corev1.LabelHostname {
					continue
				}
				byName = true
				if node != nil && matches(selector, node) && !slices.Contains(nodes, node) {
					nodes = append(nodes, node)
				}
			}
		}
		if !byName {
			return nil
		}
	}
	return nodes
}

func matches(selector *nodeaffinity.LazyErrorNodeSelector, node *corev1.Node) bool {
	matched, _ := selector.Match(node) // A term that doesn't parse matches nothing.
	return matched
}

func describeLocal(pass *check.Pass, workload *report.Object, volumes []localVolume) check.Finding {
	var lines []string
	for _, local := range volumes {
		fate := "deletes"
		if !pass.Hop.Removes(local.nodes[0]) {
			fate = "reimages"
		}
		lines = append(lines, fmt.Sprintf("volume %s is on %s, which %s %s",
			local.volume.Name, words.List(words.Names(local.nodes)), pass.Hop.GroupOf(local.nodes[0]).Upgrader.Title(), fate))
	}
	f := check.Finding{
		Severity: report.Blocker, Reason: "local-volume", Object: workload, Evidence: words.ClipLines(lines),
		Remedy: report.Remedy{Text: "Move the data to network storage, or upgrade these nodes in place. If the workload " +
			"rebuilds a lost member, replace one node at a time: delete that member's claim, and wait until it has caught up."},
	}
	will := "will"
	if !slices.ContainsFunc(volumes, func(local localVolume) bool { return local.doubt == "" }) {
		f.Severity = report.Warning
		f.Evidence = append(f.Evidence, "not certain: it depends on "+volumes[0].doubt)
		will = "may"
	}
	f.Message = fmt.Sprintf("%s %s lose the data of %s, since the upgrade doesn't keep %s", workload, will,
		words.Count(len(volumes), "local volume"), words.Pick(len(volumes), "its node's disks", "their nodes' disks"))
	return f
}
