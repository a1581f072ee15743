package openshift

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// member is a node, as the Machine Config Operator sees it.
type member struct {
	*corev1.Node
	current, desired, state string
}

func memberOf(node *corev1.Node) member {
	m := member{Node: node}
	m.current, m.desired, m.state = m.annotation("currentConfig"), m.annotation("desiredConfig"), m.annotation("state")
	return m
}

func (m member) annotation(name string) string {
	return m.Annotations[views.MachineConfigGroup+"/"+name]
}

func (m member) done() bool { return m.current != "" && m.current == m.desired && m.state == "Done" }

func (m member) degraded() bool { return m.state == "Degraded" || m.state == "Unreconcilable" }

// unready says why the operator counts the node as unavailable, or "". `oc get nodes` hides the last two causes.
func (m member) unready() string {
	if m.Spec.Unschedulable {
		return "is cordoned"
	}
	if status := views.NodeCondition(m.Node, corev1.NodeReady).Status; status != "" && status != corev1.ConditionTrue {
		return "is not Ready"
	}
	for _, name := range []corev1.NodeConditionType{corev1.NodeDiskPressure, corev1.NodeNetworkUnavailable} {
		if status := views.NodeCondition(m.Node, name).Status; status != "" && status != corev1.ConditionFalse {
			return fmt.Sprintf("has %s=%s", name, status)
		}
	}
	return ""
}

// selector follows the operator, for which an empty selector matches nothing.
func selector(s *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(s)
	if err != nil || parsed.Empty() {
		return labels.Nothing()
	}
	return parsed
}

// assignNodes returns each pool's nodes, and reports the nodes that no pool will update.
func assignNodes(p *check.Pass) map[string][]member {
	pools := views.MachineConfigPools.List(p.Snapshot)
	selectors := make([]labels.Selector, len(pools))
	for i, pool := range pools {
		selectors[i] = selector(pool.Spec.NodeSelector)
	}
	members := map[string][]member{}
	for _, node := range views.Nodes.List(p.Snapshot) {
		if node.Labels[corev1.LabelOSStable] == "windows" {
			continue
		}
		m := memberOf(node)
		var matches []string
		for i, pool := range pools {
			if selectors[i].Matches(labels.Set(node.Labels)) || views.FromInsights(p.Snapshot) && hiddenByMask(pool, m) {
				matches = append(matches, pool.Name)
			}
		}
		if owner := views.OwningPool(matches, p.Hop.Version.AtLeast("4.14")); owner != "" {
			members[owner] = append(members[owner], m)
		} else if p.Hop.Upgrades(node) {
			reportOwnerless(p, m, matches)
		}
	}
	return members
}

// hiddenByMask tells whether the node runs a pool's config and has its labels, whose values Insights may have masked.
func hiddenByMask(pool *views.MachineConfigPool, m member) bool {
	requirements, _ := selector(pool.Spec.NodeSelector).Requirements()
	return strings.HasPrefix(m.desired, "rendered-"+pool.Name+"-") &&
		slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
			return m.Labels[r.Key()] != "" && !strings.Contains(r.Key(), "kubernetes.io/") &&
				!strings.Contains(r.Key(), "openshift.io/")
		})
}

func reportOwnerless(p *check.Pass, m member, matches []string) {
	show := []string{words.Command("oc", "get", "node/"+m.Name, "--show-labels")}
	hasPool := func(name string) bool { return views.MachineConfigPools.Get(p.Snapshot, "", name) != nil }
	switch {
	case len(matches) > 0:
		p.Report(check.Finding{
			Severity: report.Blocker, Reason: "two-pools", Object: views.Nodes.Ref(m),
			Message: fmt.Sprintf("%s matches the pools %s, so none of them will ever update it", m.Name, words.List(matches)),
			Evidence: []string{
				"it runs " + m.current, "the operator only logs this: no pool counts the node, and none degrades",
			},
			Remedy: report.Remedy{
				Text:     "Remove the labels of all its custom pools but one, or all of them from a manager.",
				Commands: show,
			},
		})
	case m.current == "" || !views.MachineConfigPools.Complete(p.Snapshot):
	case hasPool("master") != hasPool("worker"):
		p.Missing(views.MachineConfigPools.View, "",
			"a cluster has the pools master and worker, and the input has only one of them")
	case hasPool("master"):
		p.Report(check.Finding{
			Severity: report.Warning, Reason: "no-pool", Object: views.Nodes.Ref(m),
			Message:  m.Name + " matches no pool, so the upgrade will pass it by",
			Evidence: []string{"it runs " + m.current + ", so a pool once managed it"},
			Remedy:   report.Remedy{Text: "Give it the worker role again, or make a pool for its role.", Commands: show},
		})
	}
}
