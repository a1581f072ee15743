package views

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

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
)
