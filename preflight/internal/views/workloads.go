package views

import (
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Views of the controllers that make pods.
var (
	Deployments = snapshot.Define(workload("apps", "Deployment", "deployments"),
		func(d *appsv1.Deployment, trim snapshot.Trim) bool {
			d.Labels = shareLabels(d.Labels, trim.Pool)
			shareSelector(d.Spec.Selector, trim.Pool)
			trimTemplate(&d.Spec.Template, trim.Pool)
			return true
		})

	ReplicaSets = snapshot.Define(workload("apps", "ReplicaSet", "replicasets"),
		func(r *appsv1.ReplicaSet, trim snapshot.Trim) bool {
			r.Labels = shareLabels(r.Labels, trim.Pool)
			shareSelector(r.Spec.Selector, trim.Pool)
			trimTemplate(&r.Spec.Template, trim.Pool)
			return true
		})

	StatefulSets = snapshot.Define(workload("apps", "StatefulSet", "statefulsets"),
		func(s *appsv1.StatefulSet, trim snapshot.Trim) bool {
			trimTemplate(&s.Spec.Template, trim.Pool)
			for i := range s.Spec.VolumeClaimTemplates {
				claim := &s.Spec.VolumeClaimTemplates[i]
				*claim = corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: claim.Name}, Spec: claim.Spec}
			}
			return true
		})

	DaemonSets = snapshot.Define(snapshot.View{
		Group: "apps", Version: "v1", Kind: "DaemonSet", Resource: "daemonsets", Namespaced: true, Optional: true,
		Annotations: withDeployers(),
	}, func(d *appsv1.DaemonSet, trim snapshot.Trim) bool {
		trimTemplate(&d.Spec.Template, trim.Pool)
		return true
	})

	Jobs = snapshot.Define(workload("batch", "Job", "jobs"), func(j *batchv1.Job, trim snapshot.Trim) bool {
		trimTemplate(&j.Spec.Template, trim.Pool)
		return true
	})

	CronJobs = snapshot.Define(workload("batch", "CronJob", "cronjobs"),
		func(c *batchv1.CronJob, trim snapshot.Trim) bool {
			c.Spec.JobTemplate.ObjectMeta = metav1.ObjectMeta{}
			trimTemplate(&c.Spec.JobTemplate.Spec.Template, trim.Pool)
			return true
		})

	ReplicationControllers = snapshot.Define(workload("", "ReplicationController", "replicationcontrollers"),
		func(r *corev1.ReplicationController, trim snapshot.Trim) bool {
			if r.Spec.Template != nil {
				trimTemplate(r.Spec.Template, trim.Pool)
			}
			return true
		})
)

func workload(group, kind, resource string) snapshot.View {
	return snapshot.View{
		Group: group, Version: "v1", Kind: kind, Resource: resource, Namespaced: true,
		Annotations: withDeployers(RevisionAnnotation, "management.cattle.io/scale-available"),
		Revisions:   []snapshot.Revision{PodDetails},
	}
}

// RevisionAnnotation numbers a Deployment's ReplicaSets; the newest has the Deployment's own number.
const RevisionAnnotation = "deployment.kubernetes.io/revision"

// withDeployers adds the annotations by which Helm and Argo CD mark what they own. Flux uses labels, and every
// view keeps those.
func withDeployers(annotations ...string) []string {
	return append(annotations, "meta.helm.sh/release-*", "argocd.argoproj.io/tracking-id")
}

// HPAs keeps each HorizontalPodAutoscaler's target, bounds and state, and none of its metrics.
var HPAs = snapshot.Define(snapshot.View{
	Group: "autoscaling", Version: "v2", Kind: "HorizontalPodAutoscaler", Resource: "horizontalpodautoscalers",
	Namespaced: true, Optional: true, Annotations: withDeployers(),
}, func(hpa *autoscalingv2.HorizontalPodAutoscaler, _ snapshot.Trim) bool {
	hpa.Spec.Metrics = nil
	hpa.Status.CurrentMetrics = nil
	for i := range hpa.Status.Conditions {
		hpa.Status.Conditions[i].Message = "" // It can quote a metric's address.
	}
	return true
})

// Revision is one of a StatefulSet's templates, present or past.
type Revision struct {
	metav1.ObjectMeta `json:"metadata"`
	Template          corev1.PodTemplateSpec `json:"template"`
}

// Revisions keeps the ControllerRevisions of StatefulSets. Other controllers store data of any shape in theirs.
var Revisions = snapshot.DefineFunc(snapshot.View{
	Group: "apps", Version: "v1", Kind: "ControllerRevision", Resource: "controllerrevisions",
	Namespaced: true, Optional: true,
}, decodeRevision)

func decodeRevision(raw snapshot.Raw, pool *snapshot.Pool) (*Revision, error) {
	var head metav1.PartialObjectMetadata
	if err := snapshot.Unmarshal(raw.Data, &head); err != nil {
		return nil, err
	}
	owner := metav1.GetControllerOfNoCopy(&head)
	if owner == nil || owner.APIVersion != "apps/v1" || owner.Kind != "StatefulSet" {
		return nil, nil
	}
	var stored struct {
		Data struct {
			Spec struct {
				Template corev1.PodTemplateSpec `json:"template"`
			} `json:"spec"`
		} `json:"data"`
	}
	if err := snapshot.Unmarshal(raw.Data, &stored); err != nil {
		return nil, err
	}
	revision := &Revision{ObjectMeta: head.ObjectMeta, Template: stored.Data.Spec.Template}
	trimTemplate(&revision.Template, pool)
	return revision, nil
}
