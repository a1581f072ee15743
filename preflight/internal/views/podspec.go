package views

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// trimTemplate treats a controller's template as trimPod does its pods.
func trimTemplate(template *corev1.PodTemplateSpec, pool *snapshot.Pool) {
	template.ObjectMeta = metav1.ObjectMeta{
		Labels:      shareLabels(template.Labels, pool),
		Annotations: snapshot.KeepKeys(template.Annotations, podAnnotations),
		Finalizers:  template.Finalizers,
	}
	trimSpec(&template.Spec, pool)
}

// trimSpec shares the volumes apart from the rest, since each pod of a StatefulSet has claims of its own.
// Package admission lists these fields too, to know which of them a policy's expression may read.
func trimSpec(spec *corev1.PodSpec, pool *snapshot.Pool) {
	volumes := shareSpec(&corev1.PodSpec{Volumes: trimVolumes(spec.Volumes)}, pool).Volumes
	if spec.SecurityContext != nil {
		dropCredentials(spec.SecurityContext.WindowsOptions)
	}
	*spec = *shareSpec(&corev1.PodSpec{
		InitContainers:                trimContainers(spec.InitContainers),
		Containers:                    trimContainers(spec.Containers),
		RestartPolicy:                 spec.RestartPolicy,
		TerminationGracePeriodSeconds: spec.TerminationGracePeriodSeconds,
		ActiveDeadlineSeconds:         spec.ActiveDeadlineSeconds,
		NodeSelector:                  spec.NodeSelector,
		ServiceAccountName:            spec.ServiceAccountName,
		AutomountServiceAccountToken:  spec.AutomountServiceAccountToken,
		NodeName:                      spec.NodeName,
		HostNetwork:                   spec.HostNetwork,
		HostPID:                       spec.HostPID,
		HostIPC:                       spec.HostIPC,
		HostUsers:                     spec.HostUsers,
		ShareProcessNamespace:         spec.ShareProcessNamespace,
		SecurityContext:               spec.SecurityContext,
		OS:                            spec.OS,
		Affinity:                      spec.Affinity,
		SchedulerName:                 spec.SchedulerName,
		Tolerations:                   spec.Tolerations,
		PriorityClassName:             spec.PriorityClassName,
		Priority:                      spec.Priority,
		PreemptionPolicy:              spec.PreemptionPolicy,
		RuntimeClassName:              spec.RuntimeClassName,
		Overhead:                      spec.Overhead,
		TopologySpreadConstraints:     spec.TopologySpreadConstraints,
		SchedulingGates:               spec.SchedulingGates,
		ResourceClaims:                spec.ResourceClaims,
		Resources:                     spec.Resources,
	}, pool)
	spec.Volumes = volumes
}

func shareSpec(spec *corev1.PodSpec, pool *snapshot.Pool) *corev1.PodSpec {
	key, err := spec.Marshal()
	if err != nil {
		return spec
	}
	return snapshot.Share(pool, key, spec)
}

func trimContainers(containers []corev1.Container) []corev1.Container {
	for i := range containers {
		c := &containers[i]
		if c.SecurityContext != nil {
			dropCredentials(c.SecurityContext.WindowsOptions)
		}
		if c.Lifecycle != nil {
			trimHook(c.Lifecycle.PostStart)
			trimHook(c.Lifecycle.PreStop)
		}
		*c = corev1.Container{
			Name:            c.Name,
			Image:           c.Image,
			ImagePullPolicy: c.ImagePullPolicy,
			Args:            keptArguments(c),
			Ports:           c.Ports,
			Resources:       c.Resources,
			RestartPolicy:   c.RestartPolicy,
			SecurityContext: c.SecurityContext,
			LivenessProbe:   trimProbe(c.LivenessProbe),
			ReadinessProbe:  trimProbe(c.ReadinessProbe),
			StartupProbe:    trimProbe(c.StartupProbe),
			Lifecycle:       c.Lifecycle,
		}
	}
	return containers
}

// keptFlags keep their values, which list etcd's members.
var keptFlags = []string{"--initial-cluster=", "--etcd-servers="}

func etcdFlags(c *corev1.Container) []string {
	var flags []string
	for _, word := range slices.Concat(c.Command, c.Args) {
		kept := slices.ContainsFunc(keptFlags, func(flag string) bool { return strings.HasPrefix(word, flag) })
		if kept && !strings.ContainsAny(word, "@ \n") {
			flags = append(flags, word)
		}
	}
	return flags
}

func dropCredentials(options *corev1.WindowsSecurityContextOptions) {
	if options != nil {
		options.GMSACredentialSpec = nil
	}
}

func trimProbe(probe *corev1.Probe) *corev1.Probe {
	if probe != nil {
		trimActions(probe.Exec, probe.HTTPGet)
	}
	return probe
}

func trimHook(hook *corev1.LifecycleHandler) {
	if hook != nil {
		trimActions(hook.Exec, hook.HTTPGet)
	}
}

// trimActions drops what can hold a password: a command, a path and headers.
func trimActions(exec *corev1.ExecAction, get *corev1.HTTPGetAction) {
	if exec != nil {
		exec.Command = nil
	}
	if get != nil {
		get.Path = ""
		get.HTTPHeaders = nil
	}
}

// TokenVolumePrefix begins the name of the volume that admission adds for a ServiceAccount's token.
const TokenVolumePrefix = "kube-api-access-"

// trimVolumes keeps each volume's type, and the options that bear on a drain or a placement.
func trimVolumes(volumes []corev1.Volume) []corev1.Volume {
	for i := range volumes {
		v := &volumes[i]
		source := typeOnly(v.VolumeSource)
		source.PersistentVolumeClaim = v.PersistentVolumeClaim
		source.EmptyDir = v.EmptyDir
		source.HostPath = v.HostPath
		switch {
		case v.CSI != nil:
			source.CSI.Driver = v.CSI.Driver
		case v.FlexVolume != nil:
			source.FlexVolume.Driver = v.FlexVolume.Driver
		case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
			spec := v.Ephemeral.VolumeClaimTemplate.Spec
			source.Ephemeral.VolumeClaimTemplate = &corev1.PersistentVolumeClaimTemplate{Spec: spec}
		case strings.HasPrefix(v.Name, TokenVolumePrefix):
			v.Name = TokenVolumePrefix // Its random suffix would keep pods from sharing their volumes.
		}
		v.VolumeSource = source
	}
	return volumes
}

// typeOnly empties whichever member of a volume's source is set.
func typeOnly[S corev1.VolumeSource | corev1.PersistentVolumeSource](source S) S {
	members := reflect.ValueOf(&source).Elem()
	for i := range members.NumField() {
		if member := members.Field(i); !member.IsNil() {
			member.Set(reflect.New(member.Type().Elem()))
		}
	}
	return source
}
