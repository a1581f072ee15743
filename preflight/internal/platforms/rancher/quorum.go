package rancher

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// judgeConcurrency objects to a Plan that takes more managers at once than the cluster can spare. That blocks where
// the Plan can't help taking so many of etcd's members. Whether even one can be spared is etcd-quorum's question.
func judgeConcurrency(s *snapshot.Snapshot, etcd upgrade.Etcd, group *upgrade.NodeGroup,
	planOf func(*corev1.Node) *views.UpgradePlan,
) {
	plan := planOf(group.Nodes[0])
	members := etcdMembers(s, etcd)
	var up, others, managers int
	for _, node := range views.Nodes.List(s) {
		voting := members[node.Name] && views.NodeReady(node)
		if voting {
			up++
		} else if planOf(node) == plan {
			others++
		}
		if views.IsManager(node) {
			managers++
		}
	}
	selected := 0
	for _, node := range group.Nodes {
		if members[node.Name] && views.NodeReady(node) {
			selected++
		}
	}
	most := min(plan.Spec.Concurrency, selected)
	least := min(plan.Spec.Concurrency-others, selected)
	spare := max(up-(len(members)/2+1), 1)
	atOnce := min(plan.Spec.Concurrency, len(group.Nodes))

	objection := upgrade.Objection{
		Reason: "managers-at-once", Object: views.UpgradePlans.Ref(plan), Message: "Plan " + words.Name(plan),
		Evidence: []string{fmt.Sprintf("its concurrency is %d", plan.Spec.Concurrency)},
		Remedy: report.Remedy{
			Text: "Set the Plan's concurrency to 1.",
			Commands: []string{words.Command("kubectl", "-n", plan.Namespace, "patch", "plans.upgrade.cattle.io/"+plan.Name,
				"--type=merge", "-p", `{"spec":{"concurrency":1}}`)},
		},
	}
	switch {
	case least > spare:
		objection.Blocks = true
		objection.Message += fmt.Sprintf(" restarts %d of etcd's %d members at once, so etcd loses its quorum",
			most, len(members))
	case most > spare:
		objection.Message += fmt.Sprintf(" may restart %d of etcd's %d members at once, and etcd would lose its quorum",
			most, len(members))
		objection.Evidence = append(objection.Evidence, "it selects other nodes too, and the controller picks the order")
	case len(members) == 0 && atOnce > max((managers-1)/2, 1):
		objection.Message += fmt.Sprintf(" restarts %d of %d managers at once, so the API may not answer meanwhile",
			atOnce, managers)
		objection.Evidence = append(objection.Evidence, "no node runs etcd, so the datastore is taken to be external")
	default:
		return
	}
	group.Warnings = append(group.Warnings, objection)
}

// etcdMembers has the names of the nodes with etcd's role or its static pod. Where none has either, the managers are
// the members, unless the platform then uses another datastore, or its API servers' pods are seen without etcd's.
func etcdMembers(s *snapshot.Snapshot, etcd upgrade.Etcd) map[string]bool {
	members := map[string]bool{}
	managers := map[string]bool{}
	for _, node := range views.Nodes.List(s) {
		if views.HasRole(node, "etcd") {
			members[node.Name] = true
		}
		if views.IsManager(node) {
			managers[node.Name] = true
		}
	}
	if len(members) > 0 {
		return members
	}
	podsSeen := false
	for _, pod := range views.Pods.In(s, "kube-system") {
		switch component := pod.Labels["component"]; {
		case component == "etcd" && managers[pod.Spec.NodeName]:
			members[pod.Spec.NodeName] = true
		case component == "kube-apiserver":
			podsSeen = true
		}
	}
	if len(members) == 0 && !podsSeen && etcd.Otherwise == "" {
		return managers
	}
	return members
}
