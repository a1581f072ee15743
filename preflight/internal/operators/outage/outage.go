// Package outage finds the operators that don't run, and so release no budget.
package outage

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// patience is how long a pod may be unready and still be taken to be starting.
const patience = 10 * time.Minute

// Views is what Find reads, beside pods.
var Views = []*snapshot.View{views.Deployments.View, views.DaemonSets.View}

// Program says how to know the Deployment or DaemonSet of an operator.
type Program struct {
	// Title is what a sentence calls it.
	Title string
	// Name is that of the workload. It is "" where installers choose their own.
	Name string
	// Labels are on its pods. Any one of them is enough.
	Labels map[string]string
}

// Outage is an operator of which no pod works.
type Outage struct {
	title    string
	workload *report.Object
	evidence string
}

// workload is one installation of a program.
type workload struct {
	object       *report.Object
	selector     *metav1.LabelSelector
	scaledToZero bool
}

// Find returns nil unless the program is in sight, and each installation of it is scaled to nothing or has long had no
// Ready pod.
func (p Program) Find(s *snapshot.Snapshot, now time.Time) *Outage {
	var outage *Outage
	for _, w := range p.workloads(s) {
		evidence := w.fault(s, now)
		if evidence == "" {
			return nil
		}
		outage = &Outage{title: p.Title, workload: w.object, evidence: evidence}
	}
	return outage
}

func (p Program) workloads(s *snapshot.Snapshot) []workload {
	var found []workload
	for _, d := range views.Deployments.List(s) {
		if p.matches(d.Name, d.Spec.Template.Labels) {
			found = append(found, workload{views.Deployments.Ref(d), d.Spec.Selector, ptr.Deref(d.Spec.Replicas, 1) == 0})
		}
	}
	for _, d := range views.DaemonSets.List(s) {
		if p.matches(d.Name, d.Spec.Template.Labels) {
			found = append(found, workload{object: views.DaemonSets.Ref(d), selector: d.Spec.Selector})
		}
	}
	return found
}

func (p Program) matches(name string, podLabels map[string]string) bool {
	for key, value := range p.Labels {
		if podLabels[key] == value {
			return true
		}
	}
	return name == p.Name
}

// fault says what shows that the workload is down. It is "" where it runs, or where its pods are not in sight.
func (w workload) fault(s *snapshot.Snapshot, now time.Time) string {
	if w.scaledToZero {
		return w.object.String() + " is scaled to 0"
	}
	selector, err := metav1.LabelSelectorAsSelector(w.selector)
	if err != nil {
		return ""
	}
	pods := slices.DeleteFunc(slices.Clone(views.Pods.In(s, w.object.Namespace)), func(pod *corev1.Pod) bool {
		return views.PodFinished(pod) || !selector.Matches(labels.Set(pod.Labels))
	})
	mayWork := func(pod *corev1.Pod) bool { return views.PodReady(pod) || now.Sub(unreadySince(pod)) < patience }
	if len(pods) == 0 || slices.ContainsFunc(pods, mayWork) {
		return ""
	}
	return fmt.Sprintf("%s has had no Ready pod for at least %s", w.object, words.Age(patience))
}

func unreadySince(pod *corev1.Pod) time.Time {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.LastTransitionTime.Time
		}
	}
	return pod.CreationTimestamp.Time
}

// Hold is one stall for all the budgets that closes picks. Duty completes "nothing else …".
func (o *Outage) Hold(duty string, closes func(*policyv1.PodDisruptionBudget) bool) *operator.Hold {
	return &operator.Hold{
		Kind: operator.NeverReleases, Reason: "operator-down", Object: o.workload, Closes: closes,
		Cause:    o.title + " is not running",
		Evidence: []string{o.evidence, "nothing else " + duty},
		Remedy:   report.Remedy{Text: "Get it running before the upgrade. Leave its budgets as they are."},
	}
}
