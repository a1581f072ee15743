package controlplane

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/kubectl/pkg/util/podutils"
)

// backlog names a piece of work that a controller, the scheduler or a kubelet still owes, or returns nil.
// Silence alone can't tell a cluster at rest from one that is starved of CPU. This can.
func (s *state) backlog() error {
	pods := s.censuses()
	return cmp.Or(
		behind(s.nodes.Items, nodeDone),
		behind(s.pods.Items, s.podDone),
		behind(s.claims.Items, func(claim *corev1.PersistentVolumeClaim) bool {
			return claim.Spec.VolumeName == "" || claim.Status.Phase != corev1.ClaimPending
		}),
		behind(s.deviceClaims.Items, s.deviceClaimDone),
		behind(s.deployments.Items, s.deploymentDone),
		behind(s.daemonSets.Items, func(set *appsv1.DaemonSet) bool { return s.daemonSetDone(set, pods[set.UID]) }),
		behind(s.replicaSets.Items, func(set *appsv1.ReplicaSet) bool { return replicaSetDone(set, pods[set.UID]) }),
		behind(s.statefulSets.Items, func(set *appsv1.StatefulSet) bool { return statefulSetDone(set, pods[set.UID]) }),
		behind(s.jobs.Items, func(job *batchv1.Job) bool { return s.jobDone(job, pods[job.UID]) }),
		behind(s.budgets.Items, s.budgetDone),
		behind(s.quotas.Items, s.quotaDone),
	)
}

func behind[T any, P interface {
	*T
	metav1.Object
}](objects []T, done func(P) bool) error {
	for i := range objects {
		if object := P(&objects[i]); !done(object) {
			return fmt.Errorf("%T %s/%s is behind", objects[i], object.GetNamespace(), object.GetName())
		}
	}
	return nil
}

func tainted(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

func nodeDone(node *corev1.Node) bool {
	ready := slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
	return len(node.Status.Conditions) > 0 && node.Spec.Unschedulable == tainted(node, corev1.TaintNodeUnschedulable) &&
		(!ready || !tainted(node, corev1.TaintNodeNotReady))
}

func (s *state) podDone(pod *corev1.Pod) bool {
	switch {
	case unplaced(pod) && strings.Contains(refusal(pod), "waiting for ephemeral volume controller"):
		return false
	case unplaced(pod):
		// A pod that has preempted others is about to be placed, unless one of them can't end.
		nominated := pod.Status.NominatedNodeName
		return refusal(pod) != "" && (nominated == "" || s.countPods(func(other *corev1.Pod) bool {
			return other.Spec.NodeName == nominated && other.DeletionTimestamp != nil
		}) > 0)
	case !s.hasKubelet(pod.Spec.NodeName):
		return true
	case pod.DeletionTimestamp != nil:
		return *pod.DeletionGracePeriodSeconds == 0 && len(pod.Finalizers) > 0 &&
			!slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)
	}
	return pod.Status.Phase != corev1.PodPending || metav1.HasAnnotation(pod.ObjectMeta, statusGiven) ||
		pod.Annotations[Behaviour] == Attaches
}

// deviceClaimDone tells whether the devices of the pods that are gone have been given back.
func (s *state) deviceClaimDone(claim *resourcev1.ResourceClaim) bool {
	owner := metav1.GetControllerOf(claim)
	return claim.Status.Allocation == nil || owner == nil || owner.Kind != "Pod" ||
		s.countPods(func(pod *corev1.Pod) bool { return pod.UID == owner.UID }) > 0
}

// deploymentDone tells whether a rollout has gone as far as it can. The controller scales before it writes the status.
func (s *state) deploymentDone(deployment *appsv1.Deployment) bool {
	var replicas, ready int32
	for i := range s.replicaSets.Items {
		if set := &s.replicaSets.Items[i]; metav1.IsControlledBy(set, deployment) {
			replicas += set.Status.Replicas
			ready += set.Status.ReadyReplicas
		}
	}
	status := deployment.Status
	return status.ObservedGeneration == deployment.Generation && status.Replicas == replicas &&
		status.ReadyReplicas == ready
}

// daemonSetDone also tells whether a DaemonSet that runs everywhere has seen the nodes that came and went.
func (s *state) daemonSetDone(set *appsv1.DaemonSet, pods census) bool {
	spec := set.Spec.Template.Spec
	everywhere := spec.NodeSelector == nil && spec.Affinity == nil &&
		slices.Contains(spec.Tolerations, corev1.Toleration{Operator: corev1.TolerationOpExists})
	return set.Status.ObservedGeneration == set.Generation &&
		(!everywhere || int(set.Status.DesiredNumberScheduled) == len(s.nodes.Items) && set.Status.NumberReady <= pods.ready)
}

