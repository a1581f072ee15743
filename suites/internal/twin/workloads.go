package twin

import (
	"crypto/sha256"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// A controller is named as its pods' owner references name it.
type controller struct{ apiVersion, kind, namespace, name string }

func controllerOf(object metav1.Object) controller {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil {
		return controller{}
	}
	return controller{owner.APIVersion, owner.Kind, object.GetNamespace(), owner.Name}
}

func (c controller) reference() []metav1.OwnerReference {
	// The test bed gives it the real UID.
	return []metav1.OwnerReference{{APIVersion: c.apiVersion, Kind: c.kind, Name: c.name, Controller: new(true)}}
}

// workloads is the state of copyWorkloads.
type workloads struct {
	*copier
	podsOf map[controller][]*corev1.Pod
	copied map[controller]bool
}

func (c *copier) copyWorkloads() {
	w := &workloads{copier: c, podsOf: map[controller][]*corev1.Pod{}, copied: map[controller]bool{}}
	pods := c.livePods()
	for _, pod := range pods {
		w.podsOf[controllerOf(pod)] = append(w.podsOf[controllerOf(pod)], pod)
	}
	w.copyDeployments()
	w.copyReplicaSets()
	w.copyStatefulSets()
	w.copyDaemonSets()
	w.copyJobs()
	for _, pod := range pods {
		w.copyPod(pod)
	}
}

func (c *copier) livePods() []*corev1.Pod {
	var live []*corev1.Pod
	for i := range c.Objects.Pods {
		switch pod := &c.Objects.Pods[i]; {
		case pod.DeletionTimestamp != nil:
			c.leftOut["pods that are being deleted"]++
		case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
			c.leftOut["pods that have ended"]++
		case pod.Spec.NodeName != "" && !c.nodes[pod.Spec.NodeName]:
			c.leftOut["pods on Nodes that the snapshot lacks"]++
		default:
			live = append(live, pod)
		}
	}
	return live
}

// claim marks a controller as copied, and returns its pods.
func (w *workloads) claim(apiVersion, kind string, meta metav1.ObjectMeta) []*corev1.Pod {
	key := controller{apiVersion, kind, meta.Namespace, meta.Name}
	w.copied[key] = true
	return w.podsOf[key]
}

// copyDeployments pauses each one. The twin's templates are not the originals, which would otherwise start a rollout.
func (w *workloads) copyDeployments() {
	for _, deployment := range w.Objects.Deployments {
		w.claim("apps/v1", "Deployment", deployment.ObjectMeta)
		if deployment.Status.UpdatedReplicas < deployment.Status.Replicas {
			w.leftOut["rollouts under way, which stand still"]++
		}
		spec := deployment.Spec
		spec.Paused = true
		spec.Template = w.template(&spec.Template, nil)
		w.add(&appsv1.Deployment{ObjectMeta: identity(deployment.ObjectMeta), Spec: spec})
	}
}

func (w *workloads) copyReplicaSets() {
	for _, set := range w.Objects.ReplicaSets {
		if set.Spec.Replicas != nil && *set.Spec.Replicas == 0 {
			continue
		}
		meta := identity(set.ObjectMeta)
		if owner := controllerOf(&set); w.copied[owner] {
			meta.OwnerReferences = owner.reference()
		}
		template := w.template(&set.Spec.Template, w.claim("apps/v1", "ReplicaSet", meta))
		w.add(&appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{
			Replicas: set.Spec.Replicas, Selector: set.Spec.Selector, Template: template,
		}})
	}
}

func (w *workloads) copyStatefulSets() {
	for _, set := range w.Objects.StatefulSets {
		spec := set.Spec
		spec.Template = w.template(&spec.Template, w.claim("apps/v1", "StatefulSet", set.ObjectMeta))
		spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}
		spec.MinReadySeconds = 0
		w.add(&appsv1.StatefulSet{ObjectMeta: identity(set.ObjectMeta), Spec: spec})
	}
}

func (w *workloads) copyDaemonSets() {
	for _, set := range w.Objects.DaemonSets {
		w.add(&appsv1.DaemonSet{ObjectMeta: identity(set.ObjectMeta), Spec: appsv1.DaemonSetSpec{
			Selector:       set.Spec.Selector,
			Template:       w.template(&set.Spec.Template, w.claim("apps/v1", "DaemonSet", set.ObjectMeta)),
			UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType},
		}})
	}
}

func (w *workloads) copyJobs() {
	for _, job := range w.Objects.Jobs {
		pods := w.claim("batch/v1", "Job", job.ObjectMeta)
		if len(pods) == 0 {
			continue
		}
		w.leftOut["the end of Jobs, which run for ever"]++
		w.add(&batchv1.Job{ObjectMeta: identity(job.ObjectMeta), Spec: batchv1.JobSpec{
			Parallelism: new(int32(len(pods))), BackoffLimit: job.Spec.BackoffLimit,
			Selector: job.Spec.Selector, ManualSelector: new(true), Template: w.template(&job.Spec.Template, pods),
		}})
	}
}

func (w *workloads) copyPod(original *corev1.Pod) {
	w.noteLosses(original)
	pod := &corev1.Pod{ObjectMeta: identity(original.ObjectMeta), Spec: w.podSpec(&original.Spec)}
	pod.Finalizers = slices.DeleteFunc(slices.Clone(original.Finalizers), func(name string) bool {
		return name == batchv1.JobTrackingFinalizer
	})
	if pod.Spec.NodeName != "" {
		pod.Status = corev1.PodStatus{Phase: original.Status.Phase, Conditions: original.Status.Conditions}
	}
	_, mirror := original.Annotations[corev1.MirrorPodAnnotationKey]
	switch owner := controllerOf(original); {
	case w.copied[owner]:
		pod.OwnerReferences = owner.reference()
	case mirror || owner.kind == "DaemonSet":
		if pod.Spec.NodeName == "" {
			return
		}
		// A drain leaves a mirror pod where it is, as it would the pod of a DaemonSet that the snapshot lacks.
		pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "twin"}
		pod.Spec.Volumes = nil
	case owner != controller{}:
		w.leftOut["other controllers of pods, for each of which a ReplicaSet stands in"]++
		w.standIn(pod, original)
	}
	w.add(pod)
}

// standIn gives a pod a ReplicaSet of its own, so that one like it follows its eviction.
func (w *workloads) standIn(pod, original *corev1.Pod) {
	name := fmt.Sprintf("twin-%.8x", sha256.Sum256([]byte(pod.Name)))
	own := map[string]string{"shakedown.dev/stand-in": name}
	pod.Labels = labels.Merge(pod.Labels, own)
	pod.OwnerReferences = controller{apiVersion: "apps/v1", kind: "ReplicaSet", name: name}.reference()
	template := w.template(&corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, []*corev1.Pod{original})
	template.Spec.NodeName = ""
	template.Spec.RestartPolicy = corev1.RestartPolicyAlways
	w.add(&appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: name},
		Spec:       appsv1.ReplicaSetSpec{Selector: &metav1.LabelSelector{MatchLabels: own}, Template: template},
	})
}
