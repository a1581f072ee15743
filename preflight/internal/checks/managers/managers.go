// Package managers checks that the control plane can lose one node at a time.
package managers

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Checks returns this package's checks.
func Checks() []*check.Check { return []*check.Check{managerCount, etcdQuorum} }

func nodesWhere(s *snapshot.Snapshot, keep func(*corev1.Node) bool) []*corev1.Node {
	return slices.DeleteFunc(slices.Clone(views.Nodes.List(s)), func(node *corev1.Node) bool { return !keep(node) })
}

func hasEtcdRole(node *corev1.Node) bool { return views.HasRole(node, "etcd") }

func skipHosted(p *check.Pass) string {
	switch {
	case p.Hop.Hosted:
		return "the control plane of " + p.Hop.Title + " is hosted outside the cluster"
	case !p.Hop.NeverHosted && !upgrade.ManagersInSight(p.Snapshot):
		return "no Node has a control-plane role, so the control plane is hosted outside the cluster"
	}
	return ""
}

// visible makes the check unknown where the platform has manager Nodes and the snapshot shows none.
func visible(p *check.Pass) bool {
	found := upgrade.ManagersInSight(p.Snapshot)
	if !found {
		p.Missing(views.Nodes.View, "", "no manager is among the Nodes that were read")
	}
	return found
}

// severity is lower when --nodes leaves the managers alone.
func severity(p *check.Pass) report.Severity {
	if slices.ContainsFunc(p.Hop.Nodes, views.IsManager) {
		return report.Blocker
	}
	return report.Warning
}

// etcdPods returns the etcd members' pods by node.
func etcdPods(s *snapshot.Snapshot) map[string]*corev1.Pod {
	byNode := map[string]*corev1.Pod{}
	for _, pod := range slices.Concat(views.Pods.In(s, "kube-system"), views.Pods.In(s, "openshift-etcd")) {
		static := pod.Labels["tier"] == "control-plane" || pod.Annotations[corev1.MirrorPodAnnotationKey] != ""
		if static && pod.Labels["component"] == "etcd" || pod.Namespace == "openshift-etcd" && pod.Labels["app"] == "etcd" {
			byNode[pod.Spec.NodeName] = pod
		}
	}
	return byNode
}

// departed returns the members that etcd had when its newest member joined, and that have no Node now. kubeadm writes
// the members of that moment into the joining member's --initial-cluster, so the newest names all who remain.
func departed(s *snapshot.Snapshot, managers []*corev1.Node) (names []string, witness *corev1.Pod) {
	pods := etcdPods(s)
	for _, node := range managers {
		pod := pods[node.Name]
		listed := initialCluster(pod)
		gone := slices.DeleteFunc(slices.Clone(listed), func(name string) bool {
			return slices.ContainsFunc(managers, func(manager *corev1.Node) bool { return manager.Name == name })
		})
		if len(listed)-len(gone) == len(managers) && (witness == nil || len(gone) < len(names)) {
			names, witness = gone, pod
		}
	}
	return names, witness
}

func initialCluster(pod *corev1.Pod) []string {
	if pod == nil || len(pod.Spec.Containers) == 0 {
		return nil
	}
	var names []string
	for _, arg := range pod.Spec.Containers[0].Args {
		if list, ok := strings.CutPrefix(arg, "--initial-cluster="); ok {
			for member := range strings.SplitSeq(list, ",") {
				name, _, _ := strings.Cut(member, "=")
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
