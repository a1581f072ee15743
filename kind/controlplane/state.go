package controlplane

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/kubectl/pkg/util/podutils"
)

// A state is all that a drain depends on.
type state struct {
	nodes        corev1.NodeList
	pods         corev1.PodList
	claims       corev1.PersistentVolumeClaimList
	quotas       corev1.ResourceQuotaList
	deployments  appsv1.DeploymentList
	replicaSets  appsv1.ReplicaSetList
	statefulSets appsv1.StatefulSetList
	daemonSets   appsv1.DaemonSetList
	jobs         batchv1.JobList
	budgets      policyv1.PodDisruptionBudgetList
	// deviceClaims is read only where a pod has some.
	deviceClaims resourcev1.ResourceClaimList
}

// revision returns a number that changes with every write to the cluster. Events are never cached, so etcd answers.
func (c *Cluster) revision(ctx context.Context) (string, error) {
	list, err := c.Client.CoreV1().Events(corev1.NamespaceNodeLease).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return "", err
	}
	return list.ResourceVersion, nil
}

func (c *Cluster) readState(ctx context.Context) (*state, error) {
	var s state
	var group errgroup.Group
	list := func(client rest.Interface, resource string, into runtime.Object) {
		group.Go(func() error { return client.Get().Resource(resource).Do(ctx).Into(into) })
	}
	core, apps := c.Client.CoreV1().RESTClient(), c.Client.AppsV1().RESTClient()
	list(core, "nodes", &s.nodes)
	list(core, "pods", &s.pods)
	list(core, "persistentvolumeclaims", &s.claims)
	list(core, "resourcequotas", &s.quotas)
	list(apps, "deployments", &s.deployments)
	list(apps, "replicasets", &s.replicaSets)
	list(apps, "statefulsets", &s.statefulSets)
	list(apps, "daemonsets", &s.daemonSets)
	list(c.Client.BatchV1().RESTClient(), "jobs", &s.jobs)
	list(c.Client.PolicyV1().RESTClient(), "poddisruptionbudgets", &s.budgets)
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if s.countPods(claimsDevices) > 0 {
		list(c.Client.ResourceV1().RESTClient(), "resourceclaims", &s.deviceClaims)
	}
	if err := group.Wait(); !apierrors.IsNotFound(err) { // Before 1.34 the API has another version.
		return &s, err
	}
	return &s, nil
}

func claimsDevices(pod *corev1.Pod) bool {
	return len(pod.Spec.ResourceClaims) > 0 || pod.Status.ExtendedResourceClaimStatus != nil
}

// fingerprint is the same for two states if nothing has moved between them.
func (s *state) fingerprint() string {
	var summary strings.Builder
	for _, pod := range s.pods.Items {
		fmt.Fprintln(&summary, pod.UID, pod.Spec.NodeName, active(&pod), podutils.IsPodReady(&pod))
	}
	for _, budget := range s.budgets.Items {
		fmt.Fprintln(&summary, budget.UID, budget.Status.DisruptionsAllowed, len(budget.Status.DisruptedPods))
	}
	return summary.String()
}

func active(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// unplaced tells whether a pod is waiting for this cluster's scheduler.
func unplaced(pod *corev1.Pod) bool {
	return active(pod) && pod.Spec.NodeName == "" && pod.Spec.SchedulerName == corev1.DefaultSchedulerName &&
		len(pod.Spec.SchedulingGates) == 0
}

// refusal is the scheduler's reason for not placing a pod. It is empty until the scheduler has tried.
func refusal(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return condition.Message
		}
	}
	return ""
}

func (s *state) hasKubelet(nodeName string) bool {
	return slices.ContainsFunc(s.nodes.Items, func(node corev1.Node) bool {
		return node.Name == nodeName && !metav1.HasLabel(node.ObjectMeta, KubeletStopped)
	})
}

func (s *state) hasQuota(namespace string) bool {
	return slices.ContainsFunc(s.quotas.Items, func(quota corev1.ResourceQuota) bool {
		return quota.Namespace == namespace
	})
}

func (s *state) countPods(match func(*corev1.Pod) bool) (count int32) {
	for i := range s.pods.Items {
		if match(&s.pods.Items[i]) {
			count++
		}
	}
	return count
}

// A census counts a controller's pods.
type census struct{ all, active, ready, activeAndReady int32 }

func (s *state) censuses() map[types.UID]census {
	byOwner := map[types.UID]census{}
	for i := range s.pods.Items {
		pod := &s.pods.Items[i]
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner == nil {
			continue
		}
		count := byOwner[owner.UID]
		count.all++
		if active(pod) {
			count.active++
		}
		if podutils.IsPodReady(pod) {
			count.ready++
		}
		if active(pod) && podutils.IsPodReady(pod) {
			count.activeAndReady++
		}
		byOwner[owner.UID] = count
	}
	return byOwner
}
