package main

import (
	"strings"

	"github.com/shakedown-k8s/shakedown/internal/probe"
)

// These names are in no help text, so they are tried as well. One that no program knows gives no row.

// hiddenGates were GA or deprecated already in the first installable release that had them.
var hiddenGates = strings.Fields(`
	AllowInsecureBackendProxy BoundServiceAccountTokenVolume ConfigurableFSGroupPolicy CSIServiceAccountToken
	CSIVolumeFSGroupPolicy DynamicKubeletConfig EndpointSlice EndpointSliceNodeName EndpointSliceProxying
	ExecProbeTimeout GenericEphemeralVolume HugePageStorageMediumSize ImmutableEphemeralVolumes IngressClassNamespacedParams
	IPv6DualStack NamespaceDefaultLabelName PodDisruptionBudget RuntimeClass SetHostnameAsFQDN StorageObjectInUseProtection
	StreamingProxyRedirects TTLAfterFinished ValidateProxyRedirects VolumeSubpath WarningHeaders WindowsEndpointSliceProxying
	CronJobControllerV2 ServiceAccountIssuerDiscovery SelectorIndex AdvancedAuditing DryRun ServerSideApply WatchBookmark

	AllowServiceLBStatusOnNonLB APISelfSubjectReview DefaultHostNetworkHostPortsInPodTemplates KMSv1
	LegacyServiceAccountTokenTracking SkipReadOnlyValidationGCE ConsistentHTTPGetHandlers ZeroLimitedNominalConcurrencyShares
	AllowDNSOnlyNodeCSR AllowInsecureKubeletCertificateSigningRequests AllowOverwriteTerminationGracePeriodSeconds
	KubeletRegistrationGetOnExistsOnly AggregatedDiscoveryRemoveBetaType GitRepoVolumeDriver LegacySidecarContainers
	KMSv2KDF MinimizeIPTablesRestore ServiceNodePortStaticSubrange
`)

var hiddenFlags = map[string][]string{
	probe.APIServer: strings.Fields(`address port insecure-port insecure-bind-address target-ram-mb kubelet-https
		service-account-api-audiences enable-swagger-ui master-service-namespace deserialization-cache-size
		kubelet-port kubelet-read-only-port enable-logs-handler default-watch-cache-size log-flush-frequency
		experimental-encryption-provider-config experimental-logging-sanitization audit-log-batch-max-wait`),
	probe.ControllerManager: strings.Fields(`address port deleting-pods-qps deleting-pods-burst register-retry-count
		experimental-cluster-signing-duration horizontal-pod-autoscaler-upscale-delay horizontal-pod-autoscaler-downscale-delay
		horizontal-pod-autoscaler-use-rest-clients node-sync-period allow-untagged-cloud enable-taint-manager
		cloud-provider-gce-lb-src-cidrs`),
	probe.Scheduler: strings.Fields(`address port policy-config-file policy-configmap policy-configmap-namespace
		use-legacy-policy-config scheduler-name`),
	probe.Kubelet: strings.Fields(`experimental-bootstrap-kubeconfig experimental-dockershim-root-directory
		really-crash-for-testing chaos-chance non-masquerade-cidr seccomp-profile-root redirect-container-streaming
		experimental-check-node-capabilities-before-mount cloud-provider-gce-lb-src-cidrs cloud-provider-gce-l7lb-src-cidrs`),
	probe.Proxy: strings.Fields(`healthz-port metrics-port cleanup-ipvs`),
}
