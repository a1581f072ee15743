package views

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// Views of what the API server consults when it admits a pod.
var (
	// ServiceAccounts keeps little more than their names.
	ServiceAccounts = snapshot.Define(snapshot.View{
		Version: "v1", Kind: "ServiceAccount", Resource: "serviceaccounts", Optional: true, Namespaced: true,
	}, func(account *corev1.ServiceAccount, _ snapshot.Trim) bool {
		account.Labels = nil
		account.Secrets = nil
		account.ImagePullSecrets = nil
		return true
	})

	RuntimeClasses = snapshot.Define[nodev1.RuntimeClass](snapshot.View{
		Group: "node.k8s.io", Version: "v1", Kind: "RuntimeClass", Resource: "runtimeclasses", Optional: true,
	}, nil)

	AdmissionPolicies = snapshot.Define(snapshot.View{
		Group: admissionv1.GroupName, Version: "v1",
		Kind: "ValidatingAdmissionPolicy", Resource: "validatingadmissionpolicies", Optional: true,
	}, func(policy *admissionv1.ValidatingAdmissionPolicy, _ snapshot.Trim) bool {
		policy.Spec.AuditAnnotations = nil
		policy.Status = admissionv1.ValidatingAdmissionPolicyStatus{}
		return true
	})

	AdmissionBindings = snapshot.Define[admissionv1.ValidatingAdmissionPolicyBinding](snapshot.View{
		Group: admissionv1.GroupName, Version: "v1",
		Kind: "ValidatingAdmissionPolicyBinding", Resource: "validatingadmissionpolicybindings", Optional: true,
	}, nil)

	// MutatingPolicies are served by default only from 1.36.
	MutatingPolicies = snapshot.Define[MutatingPolicy](snapshot.View{
		Group: admissionv1.GroupName, Version: "v1",
		Kind: "MutatingAdmissionPolicy", Resource: "mutatingadmissionpolicies", Optional: true, Custom: true,
	}, nil)

	// FailedCreates holds the Events of the controllers that have no other way to say that their pods are refused.
	FailedCreates = snapshot.Define(snapshot.View{
		ID: "Event/failed-create", Version: "v1", Kind: "Event", Resource: "events", Namespaced: true,
		FieldSelector: "reason=" + FailedCreate, Optional: true, Custom: true,
	}, trimFailedCreate)
)

// FailedCreate is the reason that a controller gives when it can't create a pod.
const FailedCreate = "FailedCreate"

// SCCAnnotation is on the namespaces in which OpenShift's security context constraints fill in what pods leave out.
const SCCAnnotation = "openshift.io/sa.scc.uid-range"

// MutatingPolicy keeps which requests a MutatingAdmissionPolicy covers. What it adds to them can hold secrets.
type MutatingPolicy struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		MatchConstraints admissionv1.MatchResources `json:"matchConstraints"`
	} `json:"spec"`
}

func trimFailedCreate(event *corev1.Event, _ snapshot.Trim) bool {
	about := event.InvolvedObject
	*event = corev1.Event{
		ObjectMeta: event.ObjectMeta,
		InvolvedObject: corev1.ObjectReference{
			APIVersion: about.APIVersion, Kind: about.Kind, Name: about.Name, UID: about.UID,
		},
		Reason:        event.Reason,
		Message:       event.Message,
		LastTimestamp: event.LastTimestamp,
	}
	return event.Reason == FailedCreate && about.APIVersion == "apps/v1" &&
		(about.Kind == "StatefulSet" || about.Kind == "DaemonSet")
}
