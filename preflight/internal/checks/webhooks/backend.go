package webhooks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// judgeBackend tells whether the hook refuses everything, as its backend is down and not just starting.
func (h hook) judgeBackend() (dead bool) {
	needed := []request{createPod, bindPod, evictPod, deletePod, cordonNode}
	if !h.failsClosed() || h.ClientConfig.Service == nil || !slices.ContainsFunc(needed, h.covers) {
		return false
	}
	pods, known := h.backends()
	switch {
	case !known:
	case !slices.ContainsFunc(pods, views.PodReady):
		h.judgeDown(pods)
		return !slices.ContainsFunc(pods, h.isStarting)
	case !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return h.stopsReplacing(pod) == "" }):
		h.judgeSelfGating(pods)
	default:
		h.judgeUncordon(pods)
		h.judgeRemoval(pods)
	}
	return false
}

func (h hook) service() string {
	return h.ClientConfig.Service.Namespace + "/" + h.ClientConfig.Service.Name
}

// backends returns the live pods behind the hook's Service.
func (h hook) backends() (pods []*corev1.Pod, known bool) {
	p, ref := h.pass, h.ClientConfig.Service
	if !p.RequireIn(ref.Namespace, views.Services.View, views.Pods.View) {
		return nil, false
	}
	service := views.Services.Get(p.Snapshot, ref.Namespace, ref.Name)
	switch {
	case service == nil && p.LeftOut(views.Services.View):
		p.Missing(views.Services.View, ref.Namespace, "webhook %s calls the Service %s, and the input has no Services",
			h.Name, h.service())
		return nil, false
	case service == nil:
		return nil, true
	case len(service.Spec.Selector) == 0:
		p.Note("the Service %s of webhook %s selects no pods, so its backend was not seen", h.service(), h.Name)
		return nil, false
	}
	return views.Backends(p.Snapshot, service), true
}

// judgeSelfGating is for a backend that is up, and that can't be replaced while it is not.
func (h hook) judgeSelfGating(pods []*corev1.Pod) {
	outage := stalls.Outage(h.pass, pods)
	if outage == nil {
		h.judgeSurvivors(pods)
		return
	}
	node, gate := h.pass.Hop.NodeTitle(outage.Node), h.stopsReplacing(pods[0])
	finding := check.Finding{
		Severity: report.Warning, Reason: "gates-itself",
		Evidence: []string{fmt.Sprintf("it covers the %s of the pods behind its own Service %s", gate, h.service())},
		Remedy: report.Remedy{
			Text: "Exempt its own namespace, which takes the pods there out of its reach; " +
				"or run two backends on different nodes under a budget.",
			Commands: []string{h.exempt(pods[0].Namespace)},
		},
	}
	for _, pod := range pods[:min(len(pods), 5)] {
		finding.Evidence = append(finding.Evidence,
			fmt.Sprintf("backend %s is on %s", pod.Name, cmp.Or(pod.Spec.NodeName, "no node")))
	}
	switch {
	case !outage.Evicted:
		finding.Message = fmt.Sprintf("%s has no backend while %s restarts, and if that pod is ever deleted, "+
			"the webhook refuses its replacement", h.Name, node)
	case outage.Certain:
		finding.Severity = report.Blocker
		finding.Message = fmt.Sprintf("Draining %s evicts the last backend of %s, which then refuses the %s of its "+
			"own replacement for good", node, h.Name, gate)
	default:
		finding.Message = fmt.Sprintf("Draining %s may evict the last backend of %s, which would then refuse the %s "+
			"of its own replacement for good", node, h.Name, gate)
	}
	h.reportAt(outage.Node, finding)
}

// exempt is a command that takes one namespace out of the hook's reach, and keeps the selector that it has.
func (h hook) exempt(namespace string) string {
	narrowed := cmp.Or(h.NamespaceSelector.DeepCopy(), &metav1.LabelSelector{})
	narrowed.MatchExpressions = append(narrowed.MatchExpressions, metav1.LabelSelectorRequirement{
		Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{namespace},
	})
	type entry struct {
		Name     string                `json:"name"`
		Selector *metav1.LabelSelector `json:"namespaceSelector"`
	}
	patch, _ := json.Marshal(map[string][]entry{"webhooks": {{h.Name, narrowed}}}) // Strings always marshal.
	return words.Command("kubectl", "patch", strings.ToLower(h.object.Kind)+"/"+h.object.Name, "-p", string(patch))
}
