package verify

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgraders"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// nodeFaults are the conditions under which a Ready node takes no pods, each with the taint that mirrors it.
// Pressure is only a warning, since it often passes by itself.
var nodeFaults = []struct {
	condition corev1.NodeConditionType
	taint     string
	severity  report.Severity
	reason    string
	fault     string
	remedy    string
}{
	{
		corev1.NodeNetworkUnavailable, corev1.TaintNodeNetworkUnavailable, report.Blocker, "network-unavailable",
		"has no pod network", "Read the log of the network plugin's pod on that node.",
	},
	{
		corev1.NodeDiskPressure, corev1.TaintNodeDiskPressure, report.Warning, "pressure",
		"is short of disk space, so it refuses and evicts pods", "Free space on it; the old version's images may fill it.",
	},
	{
		corev1.NodeMemoryPressure, corev1.TaintNodeMemoryPressure, report.Warning, "pressure",
		"is short of memory, so it evicts pods", "Find out what uses more memory than before.",
	},
	{
		corev1.NodePIDPressure, corev1.TaintNodePIDPressure, report.Warning, "pressure",
		"is short of process ids, so it refuses and evicts pods", "Find out what starts more processes than before.",
	},
}

func hasCondition(node *corev1.Node, condition corev1.NodeConditionType) bool {
	return views.NodeCondition(node, condition).Status == corev1.ConditionTrue
}

// compareConditions takes the node as it was, or nil for a new one.
func compareConditions(p *check.Pass, was, node *corev1.Node) {
	for _, row := range nodeFaults {
		if !hasCondition(node, row.condition) || was != nil && hasCondition(was, row.condition) {
			continue
		}
		evidence := "its " + string(row.condition) + " condition is True"
		message := views.NodeCondition(node, row.condition).Message
		if message != "" {
			evidence += ": " + words.Clip(message)
		}
		object := views.Nodes.Ref(node)
		p.Report(check.Finding{
			Severity: row.severity, Reason: row.reason, Object: object, Subject: string(row.condition),
			Message:  p.Hop.NodeTitle(node) + " " + row.fault,
			Evidence: []string{evidence},
			Remedy:   report.Remedy{Text: row.remedy, Commands: []string{describe(object)}},
		})
	}
}

// taintKeys holds the keys of the taints that keep pods off these nodes.
func taintKeys(nodes ...*corev1.Node) map[string]bool {
	keys := map[string]bool{}
	for _, node := range nodes {
		for _, taint := range node.Spec.Taints {
			if taint.Effect != corev1.TaintEffectPreferNoSchedule {
				keys[taint.Key] = true
			}
		}
	}
	return keys
}

// compareTaints reports the taints that keep pods off a node, and whose keys are not among the earlier ones.
func compareTaints(p *check.Pass, earlier map[string]bool, node *corev1.Node) {
	var added []string
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !earlier[taint.Key] && !mirrorsState(node, taint) {
			added = append(added, taint.ToString())
		}
	}
	if len(added) == 0 {
		return
	}
	object := views.Nodes.Ref(node)
	p.Report(check.Finding{
		Severity: report.Warning, Reason: "new-taint", Object: object,
		Message:  p.Hop.NodeTitle(node) + " has a new taint, which keeps pods off it",
		Evidence: []string{"new: " + words.List(added)},
		Remedy: report.Remedy{
			Text: "Unless that was meant, find out which controller should have lifted it. " +
				"Removing it by hand may let pods onto a node that is not set up.",
			Commands: []string{describe(object)},
		},
	})
}

// mirrorsState tells whether a taint only repeats the node's role, cordon or conditions.
func mirrorsState(node *corev1.Node, taint corev1.Taint) bool {
	switch taint.Key {
	case corev1.TaintNodeUnschedulable, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable:
		return true
	case "node-role.kubernetes.io/control-plane": // kubeadm 1.24 adds it beside the one that it replaces.
		return views.IsManager(node)
	}
	for _, row := range nodeFaults {
		if row.taint == taint.Key {
			return hasCondition(node, row.condition)
		}
	}
	return false
}

// compareWorkers goes by their number, since an upgrade may give every node a successor of another name.
func compareWorkers(p *check.Pass) {
	before := slices.DeleteFunc(workersOf(p.Settings.Before), views.BeingRemoved)
	now := workersOf(p.Snapshot)
	gone := slices.DeleteFunc(slices.Clone(before), func(node *corev1.Node) bool {
		return views.Nodes.Get(p.Snapshot, "", node.Name) != nil
	})
	if len(now) >= len(before) || len(gone) == 0 {
		return
	}
	f := check.Finding{
		Severity: report.Warning, Reason: "fewer-workers",
		Message:  fmt.Sprintf("The cluster has %s, and had %d", words.Count(len(now), "worker"), len(before)),
		Evidence: []string{"gone: " + words.List(words.Names(gone))},
		Remedy:   report.Remedy{Text: "Unless that was meant, find out why a node, or its successor, has not joined."},
	}
	if countFixed(p.Snapshot, p.Hop, now) >= countFixed(p.Settings.Before, p.Settings.HopBefore, before) {
		f.Severity = report.Info
		f.Message += ", which an autoscaler may explain"
	}
	p.Report(f)
}

func workersOf(s *snapshot.Snapshot) []*corev1.Node {
	return slices.DeleteFunc(slices.Clone(views.Nodes.List(s)), views.IsManager)
}

// countFixed counts the workers that no autoscaler may take away.
func countFixed(s *snapshot.Snapshot, hop *upgrade.Hop, workers []*corev1.Node) int {
	scaled := map[string]bool{}
	for _, supply := range upgraders.Supplies(s, hop) {
		unknownGroups := supply.Offers == nil && supply.Dedicated == nil && len(supply.Members) == 0
		if unknownGroups && supply.Closed == "" {
			return 0
		}
		for _, node := range supply.Members {
			scaled[node.Name] = true
		}
	}
	fixed := 0
	for _, node := range workers {
		onDemand := node.Labels["karpenter.sh/nodepool"] != "" || node.Labels["eks.amazonaws.com/compute-type"] == "fargate"
		if !scaled[node.Name] && !onDemand {
			fixed++
		}
	}
	return fixed
}
