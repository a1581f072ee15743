package whatif

import (
	"cmp"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// fill gives a field that is not set its default.
func fill[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }

// setDefaults does what the API server does on a write, for the fields that views keep. Without it, every manifest
// would seem to change its object.
func setDefaults(object metav1.Object) {
	switch o := object.(type) {
	case *appsv1.Deployment:
		defaultDeployment(&o.Spec)
	case *appsv1.StatefulSet:
		defaultStatefulSet(&o.Spec)
	case *appsv1.DaemonSet:
		defaultDaemonSet(&o.Spec)
	case *batchv1.CronJob:
		defaultCronJob(&o.Spec)
	case *views.WebhookConfiguration:
		for i := range o.Webhooks {
			defaultWebhook(&o.Webhooks[i])
		}
	case *corev1.Service:
		fill(&o.Spec.Type, corev1.ServiceTypeClusterIP)
	case *autoscalingv2.HorizontalPodAutoscaler:
		fill(&o.Spec.MinReplicas, ptr.To[int32](1))
	case *corev1.LimitRange:
		for i := range o.Spec.Limits {
			defaultLimits(&o.Spec.Limits[i])
		}
	case *corev1.Namespace:
		o.Labels = labels.Merge(o.Labels, labels.Set{corev1.LabelMetadataName: o.Name})
	}
}

func defaultDeployment(spec *appsv1.DeploymentSpec) {
	fill(&spec.Replicas, ptr.To[int32](1))
	fill(&spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)
	if spec.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
		fill(&spec.Strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
		fill(&spec.Strategy.RollingUpdate.MaxSurge, ptr.To(intstr.FromString("25%")))
		fill(&spec.Strategy.RollingUpdate.MaxUnavailable, ptr.To(intstr.FromString("25%")))
	}
	fill(&spec.RevisionHistoryLimit, ptr.To[int32](10))
	fill(&spec.ProgressDeadlineSeconds, ptr.To[int32](600))
	defaultPod(&spec.Template.Spec)
}

func defaultStatefulSet(spec *appsv1.StatefulSetSpec) {
	fill(&spec.Replicas, ptr.To[int32](1))
	fill(&spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	strategy := &spec.UpdateStrategy
	if strategy.Type == "" {
		strategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		fill(&strategy.RollingUpdate, &appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if strategy.RollingUpdate != nil {
		fill(&strategy.RollingUpdate.Partition, ptr.To[int32](0))
		fill(&strategy.RollingUpdate.MaxUnavailable, ptr.To(intstr.FromInt32(1)))
	}
	fill(&spec.PersistentVolumeClaimRetentionPolicy, &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	fill(&spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	fill(&spec.PersistentVolumeClaimRetentionPolicy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	fill(&spec.RevisionHistoryLimit, ptr.To[int32](10))
	defaultPod(&spec.Template.Spec)
}

func defaultDaemonSet(spec *appsv1.DaemonSetSpec) {
	strategy := &spec.UpdateStrategy
	fill(&strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType)
	if strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		fill(&strategy.RollingUpdate, &appsv1.RollingUpdateDaemonSet{})
		fill(&strategy.RollingUpdate.MaxUnavailable, ptr.To(intstr.FromInt32(1)))
		fill(&strategy.RollingUpdate.MaxSurge, ptr.To(intstr.FromInt32(0)))
	}
	fill(&spec.RevisionHistoryLimit, ptr.To[int32](10))
	defaultPod(&spec.Template.Spec)
}

func defaultCronJob(spec *batchv1.CronJobSpec) {
	fill(&spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
	fill(&spec.Suspend, ptr.To(false))
	fill(&spec.SuccessfulJobsHistoryLimit, ptr.To[int32](3))
	fill(&spec.FailedJobsHistoryLimit, ptr.To[int32](1))
	defaultPod(&spec.JobTemplate.Spec.Template.Spec)
}

func defaultWebhook(hook *admissionv1.ValidatingWebhook) {
	fill(&hook.MatchPolicy, ptr.To(admissionv1.Equivalent))
	fill(&hook.NamespaceSelector, &metav1.LabelSelector{})
	fill(&hook.ObjectSelector, &metav1.LabelSelector{})
	fill(&hook.TimeoutSeconds, ptr.To[int32](10))
	if service := hook.ClientConfig.Service; service != nil {
		fill(&service.Port, ptr.To[int32](443))
	}
	for i := range hook.Rules {
		fill(&hook.Rules[i].Scope, ptr.To(admissionv1.AllScopes))
	}
}

func defaultPod(spec *corev1.PodSpec) {
	fill(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	fill(&spec.SchedulerName, corev1.DefaultSchedulerName)
	fill(&spec.TerminationGracePeriodSeconds, ptr.To[int64](corev1.DefaultTerminationGracePeriodSeconds))
	fill(&spec.SecurityContext, &corev1.PodSecurityContext{})
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			defaultContainer(&containers[i], spec.HostNetwork)
		}
	}
	for i := range spec.Volumes {
		source := &spec.Volumes[i].VolumeSource
		switch {
		case *source == corev1.VolumeSource{}:
			source.EmptyDir = &corev1.EmptyDirVolumeSource{}
		case source.Ephemeral != nil && source.Ephemeral.VolumeClaimTemplate != nil:
			fill(&source.Ephemeral.VolumeClaimTemplate.Spec.VolumeMode, ptr.To(corev1.PersistentVolumeFilesystem))
		case source.HostPath != nil:
			fill(&source.HostPath.Type, ptr.To(corev1.HostPathUnset))
		}
	}
}

func defaultContainer(c *corev1.Container, hostNetwork bool) {
	name := c.Image[strings.LastIndex(c.Image, "/")+1:]
	if strings.HasSuffix(name, ":latest") || !strings.Contains(name, ":") {
		fill(&c.ImagePullPolicy, corev1.PullAlways)
	}
	fill(&c.ImagePullPolicy, corev1.PullIfNotPresent)
	for i := range c.Ports {
		fill(&c.Ports[i].Protocol, corev1.ProtocolTCP)
		if hostNetwork {
			fill(&c.Ports[i].HostPort, c.Ports[i].ContainerPort)
		}
	}
	for _, probe := range []*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe} {
		if probe == nil {
			continue
		}
		fill(&probe.TimeoutSeconds, 1)
		fill(&probe.PeriodSeconds, 10)
		fill(&probe.SuccessThreshold, 1)
		fill(&probe.FailureThreshold, 3)
		defaultScheme(probe.HTTPGet)
		if probe.GRPC != nil {
			fill(&probe.GRPC.Service, ptr.To(""))
		}
	}
	if c.Lifecycle == nil {
		return
	}
	for _, hook := range []*corev1.LifecycleHandler{c.Lifecycle.PostStart, c.Lifecycle.PreStop} {
		if hook != nil {
			defaultScheme(hook.HTTPGet)
		}
	}
}

func defaultScheme(get *corev1.HTTPGetAction) {
	if get != nil {
		fill(&get.Scheme, corev1.URISchemeHTTP)
	}
}

func defaultLimits(item *corev1.LimitRangeItem) {
	if item.Type != corev1.LimitTypeContainer {
		return
	}
	item.Default = withAmounts(item.Default, item.Max)
	item.DefaultRequest = withAmounts(withAmounts(item.DefaultRequest, item.Default), item.Min)
}

// withAmounts adds the resources that list lacks.
func withAmounts(list, more corev1.ResourceList) corev1.ResourceList {
	for name, amount := range more {
		if list == nil {
			list = corev1.ResourceList{}
		}
		if _, stated := list[name]; !stated {
			list[name] = amount
		}
	}
	return list
}
