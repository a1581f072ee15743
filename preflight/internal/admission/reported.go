package admission

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/utils/ptr"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// Complaint returns what a controller said when it last failed to create a pod, or "" if it has not failed since it
// last succeeded.
func Complaint(s *snapshot.Snapshot, controller metav1.Object) string {
	switch controller := controller.(type) {
	case *appsv1.ReplicaSet:
		for _, c := range controller.Status.Conditions {
			if c.Status == corev1.ConditionTrue && c.Reason == views.FailedCreate {
				return cmp.Or(c.Message, c.Reason)
			}
		}
	case *corev1.ReplicationController:
		for _, c := range controller.Status.Conditions {
			if c.Status == corev1.ConditionTrue && c.Reason == views.FailedCreate {
				return cmp.Or(c.Message, c.Reason)
			}
		}
	case *appsv1.StatefulSet:
		if controller.Status.Replicas < ptr.Deref(controller.Spec.Replicas, 1) {
			return lastFailure(s, "StatefulSet", controller)
		}
	case *appsv1.DaemonSet:
		if controller.Status.CurrentNumberScheduled < controller.Status.DesiredNumberScheduled {
			return lastFailure(s, "DaemonSet", controller)
		}
	}
	return ""
}

// lastFailure reads the Events of a controller whose status has no condition for it.
func lastFailure(s *snapshot.Snapshot, kind string, controller metav1.Object) string {
	var last *corev1.Event
	for _, event := range views.FailedCreates.In(s, controller.GetNamespace()) {
		about := &event.InvolvedObject
		own := about.Kind == kind && about.Name == controller.GetName() && about.UID == controller.GetUID()
		if own && (last == nil || last.LastTimestamp.Before(&event.LastTimestamp)) {
			last = event
		}
	}
	if last == nil {
		return ""
	}
	madeSince := slices.ContainsFunc(views.Pods.In(s, controller.GetNamespace()), func(pod *corev1.Pod) bool {
		return metav1.IsControlledBy(pod, controller) && last.LastTimestamp.Before(&pod.CreationTimestamp)
	})
	if madeSince {
		return ""
	}
	return last.Message
}

// final matches the answers that the API server gives again for the same request.
var final = regexp.MustCompile(`is forbidden|is invalid|denied (the )?request`)

// ofClaim matches a StatefulSet's failure to create a claim. The pods that have theirs don't meet it.
var ofClaim = regexp.MustCompile(`(?i)^create claim |failed to create PVC`)

// Reported turns a controller's complaint into a refusal. It returns nil for a full quota that is in the snapshot,
// since an eviction makes room in that.
func (c *Chain) Reported(view *snapshot.View, object metav1.Object) *Refusal {
	message := Complaint(c.snapshot, object)
	if message == "" || ofClaim.MatchString(message) {
		return nil
	}
	controller := *view.Ref(object)
	refusal := &Refusal{Kind: Reported, Object: controller, Detail: message}
	overQuota := strings.Contains(message, "exceeded quota")
	if overQuota && len(views.Quotas.In(c.snapshot, controller.Namespace)) > 0 {
		return nil
	}
	leaving := strings.Contains(message, "because it is being terminated")
	if overQuota || leaving || !final.MatchString(message) || c.mended(controller.Namespace, message) {
		refusal.Doubt = MayPass
	}
	return refusal
}

// These match the messages that name their cause.
var (
	missingAccount  = regexp.MustCompile(`serviceaccount "([^"]+)" not found`)
	missingPriority = regexp.MustCompile(`no PriorityClass with name (\S+) was found`)
	missingRuntime  = regexp.MustCompile(`RuntimeClass "([^"]+)" not found`)
	violatedLevel   = regexp.MustCompile(`violates PodSecurity "([^"]+)"`)
	denyingBinding  = regexp.MustCompile(`ValidatingAdmissionPolicy '[^']+' with binding '([^']+)'`)
	brokenRange     = regexp.MustCompile(`(maximum|minimum) \S+ usage per|limit to request ratio per`)
)

// mended tells whether the cause that a message names is no longer as it says. A controller waits up to 16 minutes
// to try again. If the pod is still refused for that cause, Create finds it.
func (c *Chain) mended(namespace, message string) bool {
	s := c.snapshot
	nameIn := func(pattern *regexp.Regexp) string {
		match := pattern.FindStringSubmatch(message)
		if match == nil {
			return ""
		}
		return match[1]
	}
	level := nameIn(violatedLevel)
	binding := nameIn(denyingBinding)
	switch {
	case level != "":
		object := views.Namespaces.Get(s, "", namespace)
		return object != nil && metav1.HasLabel(object.ObjectMeta, api.EnforceLevelLabel) &&
			enforcedIn(object).String() != level
	case binding != "":
		denies := slices.ContainsFunc(c.policies, func(p *policy) bool { return p.binding.Name == binding })
		return !denies && c.detailed && c.listed(views.AdmissionBindings.View, "")
	case brokenRange.MatchString(message):
		return c.listed(views.LimitRanges.View, namespace)
	}
	return views.ServiceAccounts.Get(s, namespace, nameIn(missingAccount)) != nil ||
		views.PriorityClasses.Get(s, "", nameIn(missingPriority)) != nil ||
		views.RuntimeClasses.Get(s, "", nameIn(missingRuntime)) != nil
}
