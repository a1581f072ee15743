package crds

import (
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

// removal is an API version that Kubernetes stopped serving, for some kinds or, where none is listed, for all.
type removal struct {
	release, apiVersion, kinds, successor string
}

var removals = []removal{
	{"1.16", "apps/v1beta1", "", "apps/v1"},
	{"1.16", "apps/v1beta2", "", "apps/v1"},
	{"1.16", "extensions/v1beta1", "DaemonSet Deployment ReplicaSet", "apps/v1"},
	{"1.16", "extensions/v1beta1", "NetworkPolicy", "networking.k8s.io/v1"},
	{"1.16", "extensions/v1beta1", "PodSecurityPolicy", "policy/v1beta1"},
	{"1.22", "admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1"},
	{"1.22", "apiextensions.k8s.io/v1beta1", "", "apiextensions.k8s.io/v1"},
	{"1.22", "apiregistration.k8s.io/v1beta1", "", "apiregistration.k8s.io/v1"},
	{"1.22", "certificates.k8s.io/v1beta1", "CertificateSigningRequest", "certificates.k8s.io/v1"},
	{"1.22", "coordination.k8s.io/v1beta1", "Lease", "coordination.k8s.io/v1"},
	{"1.22", "extensions/v1beta1", "Ingress", "networking.k8s.io/v1"},
	{"1.22", "networking.k8s.io/v1beta1", "Ingress IngressClass", "networking.k8s.io/v1"},
	{"1.22", "rbac.authorization.k8s.io/v1beta1", "", "rbac.authorization.k8s.io/v1"},
	{"1.22", "scheduling.k8s.io/v1beta1", "PriorityClass", "scheduling.k8s.io/v1"},
	{"1.22", "storage.k8s.io/v1beta1", "CSIDriver CSINode StorageClass VolumeAttachment", "storage.k8s.io/v1"},
	{"1.25", "autoscaling/v2beta1", "", "autoscaling/v2"},
	{"1.25", "batch/v1beta1", "", "batch/v1"},
	{"1.25", "discovery.k8s.io/v1beta1", "", "discovery.k8s.io/v1"},
	{"1.25", "events.k8s.io/v1beta1", "", "events.k8s.io/v1"},
	{"1.25", "node.k8s.io/v1beta1", "", "node.k8s.io/v1"},
	{"1.25", "policy/v1beta1", "PodDisruptionBudget", "policy/v1"},
	{"1.25", "policy/v1beta1", "PodSecurityPolicy", "Pod Security admission"},
	{"1.26", "autoscaling/v2beta2", "", "autoscaling/v2"},
	{"1.26", "flowcontrol.apiserver.k8s.io/v1beta1", "", "a later version of flowcontrol.apiserver.k8s.io"},
	{"1.27", "storage.k8s.io/v1beta1", "CSIStorageCapacity", "storage.k8s.io/v1"},
	{"1.29", "flowcontrol.apiserver.k8s.io/v1beta2", "", "a later version of flowcontrol.apiserver.k8s.io"},
	{"1.32", "flowcontrol.apiserver.k8s.io/v1beta3", "", "flowcontrol.apiserver.k8s.io/v1"},
}

func removalOf(resource views.HelmResource) (removal, bool) {
	for _, r := range removals {
		if r.apiVersion == resource.APIVersion && (r.kinds == "" || slices.Contains(strings.Fields(r.kinds), resource.Kind)) {
			return r, true
		}
	}
	return removal{}, false
}
