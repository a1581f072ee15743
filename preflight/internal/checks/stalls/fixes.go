package stalls

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// addFixes lists the proved fixes, and puts the best in the remedy's text, with those that have no command.
func (p *phrasing) addFixes() {
	if len(p.Fixes) == 0 {
		return
	}
	for _, f := range p.Fixes {
		p.remedy.Fixes = append(p.remedy.Fixes, p.describeFix(f))
	}
	best := p.remedy.Fixes[0]
	proved := strings.TrimSuffix(best.Text, ".")
	for _, f := range p.remedy.Fixes[1:] {
		if f.Command == "" {
			proved += "; or " + lowerFirst(strings.TrimSuffix(f.Text, "."))
		}
	}
	// Where the budget is only the victim, what to do about the cause still comes first.
	if p.reason == "never-opens" || p.reason == "no-room" {
		p.remedy.Text = proved + "."
	} else {
		p.remedy.Text += " Or " + lowerFirst(proved) + "."
	}
	if best.Command != "" {
		p.remedy.Commands = []string{best.Command}
	}
}

func lowerFirst(text string) string { return strings.ToLower(text[:1]) + text[1:] }

func (p *phrasing) describeFix(f rehearsal.Fix) report.Fix {
	fix := report.Fix{Action: f.Action}
	switch f.Action {
	case report.Uncordon:
		fix.Text = "Uncordon " + f.Uncordon.Name + "."
		fix.Object = views.Nodes.Ref(f.Uncordon)
		fix.Patch = `{"spec":{"unschedulable":false}}`
		fix.Command = words.Command("kubectl", "uncordon", "node/"+f.Uncordon.Name)
	case report.AddNode:
		fix.Text = "Add a node like " + f.AddLike.Name + "."
		fix.Object = views.Nodes.Ref(f.AddLike)
	case report.Reorder:
		fix.Nodes = words.Names(f.First)
		fix.Text = "Upgrade " + fix.Nodes[len(fix.Nodes)-1] + " before the other workers."
	case report.Scale:
		target := p.Pod.Workload
		fix.Text = fmt.Sprintf("Scale %s to %d replicas.", target, f.Replicas)
		fix.Object = target
		fix.Patch = fmt.Sprintf(`{"spec":{"replicas":%d}}`, f.Replicas)
		fix.Command = words.Command("kubectl", "-n", target.Namespace, "scale",
			strings.ToLower(target.Kind)+"/"+target.Name, fmt.Sprintf("--replicas=%d", f.Replicas))
	case report.RelaxBudget:
		return describeRelaxation(f)
	}
	return fix
}

func describeRelaxation(f rehearsal.Fix) report.Fix {
	old, spec := &f.Budget.Spec, f.BudgetSpec
	var changes, patch []string
	setLimit := func(field string, value *intstr.IntOrString, other string) {
		changes = append(changes, fmt.Sprintf("%s to %d", field, value.IntVal))
		patch = append(patch, fmt.Sprintf(`%q:%d,%q:null`, field, value.IntVal, other))
	}
	if spec.MinAvailable != nil && !ptr.Equal(spec.MinAvailable, old.MinAvailable) {
		setLimit("minAvailable", spec.MinAvailable, "maxUnavailable")
	}
	if spec.MaxUnavailable != nil && !ptr.Equal(spec.MaxUnavailable, old.MaxUnavailable) {
		setLimit("maxUnavailable", spec.MaxUnavailable, "minAvailable")
	}
	if !ptr.Equal(spec.UnhealthyPodEvictionPolicy, old.UnhealthyPodEvictionPolicy) {
		changes = append(changes, "unhealthyPodEvictionPolicy to AlwaysAllow")
		patch = append(patch, `"unhealthyPodEvictionPolicy":"AlwaysAllow"`)
	}
	fix := report.Fix{
		Action: report.RelaxBudget,
		Text:   fmt.Sprintf("Set the budget's %s.", words.List(changes)),
		Object: views.Budgets.Ref(f.Budget),
		Patch:  `{"spec":{` + strings.Join(patch, ",") + `}}`,
	}
	if f.AcceptsDowntime {
		fix.Text = strings.TrimSuffix(fix.Text, ".") + ", which accepts downtime."
	}
	fix.Command = words.Command("kubectl", "-n", f.Budget.Namespace, "patch", "poddisruptionbudget/"+f.Budget.Name,
		"--type=merge", "-p", fix.Patch)
	return fix
}
