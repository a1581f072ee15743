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
	trimMounts(spec)
	volumes := shareVolumes(trimVolumes(spec.Volumes), pool)
	if spec.SecurityContext != nil {
		dropCredentials(spec.SecurityContext.WindowsOptions)
	}
	*spec = corev1.PodSpec{
		InitContainers:                trimContainers(spec.InitContainers, pool),
		Containers:                    trimContainers(spec.Containers, pool),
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
	}
	shareSpec(spec, pool)
	spec.Volumes = volumes
}

// shareSpec replaces a spec's insides with those of the first one that was equal to it.
func shareSpec(spec *corev1.PodSpec, pool *snapshot.Pool) {
	if key, err := spec.Marshal(); err == nil {
		*spec = snapshot.Share(pool, key, *spec)
	}
}

func shareVolumes(volumes []corev1.Volume, pool *snapshot.Pool) []corev1.Volume {
	key, err := (&corev1.PodSpec{Volumes: volumes}).Marshal()
	if err != nil {
		return volumes
	}
	return snapshot.Share(pool, key, volumes)
}

func trimContainers(containers []corev1.Container, pool *snapshot.Pool) []corev1.Container {
	for i := range containers {
		c := &containers[i]
		if c.SecurityContext != nil && c.SecurityContext.WindowsOptions != nil {
			c.SecurityContext = c.SecurityContext.DeepCopy() // It may be shared.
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
			VolumeMounts:    c.VolumeMounts,
			RestartPolicy:   c.RestartPolicy,
			SecurityContext: c.SecurityContext,
			LivenessProbe:   trimProbe(c.LivenessProbe, pool),
			ReadinessProbe:  trimProbe(c.ReadinessProbe, pool),
			StartupProbe:    trimProbe(c.StartupProbe, pool),
			Lifecycle:       c.Lifecycle,
		}
	}
	// The decoder grows a list ahead of its needs, which in a long one wastes megabytes.
	const mostSpare = 64
	if cap(containers)-len(containers) > mostSpare {
		return slices.Clone(containers)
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

// trimProbe returns a copy, since the probe may be shared.
func trimProbe(probe *corev1.Probe, pool *snapshot.Pool) *corev1.Probe {
	if probe == nil {
		return nil
	}
	key, _ := probe.Marshal() // Generated code that can't fail on these fields.
	return snapshot.ShareFunc(pool, key, func() *corev1.Probe {
		trimmed := probe.DeepCopy()
		trimActions(trimmed.Exec, trimmed.HTTPGet)
		return trimmed
	})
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
		whole := v.VolumeSource
		kept := &emptyVolumeSources
		if OutlivesPod(v) && sourceIsReadOnly(&v.VolumeSource) {
			kept = &readOnlySources
		}
		keepOnlyType(&v.VolumeSource, kept)
		v.PersistentVolumeClaim = whole.PersistentVolumeClaim
		v.EmptyDir = whole.EmptyDir
		v.HostPath = whole.HostPath
		switch {
		case whole.CSI != nil:
			v.CSI = &corev1.CSIVolumeSource{Driver: whole.CSI.Driver, ReadOnly: v.CSI.ReadOnly}
		case whole.FlexVolume != nil:
			v.FlexVolume = &corev1.FlexVolumeSource{Driver: whole.FlexVolume.Driver, ReadOnly: v.FlexVolume.ReadOnly}
		case whole.Ephemeral != nil && whole.Ephemeral.VolumeClaimTemplate != nil:
			template := &corev1.PersistentVolumeClaimTemplate{Spec: whole.Ephemeral.VolumeClaimTemplate.Spec}
			v.Ephemeral = &corev1.EphemeralVolumeSource{VolumeClaimTemplate: template}
		case strings.HasPrefix(v.Name, TokenVolumePrefix):
			v.Name = TokenVolumePrefix // Its random suffix would keep pods from sharing their volumes.
		}
	}
	return volumes
}

type volumeSource interface {
	corev1.VolumeSource | corev1.PersistentVolumeSource
}

// All volumes share the members of these two.
var (
	emptyVolumeSources     = emptySources[corev1.VolumeSource]()
	emptyPersistentSources = emptySources[corev1.PersistentVolumeSource]()
)

// emptySources returns a source of which every member is set, and empty.
func emptySources[S volumeSource]() S {
	var source S
	members := reflect.ValueOf(&source).Elem()
	for i := range members.NumField() {
		members.Field(i).Set(reflect.New(members.Field(i).Type().Elem()))
	}
	return source
}

// keepOnlyType replaces whichever member of a volume's source is set with the same member of empty.
func keepOnlyType[S volumeSource](source, empty *S) {
	members := reflect.ValueOf(source).Elem()
	for i := range members.NumField() {
		if member := members.Field(i); !member.IsNil() {
			member.Set(reflect.ValueOf(empty).Elem().Field(i))
		}
	}
}
