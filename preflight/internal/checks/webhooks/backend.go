package webhooks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/eviction"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

func (h hook) judgeBackend() {
	if !h.failsClosed() || h.ClientConfig.Service == nil || !slices.ContainsFunc([]request{createPod, bindPod, evictPod, cordonNode}, h.covers) {
		return
	}
	pods, known := h.backends()
	switch {
	case !known:
	case !slices.ContainsFunc(pods, views.PodReady):
		h.judgeDown(pods)
	case !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return h.stopsReplacing(pod) == "" }):
		h.judgeSelfGating(pods)
	case h.covers(cordonNode):
		h.judgeUncordon(pods)
	}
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
		p.Missing(views.Services.View, ref.Namespace, "webhook %s calls the Service %s, and the input has no Services", h.Name, h.service())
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
			Text:     "Exempt its own namespace, which takes the pods there out of its reach; or run two backends on different nodes under a budget.",
			Commands: []string{h.exempt(pods[0].Namespace)},
		},
	}
	for _, pod := range pods[:min(len(pods), 5)] {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("backend %s is on %s", pod.Name, cmp.Or(pod.Spec.NodeName, "no node")))
	}
	switch {
	case !outage.Evicted:
		finding.Message = fmt.Sprintf("%s has no backend while %s restarts, and if that pod is ever deleted, the webhook refuses its replacement", h.Name, node)
	case outage.Certain:
		finding.Severity = report.Blocker
		finding.Message = fmt.Sprintf("Draining %s evicts the last backend of %s, which then refuses the %s of its own replacement for good", node, h.Name, gate)
	default:
		finding.Message = fmt.Sprintf("Draining %s may evict the last backend of %s, which would then refuse the %s of its own replacement for good", node, h.Name, gate)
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

// judgeDown is for a backend that is down before the upgrade starts.
func (h hook) judgeDown(pods []*corev1.Pod) {
	severity, consequence := h.harm(pods)
	if consequence == "" || len(h.pass.Hop.Nodes) == 0 {
		return
	}
	state := "no pod is behind its Service " + h.service()
	if views.Services.Get(h.pass.Snapshot, h.ClientConfig.Service.Namespace, h.ClientConfig.Service.Name) == nil {
		state = "its Service " + h.service() + " does not exist"
	} else if len(pods) > 0 {
		state = "not Ready: " + words.List(words.Names(pods))
	}
	if slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return sim.Starting(pod, h.pass.Hop.Now) }) {
		severity, state = report.Warning, state+", but it may still be starting"
	}
	h.reportAt(h.pass.Hop.Nodes[0], check.Finding{
		Severity: severity, Reason: "backend-down", Evidence: []string{state},
		Message: h.Name + " has no Ready backend, so " + consequence,
		Remedy:  report.Remedy{Text: "Bring the backend up; if the webhook refuses its pods, exempt their namespace first. If its program was removed, delete this configuration."},
	})
}

// harm says what the roll suffers for as long as the hook refuses everything.
func (h hook) harm(backends []*corev1.Pod) (report.Severity, string) {
	p := h.pass
	if own := cmp.Or(append(slices.Clone(backends), h.likelyBackend())...); own != nil && h.stopsReplacing(own) != "" {
		return report.Blocker, "it refuses the " + h.stopsReplacing(own) + " of pods, its own backend's included"
	}
	if p.Hop.Strategy == upgrade.Restart {
		return "", ""
	}
	upgraded := map[string]bool{}
	for _, node := range p.Hop.Nodes {
		if upgraded[node.Name] = true; h.intercepts(cordonNode, "", node.Labels) {
			return report.Blocker, "it refuses the cordon of " + node.Name
		}
	}
	stranded := map[string][]*corev1.Pod{}
	for _, pod := range views.Pods.List(p.Snapshot) {
		owner := metav1.GetControllerOfNoCopy(pod)
		switch {
		case !upgraded[pod.Spec.NodeName] || views.PodFinished(pod) || eviction.StaysOnNode(pod):
		case h.intercepts(evictPod, pod.Namespace, pod.Labels):
			return report.Blocker, "it refuses the eviction of " + words.Name(pod)
		case owner != nil && views.PodReady(pod) && h.stopsReplacing(pod) != "":
			stranded[pod.Namespace] = append(stranded[pod.Namespace], pod)
		}
	}
	for _, budget := range views.Budgets.List(p.Snapshot) {
		covered, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		lost := slices.DeleteFunc(slices.Clone(stranded[budget.Namespace]), func(pod *corev1.Pod) bool { return err != nil || !covered.Matches(labels.Set(pod.Labels)) })
		if len(lost) > max(int(budget.Status.DisruptionsAllowed), 1) {
			return report.Blocker, "it refuses the replacements that budget " + words.Name(budget) + " waits for"
		}
	}
	if len(stranded) > 0 {
		return report.Warning, "pods that are evicted in " + words.List(slices.Sorted(maps.Keys(stranded))) + " won't come back"
	}
	return "", ""
}

// likelyBackend stands for the pod that the Service would select, where none exists.
func (h hook) likelyBackend() *corev1.Pod {
	service := views.Services.Get(h.pass.Snapshot, h.ClientConfig.Service.Namespace, h.ClientConfig.Service.Name)
	if service == nil {
		return nil
	}
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, Labels: service.Spec.Selector}}
}
