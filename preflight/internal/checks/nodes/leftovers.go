package nodes

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/internal/marks"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// leftoverViews are the kinds, beside Nodes, in which a chaos run's leftovers can hold up an upgrade.
var leftoverViews = []*snapshot.View{
	views.Namespaces.View, views.Budgets.View, views.Quotas.View, views.Deployments.View, views.StatefulSets.View,
}

const healRemedy = "Unless that run is still going, undo it with `chaos heal --context CONTEXT`, " +
	"which leaves a live run alone."

// chaosCordon returns the evidence that a chaos run cordoned the node, or "".
func chaosCordon(node *corev1.Node) string {
	run, _, _ := strings.Cut(node.Labels[marks.CordonedBy], "-")
	if run == "" {
		return ""
	}
	return "chaos run " + run + " cordoned it, says the label " + marks.CordonedBy
}

// findLeftovers names what a chaos run has made or patched, and not undone. A cordon of its has its own finding.
func findLeftovers(p *check.Pass) {
	for _, node := range views.Nodes.List(p.Snapshot) {
		reportLeftover(p, views.Nodes.Ref(node), node)
	}
	// What is in a namespace that a run made goes with that.
	made := map[string]bool{}
	for _, namespace := range views.Namespaces.List(p.Snapshot) {
		var holds []string
		if madeBy(namespace) != "" {
			made[namespace.Name] = true
			holds = budgetsIn(p, namespace.Name)
		}
		reportLeftover(p, views.Namespaces.Ref(namespace), namespace, holds...)
	}
	reportLeftovers(p, views.Budgets.List(p.Snapshot), views.Budgets.View, made)
	reportLeftovers(p, views.Quotas.List(p.Snapshot), views.Quotas.View, made)
	reportLeftovers(p, views.Deployments.List(p.Snapshot), views.Deployments.View, made)
	reportLeftovers(p, views.StatefulSets.List(p.Snapshot), views.StatefulSets.View, made)
}

func budgetsIn(p *check.Pass, namespace string) []string {
	var evidence []string
	for _, budget := range views.Budgets.List(p.Snapshot) {
		if budget.Namespace == namespace {
			evidence = append(evidence, "it holds the budget "+namespace+"/"+budget.Name+", which can hold a drain")
		}
	}
	return evidence
}

func reportLeftovers[T metav1.Object](p *check.Pass, objects []T, view *snapshot.View, made map[string]bool) {
	for _, object := range objects {
		if !made[object.GetNamespace()] {
			reportLeftover(p, view.Ref(object), object)
		}
	}
}

// madeBy also knows the namespaces of a release that labelled them only as a scenario's own.
func madeBy(object metav1.Object) (label string) {
	labels := object.GetLabels()
	switch {
	case labels[marks.MadeBy] != "":
		return marks.MadeBy
	case labels[marks.Workload] == object.GetName() && object.GetNamespace() == "":
		return marks.Workload
	}
	return ""
}

func reportLeftover(p *check.Pass, ref *report.Object, object metav1.Object, more ...string) {
	labels := object.GetLabels()
	var evidence []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if key == madeBy(object) || strings.HasPrefix(key, marks.PatchedBy) {
			evidence = append(evidence, "label "+key+"="+labels[key])
		}
	}
	if len(evidence) == 0 || object.GetDeletionTimestamp() != nil {
		return
	}
	finding := check.Finding{
		Severity: report.Warning, Reason: "chaos-leftover", Object: ref, Evidence: append(evidence, more...),
		Message: ref.String() + " was patched by a chaos run that has not put it back",
		Remedy:  report.Remedy{Text: healRemedy},
	}
	if madeBy(object) != "" {
		finding.Message = ref.String() + " was made by a chaos run that has not removed it"
		finding.Remedy.Text += " If that finds nothing to heal, delete it yourself."
	}
	p.Report(finding)
}
