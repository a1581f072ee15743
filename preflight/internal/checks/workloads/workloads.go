// Package workloads holds the checks of what runs on the cluster: what is broken already, what won't come back as it
// is, and what loses data or work.
package workloads

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/rehearsal"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Checks returns the checks of this package.
func Checks() []*check.Check { return []*check.Check{health, replacement, dataLoss} }

// These two checks name each other as causes.
const (
	healthID      = "workload-health"
	replacementID = "workload-replacement"
)

var nodesAndPods = []*snapshot.View{views.Nodes.View, views.Pods.View}

// rehearsalViews returns what the rehearsal reads beyond nodes and pods.
func rehearsalViews() []*snapshot.View {
	return slices.DeleteFunc(rehearsal.Views(), func(view *snapshot.View) bool {
		return slices.Contains(nodesAndPods, view)
	})
}

// workloadOf returns what a user would name for a pod: the Deployment rather than its ReplicaSet, and the pod itself
// where it has no controller.
func workloadOf(s *snapshot.Snapshot, pod *corev1.Pod) report.Object {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return *views.Pods.Ref(pod)
	}
	if set := views.ReplicaSets.Get(s, pod.Namespace, owner.Name); set != nil && owner.Kind == "ReplicaSet" {
		return workloadOfSet(set)
	}
	return report.Object{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name}
}

func workloadOfSet(set metav1.Object) report.Object {
	if parent := metav1.GetControllerOfNoCopy(set); parent != nil && parent.Kind == "Deployment" {
		return *views.Deployments.Ref(&metav1.ObjectMeta{Namespace: set.GetNamespace(), Name: parent.Name})
	}
	return *views.ReplicaSets.Ref(set)
}

// grouped gathers things by workload, in the order of first mention.
type grouped[T any] struct {
	order []report.Object
	of    map[report.Object][]T
}

func (g *grouped[T]) add(workload report.Object, item T) {
	if g.of == nil {
		g.of = map[report.Object][]T{}
	}
	if g.of[workload] == nil {
		g.order = append(g.order, workload)
	}
	g.of[workload] = append(g.of[workload], item)
}

// all yields each workload with its things.
func (g *grouped[T]) all(yield func(*report.Object, []T) bool) {
	for _, workload := range g.order {
		if !yield(&workload, g.of[workload]) {
			return
		}
	}
}
