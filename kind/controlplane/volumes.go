package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/volume"
)

// serveVolumes does the work of a CSI driver. It fails if there was any, as the state is then out of date.
func (c *Cluster) serveVolumes(ctx context.Context, s *state) error {
	var served error
	for _, claim := range s.claims.Items {
		wanted := claim.Annotations[volume.AnnStorageProvisioner] == Provisioner
		if !wanted || claim.Spec.VolumeName != "" || claim.DeletionTimestamp != nil {
			continue
		}
		if err := c.Load(ctx, volumeFor(&claim)); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		served = fmt.Errorf("claim %s is being bound", claim.Name)
	}
	// One pod at a time, since it may take the volume that the next one wants.
	for _, pod := range s.pods.Items {
		waits := pod.Annotations[Behaviour] == Attaches && pod.Status.Phase == corev1.PodPending
		if waits && active(&pod) && s.hasKubelet(pod.Spec.NodeName) && !s.attachedElsewhere(&pod) {
			return cmp.Or(c.startPod(ctx, &pod), fmt.Errorf("pod %s is starting", pod.Name))
		}
	}
	return served
}

func volumeFor(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	name := "pvc-" + string(claim.UID)
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:      claim.Spec.AccessModes,
			Capacity:         claim.Spec.Resources.Requests,
			StorageClassName: *claim.Spec.StorageClassName,
			ClaimRef:         &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: Provisioner, VolumeHandle: name},
			},
		},
	}
}

func (s *state) attachedElsewhere(pod *corev1.Pod) bool {
	return slices.ContainsFunc(s.claims.Items, func(claim corev1.PersistentVolumeClaim) bool {
		if !mounts(pod, &claim) ||
			!slices.Equal(claim.Spec.AccessModes, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}) {
			return false
		}
		return s.countPods(func(other *corev1.Pod) bool {
			return other.Status.Phase == corev1.PodRunning && other.Spec.NodeName != pod.Spec.NodeName && mounts(other, &claim)
		}) > 0
	})
}

func mounts(pod *corev1.Pod, claim *corev1.PersistentVolumeClaim) bool {
	return pod.Namespace == claim.Namespace && slices.ContainsFunc(pod.Spec.Volumes, func(mounted corev1.Volume) bool {
		return mounted.PersistentVolumeClaim != nil && mounted.PersistentVolumeClaim.ClaimName == claim.Name
	})
}

func (c *Cluster) startPod(ctx context.Context, pod *corev1.Pod) error {
	running := []byte(`{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`)
	_, err := c.Client.CoreV1().Pods(pod.Namespace).
		Patch(ctx, pod.Name, types.StrategicMergePatchType, running, metav1.PatchOptions{}, "status")
	return err
}
