package views

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Views of the controllers that make pods.
var (
	Deployments = snapshot.Define(workload("apps", "Deployment", "deployments"), func(d *appsv1.Deployment, trim snapshot.Trim) bool {
		trimTemplate(&d.Spec.Template, trim.Pool)
		return true
	})

	ReplicaSets = snapshot.Define(workload("apps", "ReplicaSet", "replicasets"), func(r *appsv1.ReplicaSet, trim snapshot.Trim) bool {
		trimTemplate(&r.Spec.Template, trim.Pool)
		return true
	})

	StatefulSets = snapshot.Define(workload("apps", "StatefulSet", "statefulsets"), func(s *appsv1.StatefulSet, trim snapshot.Trim) bool {
		trimTemplate(&s.Spec.Template, trim.Pool)
		for i := range s.Spec.VolumeClaimTemplates {
			claim := &s.Spec.VolumeClaimTemplates[i]
			*claim = corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: claim.Name}, Spec: claim.Spec}
		}
		return true
	})

	DaemonSets = snapshot.Define(workload("apps", "DaemonSet", "daemonsets"), func(d *appsv1.DaemonSet, trim snapshot.Trim) bool {
		trimTemplate(&d.Spec.Template, trim.Pool)
		return true
	})

	Jobs = snapshot.Define(workload("batch", "Job", "jobs"), func(j *batchv1.Job, trim snapshot.Trim) bool {
		trimTemplate(&j.Spec.Template, trim.Pool)
		return true
	})

	CronJobs = snapshot.Define(workload("batch", "CronJob", "cronjobs"), func(c *batchv1.CronJob, trim snapshot.Trim) bool {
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
		Annotations: []string{"deployment.kubernetes.io/revision", "management.cattle.io/scale-available"},
	}
}