func replicaSetDone(set *appsv1.ReplicaSet, pods census) bool {
	refused := slices.ContainsFunc(set.Status.Conditions, func(condition appsv1.ReplicaSetCondition) bool {
		return condition.Type == appsv1.ReplicaSetReplicaFailure
	})
	return set.Status.ObservedGeneration == set.Generation && set.Status.Replicas == pods.active &&
		set.Status.ReadyReplicas == pods.activeAndReady && (pods.active == *set.Spec.Replicas || refused)
}

// The controller acts before it writes the status, so a status that matches the pods means that it chose to wait.
func statefulSetDone(set *appsv1.StatefulSet, pods census) bool {
	return set.Status.ObservedGeneration == set.Generation && set.Status.Replicas == pods.all &&
		set.Status.ReadyReplicas == pods.ready
}

func (s *state) jobDone(job *batchv1.Job, pods census) bool {
	over := slices.ContainsFunc(job.Status.Conditions, func(condition batchv1.JobCondition) bool {
		return condition.Status == corev1.ConditionTrue
	})
	if over || job.Spec.ManagedBy != nil {
		return true
	}
	wanted := *job.Spec.Parallelism
	if job.Spec.Completions != nil {
		wanted = min(wanted, *job.Spec.Completions-job.Status.Succeeded)
	}
	mayBeShort := pods.all > pods.active || s.hasQuota(job.Namespace)
	return job.Status.StartTime != nil && job.Status.Active == pods.active && (pods.active == wanted || mayBeShort)
}

func syncFailed(budget *policyv1.PodDisruptionBudget) bool {
	condition := meta.FindStatusCondition(budget.Status.Conditions, policyv1.DisruptionAllowedCondition)
	return condition != nil && condition.Reason == policyv1.SyncFailedReason
}

func (s *state) budgetDone(budget *policyv1.PodDisruptionBudget) bool {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil || syncFailed(budget) {
		return true
	}
	healthy := s.countPods(func(pod *corev1.Pod) bool {
		_, disrupted := budget.Status.DisruptedPods[pod.Name]
		return pod.Namespace == budget.Namespace && pod.DeletionTimestamp == nil && !disrupted &&
			podutils.IsPodReady(pod) && selector.Matches(labels.Set(pod.Labels))
	})
	return budget.Status.ObservedGeneration == budget.Generation && budget.Status.CurrentHealthy == healthy &&
		len(budget.Status.DisruptedPods) == len(s.reusedNames(budget))
}

// reusedNames lists the pods that a budget takes for evicted, though they only have the name of one that was.
func (s *state) reusedNames(budget *policyv1.PodDisruptionBudget) (names []string) {
	for _, pod := range s.pods.Items {
		evicted, listed := budget.Status.DisruptedPods[pod.Name]
		if listed && pod.Namespace == budget.Namespace && pod.DeletionTimestamp == nil &&
			!pod.CreationTimestamp.Before(&evicted) {
			names = append(names, pod.Name)
		}
	}
	return names
}

// quotaDone tells whether the quota has given back the share of the pods that are gone.
func (s *state) quotaDone(quota *corev1.ResourceQuota) bool {
	for name, actual := range s.usage(quota.Namespace) {
		if actual.Cmp(quota.Status.Used[name]) < 0 {
			return false
		}
	}
	for name, limit := range quota.Spec.Hard {
		if !limit.Equal(quota.Status.Hard[name]) {
			return false
		}
	}
	return len(quota.Status.Hard) == len(quota.Spec.Hard)
}

// usage is what the pods of a namespace count for, under the names that a quota has for it.
func (s *state) usage(namespace string) corev1.ResourceList {
	total := corev1.ResourceList{}
	for _, name := range []corev1.ResourceName{"pods", "count/pods", "cpu", "memory", "requests.cpu", "requests.memory"} {
		total[name] = resource.Quantity{}
	}
	add := func(name corev1.ResourceName, amount resource.Quantity) {
		sum := total[name]
		sum.Add(amount)
		total[name] = sum
	}
	one := resource.MustParse("1")
	for _, pod := range s.pods.Items {
		if pod.Namespace != namespace {
			continue
		}
		add("count/pods", one)
		if !active(&pod) {
			continue
		}
		add(corev1.ResourcePods, one)
		options := resourcehelper.PodResourcesOptions{UseStatusResources: true}
		for name, amount := range resourcehelper.PodRequests(&pod, options) {
			add(name, amount)
			add("requests."+name, amount)
		}
		for name, amount := range resourcehelper.PodLimits(&pod, options) {
			add("limits."+name, amount)
		}
	}
	return total
}
