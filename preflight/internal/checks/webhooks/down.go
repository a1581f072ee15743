package webhooks

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shakedown-k8s/shakedown/preflight/internal/admission"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/eviction"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// harm is what the roll suffers for as long as a hook refuses everything. The zero value is none.
type harm struct {
	severity    report.Severity
	consequence string
	// node is the first at which it shows. It may be nil.
	node *corev1.Node
}

func (h hook) isStarting(pod *corev1.Pod) bool { return sim.Starting(pod, h.pass.Hop.Now) }

// judgeDown is for a backend that is down before the upgrade starts.
func (h hook) judgeDown(pods []*corev1.Pod) {
	suffered := h.harmToRoll()
	if own := cmp.Or(append(slices.Clone(pods), h.likelyBackend())...); own != nil && h.stopsReplacing(own) != "" {
		suffered.severity = report.Blocker
		suffered.consequence = "it refuses the " + h.stopsReplacing(own) + " of pods, its own backend's included"
	}
	if suffered.consequence == "" || len(h.pass.Hop.Nodes) == 0 {
		return
	}
	state := "no pod is behind its Service " + h.service()
	if views.Services.Get(h.pass.Snapshot, h.ClientConfig.Service.Namespace, h.ClientConfig.Service.Name) == nil {
		state = "its Service " + h.service() + " does not exist"
	} else if len(pods) > 0 {
		state = "not Ready: " + words.List(words.Names(pods))
	}
	if slices.ContainsFunc(pods, h.isStarting) {
		suffered.severity = report.Warning
		state += ", but it may still be starting"
	}
	h.reportAt(suffered.node, check.Finding{
		Severity: suffered.severity, Reason: "backend-down", Evidence: []string{state},
		Message: h.Name + " has no Ready backend, so " + suffered.consequence,
		Remedy: report.Remedy{Text: "Bring the backend up; if the webhook refuses its pods, exempt their namespace first. " +
			"If its program was removed, delete this configuration."},
	})
}

// harmToRoll follows the drains in the roll's order, and returns the first blocker, or else a warning.
func (h hook) harmToRoll() harm {
	hop := h.pass.Hop
	podsOn := map[string][]*corev1.Pod{}
	for _, pod := range views.Pods.List(h.pass.Snapshot) {
		if !views.PodFinished(pod) && !eviction.StaysOnNode(pod) {
			podsOn[pod.Spec.NodeName] = append(podsOn[pod.Spec.NodeName], pod)
		}
	}
	var delay harm
	var unreplaced []*corev1.Pod
	for _, node := range hop.Nodes {
		if !hop.Evicts(node) {
			continue
		}
		if h.intercepts(cordonNode, "", node.Labels) {
			return harm{report.Blocker, "it refuses the cordon of " + node.Name, node}
		}
		for _, pod := range podsOn[node.Name] {
			held := h.holds(pod, node)
			if held.severity == report.Blocker {
				return held
			}
			delay = cmp.Or(delay, held)
			if metav1.GetControllerOfNoCopy(pod) != nil && views.PodReady(pod) && h.stopsReplacing(pod) != "" {
				unreplaced = append(unreplaced, pod)
			}
		}
	}
	return cmp.Or(h.harmOfUnreplaced(unreplaced), delay)
}

// holds says how the hook, while down, keeps a pod from leaving its node.
func (h hook) holds(pod *corev1.Pod, node *corev1.Node) harm {
	drain := h.pass.Hop.DrainOf(node)
	if drain.ExceptionFor(pod) != nil {
		return harm{}
	}
	if !drain.DeletesPods && h.intercepts(evictPod, pod.Namespace, pod.Labels) {
		return harm{report.Blocker, "it refuses the eviction of " + words.Name(pod), node}
	}
	waitsForKubelet := admission.KubeletRemoves(pod) && !drain.IgnoresStuckPods
	if !drain.DeletesPods && !waitsForKubelet || !h.intercepts(deletePod, pod.Namespace, pod.Labels) {
		return harm{}
	}
	refusal := "it refuses the deletion of " + words.Name(pod)
	switch {
	case drain.DeletesPods:
		return harm{report.Blocker, refusal, node}
	case drain.DeletesAfterTimeout:
		return harm{report.Warning, refusal + ", for which the drain waits " + words.Age(drain.Timeout), node}
	}
	return harm{report.Blocker, refusal + ", which stays Terminating after its eviction and holds the drain", node}
}

// harmOfUnreplaced takes the pods whose replacements the hook refuses, in the order of their drains.
func (h hook) harmOfUnreplaced(pods []*corev1.Pod) harm {
	if len(pods) == 0 {
		return harm{}
	}
	s := h.pass.Snapshot
	namespaces := map[string]bool{}
	evicted := map[metav1.Object]int32{}
	for _, pod := range pods {
		namespaces[pod.Namespace] = true
		for _, budget := range views.Budgets.In(s, pod.Namespace) {
			covered, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
			if err != nil || !covered.Matches(labels.Set(pod.Labels)) {
				continue
			}
			evicted[budget]++
			if evicted[budget] > max(budget.Status.DisruptionsAllowed, 1) {
				consequence := "it refuses the replacements that budget " + words.Name(budget) + " waits for"
				return harm{report.Blocker, consequence, views.Nodes.Get(s, "", pod.Spec.NodeName)}
			}
		}
	}
	consequence := "pods that are evicted in " + words.List(slices.Sorted(maps.Keys(namespaces))) + " won't come back"
	return harm{report.Warning, consequence, views.Nodes.Get(s, "", pods[0].Spec.NodeName)}
}

// likelyBackend stands for the pod that the Service would select, where none exists.
func (h hook) likelyBackend() *corev1.Pod {
	service := views.Services.Get(h.pass.Snapshot, h.ClientConfig.Service.Namespace, h.ClientConfig.Service.Name)
	if service == nil {
		return nil
	}
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, Labels: service.Spec.Selector}}
}
