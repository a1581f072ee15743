package webhooks

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// loneNode returns the node that has every Ready backend, if there is one and it is upgraded.
func (h hook) loneNode(pods []*corev1.Pod) *corev1.Node {
	var name string
	for _, pod := range pods {
		if !views.PodReady(pod) {
			continue
		}
		if name != "" && name != pod.Spec.NodeName {
			return nil
		}
		name = pod.Spec.NodeName
	}
	if node := views.Nodes.Get(h.pass.Snapshot, "", name); node != nil && h.pass.Hop.Upgrades(node) {
		return node
	}
	return nil
}

// judgeSurvivors is for a self-gating hook that gets through the rehearsal only because its broken backends recover
// there.
func (h hook) judgeSurvivors(pods []*corev1.Pod) {
	node, broken := h.loneNode(pods), slices.DeleteFunc(slices.Clone(pods), views.PodReady)
	if node == nil || len(broken) == 0 {
		return
	}
	h.report(check.Finding{
		Severity: report.Warning, Reason: "no-spare-backend",
		Message: fmt.Sprintf("%s is Ready only on %s, and if it goes down there it refuses its own replacement",
			h.Name, h.pass.Hop.NodeTitle(node)),
		Evidence: []string{"not Ready: " + words.List(words.Names(broken))},
		Remedy: report.Remedy{
			Text:     "Repair its other backends, or exempt its own namespace.",
			Commands: []string{h.exempt(pods[0].Namespace)},
		},
	})
}

// judgeUncordon finds a hook on Nodes whose backend waits for the uncordon that the hook itself must admit.
func (h hook) judgeUncordon(pods []*corev1.Pod) {
	p, node := h.pass, h.loneNode(pods)
	if node == nil || p.Hop.Strategy != upgrade.InPlace || !h.intercepts(cordonNode, "", node.Labels) ||
		slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return h.canAvoid(pod, node) }) {
		return
	}
	if outage := stalls.Outage(p, pods); outage == nil || !outage.Evicted {
		return
	}
	h.reportAt(node, check.Finding{
		Severity: report.Blocker, Reason: "gates-uncordon",
		Message: fmt.Sprintf("draining %s evicts the last backend of %s, which then refuses the uncordon that its "+
			"replacement waits for", p.Hop.NodeTitle(node), h.Name),
		Evidence: []string{"it covers updates of Nodes", "no other node takes " + words.List(words.Names(pods))},
		Remedy: report.Remedy{
			Text: "Let its backend run on another node too, or set its failurePolicy to Ignore for the upgrade.",
		},
	})
}

// judgeRemoval finds a hook on the deletion of pods whose backend can't run again until its own old pod is deleted.
func (h hook) judgeRemoval(pods []*corev1.Pod) {
	p, node := h.pass, h.loneNode(pods)
	if node == nil || !p.Hop.Evicts(node) {
		return
	}
	escapes := func(pod *corev1.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(pod)
		keepsName := owner != nil && owner.Kind == "StatefulSet"
		needsNode := p.Hop.GroupOf(node).Strategy == upgrade.InPlace && !h.canAvoid(pod, node)
		held := h.intercepts(deletePod, pod.Namespace, pod.Labels) && h.holds(pod, node).severity == report.Blocker
		return !held || !keepsName && !needsNode
	}
	if slices.ContainsFunc(pods, escapes) {
		return
	}
	if outage := stalls.Outage(p, pods); outage == nil || !outage.Evicted || !outage.Certain {
		return
	}
	h.reportAt(node, check.Finding{
		Severity: report.Blocker, Reason: "gates-removal",
		Message: fmt.Sprintf("draining %s stops the last backend of %s, which then refuses the deletion that its "+
			"replacement waits for", p.Hop.NodeTitle(node), h.Name),
		Evidence: []string{"it covers the deletion of " + words.List(words.Names(pods))},
		Remedy: report.Remedy{
			Text:     "Exempt its own namespace, or run two backends on different nodes under a budget.",
			Commands: []string{h.exempt(pods[0].Namespace)},
		},
	})
}

// canAvoid tells whether the pod's replacement may be scheduled while its node is cordoned.
func (h hook) canAvoid(pod *corev1.Pod, drained *corev1.Node) bool {
	toleratesCordon := views.ToleratesCordon(pod.Spec.Tolerations)
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	return toleratesCordon || slices.ContainsFunc(views.Nodes.List(h.pass.Snapshot), func(node *corev1.Node) bool {
		matches, _ := affinity.Match(node) // The scheduler too takes a bad term for no match.
		return node != drained && matches && views.RepellingTaint(node, pod.Spec.Tolerations) == nil
	})
}
