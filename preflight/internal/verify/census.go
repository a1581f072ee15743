package verify

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// A workload is what a user would name: a controller at the top of its pods' owners, or a pod that has none.
type workload struct {
	ref  report.Object
	pods []*corev1.Pod
	// object is nil unless it is a controller that was read.
	object metav1.Object
	// wanted is how many pods it is meant to have. Unless declared is set, its object was not read, and that is
	// only the number that it has.
	wanted   int
	declared bool
	// counted is the number of Ready pods in its status, if it has one.
	counted *int32
	// refusal is why its controller can't make a pod, if that says so.
	refusal string
	// daemon is set for a DaemonSet.
	daemon *appsv1.DaemonSet
}

// ready believes the lower of the pods' and the controller's accounts.
func (w *workload) ready() int {
	ready := 0
	for _, pod := range w.pods {
		if views.PodReady(pod) {
			ready++
		}
	}
	if w.counted != nil {
		return min(ready, int(*w.counted))
	}
	return ready
}

// A census holds a snapshot's workloads, by their names without the API version.
type census map[string]*workload

var controllerViews = []*snapshot.View{
	views.Deployments.View, views.ReplicaSets.View, views.StatefulSets.View, views.DaemonSets.View,
	views.ReplicationControllers.View,
}

type censuses struct{ before, now census }

var counts = check.Share(func(p *check.Pass) censuses {
	return censuses{takeCensus(p.Settings.Before), takeCensus(p.Snapshot)}
})

func takeCensus(s *snapshot.Snapshot) census {
	c := census{}
	for _, d := range views.Deployments.List(s) {
		c.declare(views.Deployments.View, d, d.Spec.Replicas, d.Status.Replicas, d.Status.ReadyReplicas)
	}
	for _, set := range views.StatefulSets.List(s) {
		c.declare(views.StatefulSets.View, set, set.Spec.Replicas, set.Status.Replicas, set.Status.ReadyReplicas)
	}
	for _, rc := range views.ReplicationControllers.List(s) {
		c.declare(views.ReplicationControllers.View, rc, rc.Spec.Replicas, rc.Status.Replicas, rc.Status.ReadyReplicas)
	}
	for _, d := range views.DaemonSets.List(s) {
		wanted := d.Status.DesiredNumberScheduled
		c.declare(views.DaemonSets.View, d, &wanted, wanted, d.Status.NumberReady).daemon = d
	}
	for _, set := range views.ReplicaSets.List(s) {
		c.addReplicaSet(s, set)
	}
	for _, pod := range views.Pods.List(s) {
		if ref := workloadOf(s, pod); ref.Kind != "Job" && pod.DeletionTimestamp == nil && !views.PodFinished(pod) {
			c.get(ref).add(pod)
		}
	}
	return c
}

func (c census) get(ref *report.Object) *workload {
	if c[ref.String()] == nil {
		c[ref.String()] = &workload{ref: *ref}
	}
	return c[ref.String()]
}

func (c census) declare(view *snapshot.View, object metav1.Object, wanted *int32, existing, ready int32) *workload {
	w := c.get(view.Ref(object))
	w.object = object
	w.declared = true
	w.wanted = int(ptr.Deref(wanted, 1))
	if existing > 0 {
		w.counted = &ready
	}
	return w
}

// addReplicaSet lets it speak for an owner that was not read, such as an Argo Rollout.
func (c census) addReplicaSet(s *snapshot.Snapshot, set *appsv1.ReplicaSet) {
	ref := cmp.Or(controllerOf(set), views.ReplicaSets.Ref(set))
	w := c.get(ref)
	if ref.Kind != "Deployment" || views.Deployments.Get(s, ref.Namespace, ref.Name) == nil {
		w.declared = true
		w.wanted += int(ptr.Deref(set.Spec.Replicas, 1))
	}
	for _, condition := range set.Status.Conditions {
		if condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Status == corev1.ConditionTrue {
			w.refusal = words.Clip(condition.Message)
		}
	}
}

func (w *workload) add(pod *corev1.Pod) {
	w.pods = append(w.pods, pod)
	if !w.declared {
		w.wanted++
	}
}

func (c census) sorted() []*workload {
	var all []*workload
	for _, name := range slices.Sorted(maps.Keys(c)) {
		all = append(all, c[name])
	}
	return all
}

func workloadOf(s *snapshot.Snapshot, pod *corev1.Pod) *report.Object {
	owner := controllerOf(pod)
	if owner == nil || owner.Kind == "Node" {
		return views.Pods.Ref(pod)
	}
	if set := views.ReplicaSets.Get(s, pod.Namespace, owner.Name); set != nil && owner.Kind == "ReplicaSet" {
		return cmp.Or(controllerOf(set), owner)
	}
	// Where ReplicaSets were not read, the Deployment's name is what precedes the template's hash.
	if name, cut := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); cut {
		if deployment := views.Deployments.Get(s, pod.Namespace, name); deployment != nil {
			return views.Deployments.Ref(deployment)
		}
	}
	return owner
}

func controllerOf(object metav1.Object) *report.Object {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil {
		return nil
	}
	return &report.Object{
		APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: object.GetNamespace(), Name: owner.Name,
	}
}
