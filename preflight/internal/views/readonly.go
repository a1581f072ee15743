package views

import (
	"iter"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// OutlivesPod tells whether a volume is storage that a pod names without a claim: a folder of its node, a share or a
// disk.
func OutlivesPod(v *corev1.Volume) bool {
	withPod := v.EmptyDir != nil || v.Ephemeral != nil || v.GitRepo != nil || v.Image != nil
	fromAPI := v.ConfigMap != nil || v.Secret != nil || v.Projected != nil || v.DownwardAPI != nil
	return !withPod && !fromAPI && v.PersistentVolumeClaim == nil && v.VolumeSource != corev1.VolumeSource{}
}

// ReadOnly tells whether a pod of a snapshot can't write to a volume that outlives it, by the volume's source or by
// all its mounts.
func ReadOnly(spec *corev1.PodSpec, v *corev1.Volume) bool {
	for c := range containersOf(spec) {
		if slices.ContainsFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == v.Name }) {
			return true // See trimMounts.
		}
	}
	return sourceIsReadOnly(&v.VolumeSource)
}

func sourceIsReadOnly(source *corev1.VolumeSource) bool {
	members := reflect.ValueOf(source).Elem()
	for i := range members.NumField() {
		if member := members.Field(i); !member.IsNil() {
			flag := reflect.Indirect(member.Elem().FieldByName("ReadOnly"))
			return flag.IsValid() && flag.Bool()
		}
	}
	return false
}

// readOnlySources is emptyVolumeSources for the volumes that are read-only.
var readOnlySources = func() corev1.VolumeSource {
	source := emptySources[corev1.VolumeSource]()
	members := reflect.ValueOf(&source).Elem()
	for i := range members.NumField() {
		flag := members.Field(i).Elem().FieldByName("ReadOnly")
		switch flag.Kind() {
		case reflect.Bool:
			flag.SetBool(true)
		case reflect.Pointer:
			flag.Set(reflect.ValueOf(new(true)))
		}
	}
	return source
}()

// trimMounts keeps only the mounts that show a volume to be read-only, without their paths.
func trimMounts(spec *corev1.PodSpec) {
	readOnly := map[string]bool{}
	for i := range spec.Volumes {
		if v := &spec.Volumes[i]; OutlivesPod(v) {
			readOnly[v.Name] = true
		}
	}
	for c := range containersOf(spec) {
		for _, mount := range c.VolumeMounts {
			if !mount.ReadOnly {
				delete(readOnly, mount.Name)
			}
		}
	}
	for c := range containersOf(spec) {
		var kept []corev1.VolumeMount
		for _, mount := range c.VolumeMounts {
			if readOnly[mount.Name] {
				kept = append(kept, corev1.VolumeMount{Name: mount.Name, ReadOnly: true})
			}
		}
		c.VolumeMounts = kept
	}
}

func containersOf(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range containers {
				if !yield(&containers[i]) {
					return
				}
			}
		}
	}
}
