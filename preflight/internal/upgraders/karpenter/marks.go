package karpenter

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// maxNamedPods is the most pods that a command names, where a selector can stand for them.
const maxNamedPods = 20

// marks knows the pods that ask not to be disrupted. It has one exception for each workload, so that one finding and
// one remedy cover all of its pods.
type marks struct {
	cluster    *snapshot.Snapshot
	now        time.Time
	exceptions map[markedWorkload]upgrade.Exception
}

// markedWorkload is a workload, or a pod that has none, with the annotation that marks it.
type markedWorkload struct{ namespace, kind, name, key string }

func (w markedWorkload) String() string { return w.kind + " " + w.namespace + "/" + w.name }

// readMarks looks at the pods of the nodes that Karpenter replaces. Elsewhere a mark holds nothing up.
func readMarks(s *snapshot.Snapshot, nodes []*corev1.Node, now time.Time) *marks {
	m := &marks{cluster: s, now: now, exceptions: map[markedWorkload]upgrade.Exception{}}
	replaced := map[string]bool{}
	for _, node := range nodes {
		replaced[node.Name] = true
	}
	pods := map[markedWorkload][]string{}
	for _, pod := range views.Pods.List(s) {
		key, _ := markOf(pod, now)
		if key != "" && replaced[pod.Spec.NodeName] && !views.PodFinished(pod) && pod.DeletionTimestamp == nil {
			workload := m.workloadOf(pod, key)
			pods[workload] = append(pods[workload], pod.Name)
		}
	}
	for workload, names := range pods {
		m.exceptions[workload] = m.describe(workload, names)
	}
	return m
}

// markOf returns the annotation that protects the pod now, or "". Its value is "true", or a time for which the pod is
// protected after its start; then what is left of that time is returned too. Any other value has no effect.
func markOf(pod *corev1.Pod, now time.Time) (key string, left time.Duration) {
	for _, key := range []string{doNotDisrupt, doNotEvict} {
		value := pod.Annotations[key]
		if value == "" {
			continue
		}
		if value == "true" {
			return key, 0
		}
		protected, err := time.ParseDuration(value)
		if err != nil || protected <= 0 {
			continue
		}
		if start := pod.Status.StartTime; start != nil {
			protected -= now.Sub(start.Time)
		}
		if protected > 0 {
			return key, protected
		}
	}
	return "", 0
}

// exceptionFor returns nil for a pod that no mark protects.
func (m *marks) exceptionFor(pod *corev1.Pod) *upgrade.Exception {
	key, left := markOf(pod, m.now)
	if key == "" {
		return nil
	}
	workload := m.workloadOf(pod, key)
	exception, known := m.exceptions[workload]
	if !known { // The pod comes to these nodes during the roll.
		exception = m.describe(workload, nil)
	}
	if left > 0 {
		exception.Doubt = "whether the upgrade can wait the " + words.Age(left) + " for which the mark still holds"
	}
	return &exception
}

func (m *marks) workloadOf(pod *corev1.Pod, key string) markedWorkload {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind == "Node" {
		return markedWorkload{pod.Namespace, "Pod", pod.Name, key}
	}
	if set := views.ReplicaSets.Get(m.cluster, pod.Namespace, owner.Name); set != nil && owner.Kind == "ReplicaSet" {
		if above := metav1.GetControllerOfNoCopy(set); above != nil {
			owner = above
		}
	}
	return markedWorkload{pod.Namespace, owner.Kind, owner.Name, key}
}

// controller is what the workloads whose template can be changed have in common.
type controller struct {
	metav1.Object
	selector *metav1.LabelSelector
	template *corev1.PodTemplateSpec
}

// controllerOf returns nil for a workload of any other kind, and for one that was not read.
func (m *marks) controllerOf(w markedWorkload) *controller {
	switch w.kind {
	case "Deployment":
		if d := views.Deployments.Get(m.cluster, w.namespace, w.name); d != nil {
			return &controller{d, d.Spec.Selector, &d.Spec.Template}
		}
	case "StatefulSet":
		if set := views.StatefulSets.Get(m.cluster, w.namespace, w.name); set != nil {
			return &controller{set, set.Spec.Selector, &set.Spec.Template}
		}
	case "DaemonSet":
		if set := views.DaemonSets.Get(m.cluster, w.namespace, w.name); set != nil {
			return &controller{set, set.Spec.Selector, &set.Spec.Template}
		}
	}
	return nil
}

// describe says where a workload has the mark, and how to take it off everywhere.
func (m *marks) describe(w markedWorkload, pods []string) upgrade.Exception {
	own := m.controllerOf(w)
	inTemplate := own != nil && own.template.Annotations[w.key] != ""
	exception := upgrade.Exception{Reason: "do-not-disrupt", Mark: "is marked " + w.key}
	switch {
	case inTemplate && len(pods) > 1:
		exception.Mark += fmt.Sprintf(" (%d pods and the template of %s are)", len(pods), w)
	case inTemplate:
		exception.Mark += fmt.Sprintf(" (as is the template of %s)", w)
	case len(pods) > 1:
		exception.Mark += fmt.Sprintf(" (%d pods of %s are)", len(pods), w)
	}

	remedy := report.Remedy{Text: "Take the mark off once the pods may be moved."}
	if len(pods) > 0 {
		remedy.Text = "Take the mark off " + words.List(pods) +
			" once " + words.Pick(len(pods), "it", "they") + " may be moved."
		remedy.Commands = []string{unmarkPods(w, pods, own)}
	}
	switch {
	case inTemplate && metav1.GetControllerOfNoCopy(own) == nil:
		remedy.Text += " Take it out of the template too, and out of the manifest or chart that it comes from, or a " +
			"new pod may hold another old node. Changing the template restarts the pods."
		remedy.Commands = append(remedy.Commands, unmarkTemplate(w))
	case w.kind != "Pod":
		remedy.Text += " Take it out of whatever gives it to new pods too, or they may hold another old node."
	}
	remedy.Text += " Adding a terminationGracePeriod to the NodePool frees no node that exists already."
	exception.Remedy = remedy
	return exception
}

// unmarkPods returns one command for all the pods. The controller may be nil.
func unmarkPods(w markedWorkload, pods []string, own *controller) string {
	args := []string{"kubectl", "-n", w.namespace, "annotate"}
	if len(pods) > maxNamedPods && own != nil {
		selector, err := metav1.LabelSelectorAsSelector(own.selector)
		if err == nil && selector.String() != "" {
			return words.Command(append(args, "pods", "--selector="+selector.String(), w.key+"-")...)
		}
	}
	for _, name := range pods {
		args = append(args, "pod/"+name)
	}
	return words.Command(append(args, w.key+"-")...)
}

func unmarkTemplate(w markedWorkload) string {
	patch := fmt.Sprintf(`{"spec":{"template":{"metadata":{"annotations":{%q:null}}}}}`, w.key)
	return words.Command("kubectl", "-n", w.namespace, "patch", strings.ToLower(w.kind)+"/"+w.name,
		"--type=merge", "-p", patch)
}
