package controlplane

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// loadOrder lists the kinds in the order of their creation. "" stands for all that are not named.
// Dependants come before their controllers, which then adopt them instead of making their own.
// What could refuse an object comes last.
var loadOrder = [][]string{
	{"CustomResourceDefinition", "Namespace", "PriorityClass", "RuntimeClass", "StorageClass", "Node", "PersistentVolume"},
	{""},
	{"Pod"},
	{"ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job"},
	{"Deployment"},
	{"PodDisruptionBudget", "ResourceQuota", "LimitRange"},
	{"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "APIService"},
}

func loadStep(kind string) int {
	if step := slices.IndexFunc(loadOrder, func(kinds []string) bool { return slices.Contains(kinds, kind) }); step >= 0 {
		return step
	}
	return loadStep("")
}

func toUnstructured(object runtime.Object) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	converted := &unstructured.Unstructured{Object: content}
	if converted.GetKind() == "" {
		kinds, _, err := scheme.Scheme.ObjectKinds(object)
		if err != nil {
			return nil, err
		}
		converted.SetGroupVersionKind(kinds[0])
	}
	return converted, nil
}

func text(object *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}

func hasCondition(object *unstructured.Unstructured, kind string, statuses ...string) bool {
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	return slices.ContainsFunc(conditions, func(entry any) bool {
		condition, _ := entry.(map[string]any)
		status, _ := condition["status"].(string)
		return condition["type"] == kind && slices.Contains(statuses, status)
	})
}

// builtIn tells whether every cluster makes this object for itself.
func builtIn(object *unstructured.Unstructured) bool {
	switch name := object.GetName(); object.GetKind() {
	case "PriorityClass":
		return strings.HasPrefix(name, "system-")
	case "Service", "Endpoints":
		return name == "kubernetes" && object.GetNamespace() == metav1.NamespaceDefault
	case "EndpointSlice":
		return name == "kubernetes" || object.GetLabels()[discoveryv1.LabelManagedBy] == "endpointslice-controller.k8s.io"
	}
	return false
}

// keepsStatus tells whether the given status is to be written, because nothing here would arrive at it.
func keepsStatus(object *unstructured.Unstructured) bool {
	if object.GetKind() == "Pod" {
		return text(object, "status", "phase") != "" && text(object, "spec", "nodeName") != ""
	}
	group := object.GroupVersionKind().Group
	return object.Object["status"] != nil && !scheme.Scheme.IsGroupRegistered(group) &&
		!strings.HasSuffix(group, ".k8s.io")
}

// adopted tells whether the object's controller will claim it by its labels.
func adopted(object *unstructured.Unstructured) bool {
	owner := metav1.GetControllerOf(object)
	return owner != nil && slices.Contains([]string{"Pod", "ReplicaSet", "ControllerRevision"}, object.GetKind()) &&
		slices.Contains([]string{"apps/v1", "batch/v1"}, owner.APIVersion)
}

// forCreation returns a copy without what belonged to the cluster that the object came from.
func forCreation(given *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	object := given.DeepCopy()
	remove := func(path ...string) { unstructured.RemoveNestedField(object.Object, path...) }
	set := func(value any, path ...string) error {
		return unstructured.SetNestedField(object.Object, value, path...)
	}
	for _, field := range []string{"uid", "resourceVersion", "ownerReferences", "managedFields"} {
		remove("metadata", field)
	}
	switch object.GetKind() {
	case "Node":
		if len(object.GetLabels()) == 0 { // kwok ignores such a node.
			object.SetLabels(map[string]string{corev1.LabelHostname: object.GetName()})
		}
		if hasCondition(object, "Ready", "False", "Unknown") {
			return object, set("true", "metadata", "labels", KubeletStopped)
		}
	case "Pod":
		// Admission fills these in, and the Job controller adds its finalizer on adoption.
		remove("spec", "priority")
		remove("spec", "preemptionPolicy")
		object.SetFinalizers(slices.DeleteFunc(object.GetFinalizers(), func(name string) bool {
			return name == batchv1.JobTrackingFinalizer
		}))
		if keepsStatus(object) {
			return object, set("true", "metadata", "annotations", statusGiven)
		}
	case "Job":
		if text(object, "spec", "selector", "matchLabels", batchv1.ControllerUidLabel) != "" {
			return object, set(true, "spec", "manualSelector")
		}
	case "StatefulSet":
		// See restoreRevisions.
		return object, set(map[string]any{"type": string(appsv1.OnDeleteStatefulSetStrategyType)}, "spec", "updateStrategy")
	case "Service":
		if text(object, "spec", "clusterIP") != corev1.ClusterIPNone {
			remove("spec", "clusterIP")
			remove("spec", "clusterIPs")
		}
	case "PersistentVolume":
		remove("spec", "claimRef", "uid")
		remove("spec", "claimRef", "resourceVersion")
	case "PersistentVolumeClaim":
		remove("metadata", "annotations", "pv.kubernetes.io/bind-completed")
	}
	return object, nil
}
