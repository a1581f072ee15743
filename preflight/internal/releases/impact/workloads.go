package impact

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// WorkloadViews is what Upgrade.Workloads reads.
var WorkloadViews = []*snapshot.View{
	views.Pods.View, views.Deployments.View, views.ReplicaSets.View, views.StatefulSets.View, views.DaemonSets.View,
	views.CronJobs.View, views.Jobs.View,
}

// Workload is the topmost object that was seen to make some pods, or pods that have no such object.
type Workload struct {
	Object *report.Object
	// Labels are the object's own.
	Labels map[string]string
	// Template is what its next pod is made from. Where no template was seen, it is the first pod.
	Template *corev1.PodTemplateSpec
	// Pods are those that have not ended.
	Pods []*corev1.Pod
	// Idle is set for one that is scaled to zero or suspended. Managed is set for one that another object controls.
	Idle, Managed bool
}

// Name is the workload's namespace and name.
func (w *Workload) Name() string { return w.Object.Namespace + "/" + w.Object.Name }

type ownerKey struct{ namespace, kind, name string }

// workloadIndex finds the workload that an object belongs to.
type workloadIndex struct {
	all   []*Workload
	byKey map[ownerKey]*Workload
}

func workloadsOf(s *snapshot.Snapshot) []*Workload {
	index := &workloadIndex{byKey: map[ownerKey]*Workload{}}
	none := func(replicas *int32) bool { return ptr.Deref(replicas, 1) == 0 }
	for _, d := range views.Deployments.List(s) {
		index.add(views.Deployments.View, d, &d.Spec.Template, none(d.Spec.Replicas))
	}
	for _, set := range views.StatefulSets.List(s) {
		index.add(views.StatefulSets.View, set, &set.Spec.Template, none(set.Spec.Replicas))
	}
	for _, set := range views.DaemonSets.List(s) {
		index.add(views.DaemonSets.View, set, &set.Spec.Template, false)
	}
	for _, job := range views.CronJobs.List(s) {
		index.add(views.CronJobs.View, job, &job.Spec.JobTemplate.Spec.Template, ptr.Deref(job.Spec.Suspend, false))
	}
	for _, set := range views.ReplicaSets.List(s) {
		if !none(set.Spec.Replicas) || index.ownerOf(set) != nil {
			index.add(views.ReplicaSets.View, set, &set.Spec.Template, false)
		}
	}
	for _, job := range views.Jobs.List(s) {
		if job.Status.Active > 0 || index.ownerOf(job) != nil {
			index.add(views.Jobs.View, job, &job.Spec.Template, false)
		}
	}
	for _, pod := range views.Pods.List(s) {
		if !views.PodFinished(pod) {
			index.addPod(pod)
		}
	}
	return index.all
}

func (x *workloadIndex) ownerOf(object metav1.Object) *Workload {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil {
		return nil
	}
	return x.byKey[ownerKey{object.GetNamespace(), owner.Kind, owner.Name}]
}

func (x *workloadIndex) add(view *snapshot.View, object metav1.Object, template *corev1.PodTemplateSpec, idle bool) {
	w := x.ownerOf(object)
	if w == nil {
		w = &Workload{
			Object: view.Ref(object), Labels: object.GetLabels(), Template: template,
			Idle: idle, Managed: metav1.GetControllerOfNoCopy(object) != nil,
		}
		x.all = append(x.all, w)
	}
	x.byKey[ownerKey{object.GetNamespace(), view.Kind, object.GetName()}] = w
}

// addPod puts the static pods of one program together, and the pods of an owner that was not read.
func (x *workloadIndex) addPod(pod *corev1.Pod) {
	key := ownerKey{pod.Namespace, "Pod", pod.Name}
	owner := metav1.GetControllerOfNoCopy(pod)
	switch {
	case isStatic(pod) && len(pod.Spec.Containers) > 0:
		key = ownerKey{pod.Namespace, "Node", pod.Spec.Containers[0].Name}
	case owner != nil:
		key = ownerKey{pod.Namespace, owner.Kind, owner.Name}
	}
	w := x.byKey[key]
	if w == nil {
		template := &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
		w = &Workload{Object: views.Pods.Ref(pod), Labels: pod.Labels, Template: template, Managed: owner != nil}
		if owner != nil && !isStatic(pod) {
			w.Object = &report.Object{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name}
		}
		x.byKey[key] = w
		x.all = append(x.all, w)
	}
	w.Pods = append(w.Pods, pod)
}

func isStatic(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror
}
