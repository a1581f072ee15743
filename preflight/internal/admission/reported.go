package admission

import (
	"cmp"
	"regexp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

var (
	// final matches the answers that the API server gives again for the same request.
	final          = regexp.MustCompile(`is forbidden|is invalid|denied (the )?request`)
	missingAccount = regexp.MustCompile(`serviceaccount "([^"]+)" not found`)
)

// Complaint returns what a ReplicaSet or a ReplicationController said when it last failed to create a pod, or "" if
// it has not failed since it last succeeded.
func Complaint(controller metav1.Object) string {
	const failedCreate = "FailedCreate"
	switch controller := controller.(type) {
	case *appsv1.ReplicaSet:
		for _, c := range controller.Status.Conditions {
			if c.Status == corev1.ConditionTrue && c.Reason == failedCreate {
				return cmp.Or(c.Message, c.Reason)
			}
		}
	case *corev1.ReplicationController:
		for _, c := range controller.Status.Conditions {
			if c.Status == corev1.ConditionTrue && c.Reason == failedCreate {
				return cmp.Or(c.Message, c.Reason)
			}
		}
	}
	return ""
}

// Reported turns a controller's complaint into a refusal. It returns nil for a full quota that is in the snapshot,
// since an eviction makes room in that.
func (c *Chain) Reported(view *snapshot.View, object metav1.Object) *Refusal {
	message := Complaint(object)
	if message == "" {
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

// mended tells whether what the message misses is there by now. A controller waits up to 16 minutes to try again.
func (c *Chain) mended(namespace, message string) bool {
	account := missingAccount.FindStringSubmatch(message)
	return account != nil && views.ServiceAccounts.Get(c.snapshot, namespace, account[1]) != nil
}
