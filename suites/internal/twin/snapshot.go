// Package twin turns a preflight snapshot into objects for the control-plane test bed, so that the real scheduler and
// the real Eviction API can roll a copy of a cluster.
//
// It copies only the kinds and fields that are named here, and none of them holds an address. Webhooks, APIServices,
// Services and custom resources never reach the twin, so it has nothing of the original to dial.
package twin

import (
	"bytes"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/shakedown-k8s/shakedown/preflight"
)

// original is the part of a snapshot file that a twin is made from.
type original struct {
	Header struct {
		Inventory map[string]int `json:"inventory"`
	} `json:"header"`
	Objects struct {
		Nodes           []corev1.Node                  `json:"Node"`
		Namespaces      []corev1.Namespace             `json:"Namespace"`
		Pods            []corev1.Pod                   `json:"Pod"`
		Deployments     []appsv1.Deployment            `json:"Deployment.apps"`
		ReplicaSets     []appsv1.ReplicaSet            `json:"ReplicaSet.apps"`
		StatefulSets    []appsv1.StatefulSet           `json:"StatefulSet.apps"`
		DaemonSets      []appsv1.DaemonSet             `json:"DaemonSet.apps"`
		Jobs            []batchv1.Job                  `json:"Job.batch"`
		Budgets         []policyv1.PodDisruptionBudget `json:"PodDisruptionBudget.policy"`
		Quotas          []corev1.ResourceQuota         `json:"ResourceQuota"`
		LimitRanges     []corev1.LimitRange            `json:"LimitRange"`
		PriorityClasses []schedulingv1.PriorityClass   `json:"PriorityClass.scheduling.k8s.io"`
		Claims          []corev1.PersistentVolumeClaim `json:"PersistentVolumeClaim"`
		Volumes         []corev1.PersistentVolume      `json:"PersistentVolume"`
		CSINodes        []storagev1.CSINode            `json:"CSINode.storage.k8s.io"`
	} `json:"objects"`
}

func readOriginal(snapshot *preflight.Snapshot) (*original, error) {
	var file bytes.Buffer
	if err := snapshot.Save(&file); err != nil {
		return nil, err
	}
	var read original
	if err := json.Unmarshal(file.Bytes(), &read); err != nil {
		return nil, fmt.Errorf("read the snapshot's objects: %w", err)
	}
	return &read, nil
}
