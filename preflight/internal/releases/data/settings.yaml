# Settings that no installable program can be asked about: those of 1.26 to 1.28 and from 1.35 on, etcd's, and
# what is no flag, gate or plugin. A row here also dates a change that settings-probed.yaml can only place in 1.26 to 1.29.
settings:

# 1.24: a gate that kubeadm 1.23 hides from its help.
- {minor: "1.24", kind: gate, name: IPv6DualStack, components: [kubeadm], source: "https://github.com/kubernetes/kubernetes/pull/106648", reviewed: 2026-12-31}

# 1.26
- {minor: "1.26", kind: flag, name: add-dir-header, source: "https://github.com/kubernetes/kubernetes/pull/112120", reviewed: 2026-12-29}
- {minor: "1.26", kind: flag, name: alsologtostderr, source: "https://github.com/kubernetes/kubernetes/pull/112120", reviewed: 2026-12-29}
- {minor: "1.26", kind: flag, name: log-backtrace-at, source: "https://github.com/kubernetes/kubernetes/pull/112120", reviewed: 2026-12-29}
- {minor: "1.26", kind: flag, name: log-dir, source: "https://github.com/kubernetes/kubernetes/pull/112120", reviewed: 2026-12-29}
- {minor: "1.26", kind: flag, name: log-file, source: "https://github.com/kubernetes/kubernetes/pull/112120", reviewed: 2026-12-29}
- {minor: "1.26", kind: flag, name: log-file-max-size, source: "https://github.com/kubernetes/kubernetes/pull/112120", reviewed: 2026-12-29}
- {minor: "1.26", kind: flag, name: logtostderr, source: "https://github.com/kubernetes/kubernetes/pull/112120", reviewed: 2026-12-29}
- {minor: "1.26", kind: flag, name: one-output, source: "https://github.com/kubernetes/kubernetes/pull/112120", reviewed: 2026-12-29}
- {minor: "1.26", kind: flag, name: skip-headers, source: "https://github.com/kubernetes/kubernetes/pull/112120", reviewed: 2026-12-29}
- {minor: "1.26", kind: flag, name: skip-log-headers, source: "https://github.com/kubernetes/kubernetes/pull/112120", reviewed: 2026-12-29}
- {minor: "1.26", kind: flag, name: stderrthreshold, source: "https://github.com/kubernetes/kubernetes/pull/112120", reviewed: 2026-12-29}
- {minor: "1.26", kind: gate, name: CSRDuration, source: "https://github.com/kubernetes/kubernetes/pull/112386", reviewed: 2026-12-29}
- {minor: "1.26", kind: gate, name: DefaultPodTopologySpread, source: "https://github.com/kubernetes/kubernetes/pull/112567", reviewed: 2026-12-29}
- {minor: "1.26", kind: gate, name: NonPreemptingPriority, source: "https://github.com/kubernetes/kubernetes/pull/112567", reviewed: 2026-12-29}
- {minor: "1.26", kind: gate, name: PodAffinityNamespaceSelector, source: "https://github.com/kubernetes/kubernetes/pull/112567", reviewed: 2026-12-29}
- {minor: "1.26", kind: gate, name: PreferNominatedNode, source: "https://github.com/kubernetes/kubernetes/pull/112567", reviewed: 2026-12-29}
- {minor: "1.26", kind: gate, name: ServiceLoadBalancerClass, source: "https://github.com/kubernetes/kubernetes/pull/112577", reviewed: 2026-12-29}
- {minor: "1.26", kind: gate, name: ServiceLBNodePortControl, source: "https://github.com/kubernetes/kubernetes/pull/112577", reviewed: 2026-12-29}
- {minor: "1.26", kind: gate, name: PodOverhead, source: "https://github.com/kubernetes/kubernetes/pull/112579", reviewed: 2026-12-29}
- {minor: "1.26", kind: gate, name: IndexedJob, source: "https://github.com/kubernetes/kubernetes/pull/112589", reviewed: 2026-12-29}
- {minor: "1.26", kind: gate, name: SuspendJob, source: "https://github.com/kubernetes/kubernetes/pull/112589", reviewed: 2026-12-29}
- {minor: "1.26", kind: gate, name: DynamicKubeletConfig, source: "https://github.com/kubernetes/kubernetes/pull/112643", reviewed: 2026-12-29}
- {minor: "1.26", kind: gate, name: CSIMigrationOpenStack, source: "https://github.com/kubernetes/website/blob/8e5e4bc8/content/en/docs/reference/command-line-tools-reference/feature-gates-removed.md", reviewed: 2026-12-29}
- {minor: "1.26", kind: gate, name: UnversionedKubeletConfigMap, components: [kubeadm], source: "https://github.com/kubernetes/kubernetes/pull/113448", reviewed: 2026-12-29}
- {minor: "1.26", kind: locked-gate, name: ServerSideApply, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/112748", reviewed: 2026-12-29}
- {minor: "1.26", kind: locked-gate, name: EndpointSliceTerminatingCondition, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/113351", reviewed: 2026-12-29}
- {minor: "1.26", kind: locked-gate, name: CPUManager, value: "true", source: "https://github.com/kubernetes/kubernetes/blob/fbba6b47/test/compatibility_lifecycle/reference/versioned_feature_list.yaml", reviewed: 2026-12-31}

# 1.27
- {minor: "1.27", kind: flag, name: container-runtime, components: [kubelet], source: "https://github.com/kubernetes/kubernetes/pull/114017", reviewed: 2026-12-29}
- {minor: "1.27", kind: flag, name: master-service-namespace, components: [kube-apiserver], source: "https://github.com/kubernetes/kubernetes/pull/114446", reviewed: 2026-12-29}
- {minor: "1.27", kind: flag, name: master-service-namespace, components: [kubelet], source: "https://github.com/kubernetes/kubernetes/pull/116015", reviewed: 2026-12-29}
- {minor: "1.27", kind: flag, name: enable-taint-manager, components: [kube-controller-manager], source: "https://github.com/kubernetes/kubernetes/pull/115840", reviewed: 2026-12-29}
- {minor: "1.27", kind: flag, name: pod-eviction-timeout, components: [kube-controller-manager], source: "https://github.com/kubernetes/kubernetes/pull/115840", reviewed: 2026-12-29}
- {minor: "1.27", kind: gate, name: ControllerManagerLeaderMigration, source: "https://github.com/kubernetes/kubernetes/pull/113534", reviewed: 2026-12-29}
- {minor: "1.27", kind: gate, name: ExpandCSIVolumes, source: "https://github.com/kubernetes/kubernetes/pull/113942", reviewed: 2026-12-29}
- {minor: "1.27", kind: gate, name: ExpandInUsePersistentVolumes, source: "https://github.com/kubernetes/kubernetes/pull/113942", reviewed: 2026-12-29}
- {minor: "1.27", kind: gate, name: ExpandPersistentVolumes, source: "https://github.com/kubernetes/kubernetes/pull/113942", reviewed: 2026-12-29}
- {minor: "1.27", kind: gate, name: CSIInlineVolume, source: "https://github.com/kubernetes/kubernetes/pull/114410", reviewed: 2026-12-29}
- {minor: "1.27", kind: gate, name: CSIMigration, source: "https://github.com/kubernetes/kubernetes/pull/114410", reviewed: 2026-12-29}
- {minor: "1.27", kind: gate, name: DaemonSetUpdateSurge, source: "https://github.com/kubernetes/kubernetes/pull/114410", reviewed: 2026-12-29}
- {minor: "1.27", kind: gate, name: EphemeralContainers, source: "https://github.com/kubernetes/kubernetes/pull/114410", reviewed: 2026-12-29}
- {minor: "1.27", kind: gate, name: IdentifyPodOS, source: "https://github.com/kubernetes/kubernetes/pull/114410", reviewed: 2026-12-29}
- {minor: "1.27", kind: gate, name: LocalStorageCapacityIsolation, source: "https://github.com/kubernetes/kubernetes/pull/114410", reviewed: 2026-12-29}
- {minor: "1.27", kind: gate, name: NetworkPolicyEndPort, source: "https://github.com/kubernetes/kubernetes/pull/114410", reviewed: 2026-12-29}
- {minor: "1.27", kind: gate, name: StatefulSetMinReadySeconds, source: "https://github.com/kubernetes/kubernetes/pull/114410", reviewed: 2026-12-29}
- {minor: "1.27", kind: gate, name: CSIMigrationAWS, source: "https://github.com/kubernetes/website/blob/8e5e4bc8/content/en/docs/reference/command-line-tools-reference/feature-gates-removed.md", reviewed: 2026-12-29}
- {minor: "1.27", kind: gate, name: CSIMigrationAzureDisk, source: "https://github.com/kubernetes/website/blob/8e5e4bc8/content/en/docs/reference/command-line-tools-reference/feature-gates-removed.md", reviewed: 2026-12-29}
- {minor: "1.27", kind: gate, name: IPv6DualStack, components: [kube-controller-manager], source: "https://github.com/kubernetes/kubernetes/pull/116255", reviewed: 2026-12-29}
- {minor: "1.27", kind: locked-gate, name: CSIMigrationAzureFile, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/114953", reviewed: 2026-12-29}
- {minor: "1.27", kind: locked-gate, name: AdvancedAuditing, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/115163", reviewed: 2026-12-29}
- {minor: "1.27", kind: locked-gate, name: GRPCContainerProbe, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/116233", reviewed: 2026-12-29}
- {minor: "1.27", kind: locked-gate, name: CSIMigrationvSphere, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/116610", reviewed: 2026-12-29}

# 1.28
- {minor: "1.28", kind: flag, name: lock-object-name, components: [kube-scheduler], instead: "Use --leader-elect-resource-name.", source: "https://github.com/kubernetes/kubernetes/pull/119130", reviewed: 2026-12-29}
- {minor: "1.28", kind: flag, name: lock-object-namespace, components: [kube-scheduler], instead: "Use --leader-elect-resource-namespace.", source: "https://github.com/kubernetes/kubernetes/pull/119130", reviewed: 2026-12-29}
- {minor: "1.28", kind: gate, name: KubeletCredentialProviders, source: "https://github.com/kubernetes/kubernetes/pull/116901", reviewed: 2026-12-29}
- {minor: "1.28", kind: gate, name: CSIMigrationGCE, source: "https://github.com/kubernetes/kubernetes/pull/117055", reviewed: 2026-12-29}
- {minor: "1.28", kind: gate, name: MixedProtocolLBService, source: "https://github.com/kubernetes/kubernetes/pull/117237", reviewed: 2026-12-29}
- {minor: "1.28", kind: gate, name: ServiceInternalTrafficPolicy, source: "https://github.com/kubernetes/kubernetes/pull/117237", reviewed: 2026-12-29}
- {minor: "1.28", kind: gate, name: ServiceIPStaticSubrange, source: "https://github.com/kubernetes/kubernetes/pull/117237", reviewed: 2026-12-29}
- {minor: "1.28", kind: gate, name: EndpointSliceTerminatingCondition, source: "https://github.com/kubernetes/kubernetes/pull/117237", reviewed: 2026-12-29}
- {minor: "1.28", kind: gate, name: WindowsHostProcessContainers, source: "https://github.com/kubernetes/kubernetes/pull/117570", reviewed: 2026-12-29}
- {minor: "1.28", kind: gate, name: DelegateFSGroupToCSIDriver, source: "https://github.com/kubernetes/kubernetes/pull/117655", reviewed: 2026-12-29}
- {minor: "1.28", kind: gate, name: DevicePlugins, source: "https://github.com/kubernetes/kubernetes/pull/117656", reviewed: 2026-12-29}
- {minor: "1.28", kind: gate, name: CSIStorageCapacity, source: "https://github.com/kubernetes/kubernetes/pull/118018", reviewed: 2026-12-29}
- {minor: "1.28", kind: gate, name: AdvancedAuditing, source: "https://github.com/kubernetes/kubernetes/pull/118763", reviewed: 2026-12-29}
- {minor: "1.28", kind: gate, name: DisableAcceleratorUsageMetrics, source: "https://github.com/kubernetes/kubernetes/pull/114068", reviewed: 2026-12-29}
- {minor: "1.28", kind: gate, name: PodSecurity, source: "https://github.com/kubernetes/kubernetes/pull/114068", reviewed: 2026-12-29}
- {minor: "1.28", kind: gate, name: UserNamespacesStatelessPodsSupport, instead: "It is now called UserNamespacesSupport.", source: "https://github.com/kubernetes/kubernetes/pull/118691", reviewed: 2026-12-29}
- {minor: "1.28", kind: gate, name: DryRun, source: "https://github.com/kubernetes/website/blob/8e5e4bc8/content/en/docs/reference/command-line-tools-reference/feature-gates-removed.md", reviewed: 2026-12-29}
- {minor: "1.28", kind: gate, name: NetworkPolicyStatus, source: "https://github.com/kubernetes/website/blob/8e5e4bc8/content/en/docs/reference/command-line-tools-reference/feature-gates-removed.md", reviewed: 2026-12-29}
- {minor: "1.28", kind: gate, name: PodHasNetworkCondition, source: "https://github.com/kubernetes/website/blob/8e5e4bc8/content/en/docs/reference/command-line-tools-reference/feature-gates-removed.md", reviewed: 2026-12-29}
- {minor: "1.28", kind: locked-gate, name: ExpandedDNSConfig, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/116741", reviewed: 2026-12-29}

# 1.29
- {minor: "1.29", kind: gate, name: JobTrackingWithFinalizers, source: "https://github.com/kubernetes/kubernetes/pull/119100", reviewed: 2026-12-29}
- {minor: "1.29", kind: gate, name: CronJobTimeZone, source: "https://github.com/kubernetes/kubernetes/pull/120192", reviewed: 2026-12-29}
- {minor: "1.29", kind: gate, name: JobMutableNodeSchedulingDirectives, source: "https://github.com/kubernetes/kubernetes/pull/120192", reviewed: 2026-12-29}
- {minor: "1.29", kind: gate, name: DownwardAPIHugePages, source: "https://github.com/kubernetes/kubernetes/pull/120249", reviewed: 2026-12-29}
- {minor: "1.29", kind: gate, name: RetroactiveDefaultStorageClass, source: "https://github.com/kubernetes/kubernetes/pull/120861", reviewed: 2026-12-29}
- {minor: "1.29", kind: gate, name: SeccompDefault, source: "https://github.com/kubernetes/kubernetes/pull/121246", reviewed: 2026-12-29}
- {minor: "1.29", kind: gate, name: TopologyManager, source: "https://github.com/kubernetes/kubernetes/pull/121252", reviewed: 2026-12-29}
- {minor: "1.29", kind: gate, name: OpenAPIV3, source: "https://github.com/kubernetes/kubernetes/pull/121255", reviewed: 2026-12-29}
- {minor: "1.29", kind: gate, name: ProbeTerminationGracePeriod, source: "https://github.com/kubernetes/kubernetes/pull/121257", reviewed: 2026-12-29}
- {minor: "1.29", kind: gate, name: CSIMigrationvSphere, source: "https://github.com/kubernetes/kubernetes/pull/121291", reviewed: 2026-12-29}
- {minor: "1.29", kind: locked-gate, name: ServiceNodePortStaticSubrange, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/120233", reviewed: 2026-12-29}
- {minor: "1.29", kind: gate, name: GRPCContainerProbe, source: "https://github.com/kubernetes/kubernetes/pull/120248", reviewed: 2026-12-31}
- {minor: "1.29", kind: gate, name: LegacyServiceAccountTokenNoAutoGeneration, source: "https://github.com/kubernetes/kubernetes/pull/120192", reviewed: 2026-12-31}
- {minor: "1.29", kind: gate, name: MultiCIDRRangeAllocator, source: "https://github.com/kubernetes/kubernetes/pull/121229", reviewed: 2026-12-31}
- {minor: "1.29", kind: locked-gate, name: ReadWriteOncePod, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/121077", reviewed: 2026-12-31}
- {minor: "1.29", kind: locked-gate, name: JobReadyPods, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/121302", reviewed: 2026-12-31}
- {minor: "1.29", kind: locked-gate, name: CSINodeExpandSecret, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/121303", reviewed: 2026-12-31}
- {minor: "1.29", kind: locked-gate, name: CustomResourceValidationExpressions, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/121373", reviewed: 2026-12-31}
- {minor: "1.29", kind: locked-gate, name: KMSv2, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/121485", reviewed: 2026-12-31}
- {minor: "1.29", kind: locked-gate, name: KMSv2KDF, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/121485", reviewed: 2026-12-31}
- {minor: "1.29", kind: locked-gate, name: APIListChunking, value: "true", source: "https://github.com/kubernetes/website/blob/main/content/en/docs/reference/command-line-tools-reference/feature-gates/APIListChunking.md", reviewed: 2026-12-31}
- {minor: "1.29", kind: locked-gate, name: APIPriorityAndFairness, value: "true", source: "https://github.com/kubernetes/website/blob/main/content/en/docs/reference/command-line-tools-reference/feature-gates/APIPriorityAndFairness.md", reviewed: 2026-12-31}
- {minor: "1.29", kind: locked-gate, name: RemainingItemCount, value: "true", source: "https://github.com/kubernetes/website/blob/main/content/en/docs/reference/command-line-tools-reference/feature-gates/RemainingItemCount.md", reviewed: 2026-12-31}

# These turned GA between 1.26 and 1.28, and the notes don't say when they were locked.
- {minor: "1.29", after: "1.25", kind: locked-gate, name: JobTrackingWithFinalizers, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/113510", reviewed: 2026-12-29}
- {minor: "1.29", after: "1.26", kind: locked-gate, name: DownwardAPIHugePages, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/115721", reviewed: 2026-12-29}
- {minor: "1.29", after: "1.26", kind: locked-gate, name: CronJobTimeZone, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/115904", reviewed: 2026-12-29}
- {minor: "1.29", after: "1.26", kind: locked-gate, name: JobMutableNodeSchedulingDirectives, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/116116", reviewed: 2026-12-29}
- {minor: "1.29", after: "1.26", kind: locked-gate, name: OpenAPIV3, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/116235", reviewed: 2026-12-29}
- {minor: "1.29", after: "1.27", kind: locked-gate, name: ProbeTerminationGracePeriod, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/114307", reviewed: 2026-12-29}
- {minor: "1.29", after: "1.27", kind: locked-gate, name: RetroactiveDefaultStorageClass, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/118102", reviewed: 2026-12-29}
- {minor: "1.29", after: "1.27", kind: locked-gate, name: KubeletPodResources, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/116525", reviewed: 2026-12-31}
- {minor: "1.29", after: "1.27", kind: locked-gate, name: LegacyServiceAccountTokenTracking, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/117591", reviewed: 2026-12-31}
- {minor: "1.29", after: "1.27", kind: locked-gate, name: APISelfSubjectReview, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/117713", reviewed: 2026-12-31}
- {minor: "1.29", after: "1.27", kind: locked-gate, name: NodeOutOfServiceVolumeDetach, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/118228", reviewed: 2026-12-31}
- {minor: "1.29", after: "1.27", kind: locked-gate, name: KubeletPodResourcesGetAllocatable, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/118973", reviewed: 2026-12-31}
- {minor: "1.29", after: "1.27", kind: locked-gate, name: IPTablesOwnershipCleanup, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/119374", reviewed: 2026-12-31}
- {minor: "1.26", kind: locked-gate, name: KubeletCredentialProviders, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/111616", reviewed: 2026-12-31}
- {minor: "1.26", kind: locked-gate, name: ServiceIPStaticSubrange, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/112163", reviewed: 2026-12-31}
- {minor: "1.26", kind: locked-gate, name: LegacyServiceAccountTokenNoAutoGeneration, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/112838", reviewed: 2026-12-31}
- {minor: "1.26", kind: locked-gate, name: MixedProtocolLBService, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/112895", reviewed: 2026-12-31}
- {minor: "1.26", kind: locked-gate, name: DevicePlugins, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/112980", reviewed: 2026-12-31}
- {minor: "1.26", kind: locked-gate, name: DelegateFSGroupToCSIDriver, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/113225", reviewed: 2026-12-31}
- {minor: "1.26", kind: locked-gate, name: WindowsHostProcessContainers, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/113476", reviewed: 2026-12-31}
- {minor: "1.26", kind: locked-gate, name: ServiceInternalTrafficPolicy, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/113496", reviewed: 2026-12-31}
- {minor: "1.27", kind: locked-gate, name: SeccompDefault, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/115719", reviewed: 2026-12-31}
- {minor: "1.27", kind: locked-gate, name: TopologyManager, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/116093", reviewed: 2026-12-31}

# 1.35
- {minor: "1.35", kind: flag, name: pod-infra-container-image, components: [kubelet], source: "https://github.com/kubernetes/kubernetes/pull/133779", reviewed: 2026-12-29}
- {minor: "1.35", kind: gate, name: UserNamespacesPodSecurityStandards, source: "https://github.com/kubernetes/kubernetes/pull/132157", reviewed: 2026-12-29}
- {minor: "1.35", kind: gate, name: SizeMemoryBackedVolumes, source: "https://github.com/kubernetes/kubernetes/pull/133720", reviewed: 2026-12-29}
- {minor: "1.35", kind: gate, name: ComponentSLIs, source: "https://github.com/kubernetes/kubernetes/pull/133742", reviewed: 2026-12-29}
- {minor: "1.35", kind: gate, name: StrictCostEnforcementForVAP, source: "https://github.com/kubernetes/kubernetes/pull/134994", reviewed: 2026-12-29}
- {minor: "1.35", kind: gate, name: StrictCostEnforcementForWebhooks, source: "https://github.com/kubernetes/kubernetes/pull/134994", reviewed: 2026-12-29}
- {minor: "1.35", kind: gate, name: AllowServiceLBStatusOnNonLB, source: "https://github.com/kubernetes/kubernetes/blob/0e2e62fb/test/compatibility_lifecycle/reference/feature_list.md", reviewed: 2026-12-29}
- {minor: "1.35", kind: gate, name: CronJobsScheduledAnnotation, source: "https://github.com/kubernetes/kubernetes/blob/0e2e62fb/test/compatibility_lifecycle/reference/feature_list.md", reviewed: 2026-12-29}
- {minor: "1.35", kind: gate, name: LoadBalancerIPMode, source: "https://github.com/kubernetes/kubernetes/blob/0e2e62fb/test/compatibility_lifecycle/reference/feature_list.md", reviewed: 2026-12-29}
- {minor: "1.35", kind: gate, name: PodIndexLabel, source: "https://github.com/kubernetes/kubernetes/blob/0e2e62fb/test/compatibility_lifecycle/reference/feature_list.md", reviewed: 2026-12-29}
- {minor: "1.35", kind: gate, name: StatefulSetAutoDeletePVC, source: "https://github.com/kubernetes/kubernetes/blob/0e2e62fb/test/compatibility_lifecycle/reference/feature_list.md", reviewed: 2026-12-29}
- {minor: "1.35", kind: gate, name: WaitForAllControlPlaneComponents, components: [kubeadm], source: "https://github.com/kubernetes/kubernetes/pull/134781", reviewed: 2026-12-29}
- {minor: "1.35", kind: locked-gate, name: AggregatedDiscoveryRemoveBetaType, value: "true", source: "https://github.com/kubernetes/kubernetes/blob/0e2e62fb/test/compatibility_lifecycle/reference/feature_list.md", reviewed: 2026-12-29}
- {minor: "1.35", kind: locked-gate, name: DisableAllocatorDualWrite, value: "true", source: "https://github.com/kubernetes/kubernetes/blob/0e2e62fb/test/compatibility_lifecycle/reference/feature_list.md", reviewed: 2026-12-29}
- {minor: "1.35", kind: locked-gate, name: DynamicResourceAllocation, value: "true", source: "https://github.com/kubernetes/kubernetes/blob/0e2e62fb/test/compatibility_lifecycle/reference/feature_list.md", reviewed: 2026-12-29}
- {minor: "1.35", kind: locked-gate, name: ImageMaximumGCAge, value: "true", source: "https://github.com/kubernetes/kubernetes/blob/0e2e62fb/test/compatibility_lifecycle/reference/feature_list.md", reviewed: 2026-12-29}
- {minor: "1.35", kind: locked-gate, name: InPlacePodVerticalScaling, value: "true", source: "https://github.com/kubernetes/kubernetes/blob/0e2e62fb/test/compatibility_lifecycle/reference/feature_list.md", reviewed: 2026-12-29}
- {minor: "1.35", kind: locked-gate, name: JobManagedBy, value: "true", source: "https://github.com/kubernetes/kubernetes/blob/0e2e62fb/test/compatibility_lifecycle/reference/feature_list.md", reviewed: 2026-12-29}
- {minor: "1.35", kind: locked-gate, name: PodObservedGenerationTracking, value: "true", source: "https://github.com/kubernetes/kubernetes/blob/0e2e62fb/test/compatibility_lifecycle/reference/feature_list.md", reviewed: 2026-12-29}
- {minor: "1.35", kind: locked-gate, name: PreferSameTrafficDistribution, value: "true", source: "https://github.com/kubernetes/kubernetes/blob/0e2e62fb/test/compatibility_lifecycle/reference/feature_list.md", reviewed: 2026-12-29}
- {minor: "1.35", kind: locked-gate, name: SupplementalGroupsPolicy, value: "true", source: "https://github.com/kubernetes/kubernetes/blob/0e2e62fb/test/compatibility_lifecycle/reference/feature_list.md", reviewed: 2026-12-29}
- {minor: "1.35", kind: locked-gate, name: SystemdWatchdog, value: "true", source: "https://github.com/kubernetes/kubernetes/blob/0e2e62fb/test/compatibility_lifecycle/reference/feature_list.md", reviewed: 2026-12-29}
- {minor: "1.35", kind: locked-gate, name: ExecProbeTimeout, value: "true", instead: "Exec probes then fail after their timeoutSeconds, which is 1 unless it is set.", source: "https://github.com/kubernetes/kubernetes/pull/134635", reviewed: 2026-12-29}
- {minor: "1.35", kind: locked-gate, name: AllowOverwriteTerminationGracePeriodSeconds, value: "false", source: "https://github.com/kubernetes/kubernetes/pull/133792", reviewed: 2026-12-29}

# 1.36
- {minor: "1.36", kind: gate, name: CSIMigrationPortworx, source: "https://github.com/kubernetes/kubernetes/pull/135322", reviewed: 2026-12-29}
- {minor: "1.36", kind: gate, name: InTreePluginPortworxUnregister, source: "https://github.com/kubernetes/kubernetes/pull/135322", reviewed: 2026-12-29}
- {minor: "1.36", kind: gate, name: HonorPVReclaimPolicy, source: "https://github.com/kubernetes/kubernetes/pull/135335", reviewed: 2026-12-29}
- {minor: "1.36", kind: gate, name: WatchFromStorageWithoutResourceVersion, source: "https://github.com/kubernetes/kubernetes/pull/136066", reviewed: 2026-12-29}
- {minor: "1.36", kind: gate, name: ControlPlaneKubeletLocalMode, components: [kubeadm], source: "https://github.com/kubernetes/kubernetes/pull/135773", reviewed: 2026-12-29}
- {minor: "1.36", kind: locked-gate, name: VolumeAttributesClass, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/134556", reviewed: 2026-12-29}
- {minor: "1.36", kind: locked-gate, name: MutableCSINodeAllocatableCount, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/136230", reviewed: 2026-12-29}
- {minor: "1.36", kind: locked-gate, name: DisableNodeKubeProxyVersion, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/136673", reviewed: 2026-12-29}
- {minor: "1.36", kind: locked-gate, name: SeparateCacheWatchRPC, value: "false", source: "https://github.com/kubernetes/kubernetes/pull/135808", reviewed: 2026-12-29}
- {minor: "1.36", kind: locked-gate, name: GitRepoVolumeDriver, value: "false", source: "https://github.com/kubernetes/kubernetes/pull/136400", reviewed: 2026-12-29}
- {minor: "1.36", kind: locked-gate, name: CSIServiceAccountTokenSecrets, value: "true", source: "https://github.com/kubernetes/kubernetes/blob/00623539/test/compatibility_lifecycle/reference/feature_list.md", reviewed: 2026-12-31}
- {minor: "1.36", kind: locked-gate, name: MutatingAdmissionPolicy, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/136039", reviewed: 2026-12-31}
- {minor: "1.36", kind: locked-gate, name: KubeletFineGrainedAuthz, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/136116", reviewed: 2026-12-31}
- {minor: "1.36", kind: locked-gate, name: ExternalServiceAccountTokenSigner, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/136118", reviewed: 2026-12-31}
- {minor: "1.36", kind: locked-gate, name: KubeletPSI, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/136548", reviewed: 2026-12-31}
- {minor: "1.36", kind: locked-gate, name: InOrderInformers, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/136601", reviewed: 2026-12-31}
- {minor: "1.36", kind: locked-gate, name: ImageVolume, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/136711", reviewed: 2026-12-31}
- {minor: "1.36", kind: locked-gate, name: KubeletPodResourcesDynamicResources, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/136728", reviewed: 2026-12-31}
- {minor: "1.36", kind: locked-gate, name: KubeletPodResourcesGet, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/136728", reviewed: 2026-12-31}
- {minor: "1.36", kind: locked-gate, name: UserNamespacesSupport, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/136792", reviewed: 2026-12-31}
- {minor: "1.36", kind: locked-gate, name: SELinuxChangePolicy, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/136912", reviewed: 2026-12-31}
- {minor: "1.36", kind: locked-gate, name: SELinuxMountReadWriteOncePod, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/136912", reviewed: 2026-12-31}
- {minor: "1.36", kind: locked-gate, name: DRAAdminAccess, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/137373", reviewed: 2026-12-31}
- {minor: "1.36", kind: locked-gate, name: ProcMountType, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/137454", reviewed: 2026-12-31}
- {minor: "1.36", kind: locked-gate, name: NodeLogQuery, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/137544", reviewed: 2026-12-31}

# 1.37
- {minor: "1.37", kind: flag, name: application-metrics-count-limit, components: [kubelet], source: "https://github.com/kubernetes/kubernetes/pull/139870", reviewed: 2026-12-29}
- {minor: "1.37", kind: flag, name: boot-id-file, components: [kubelet], source: "https://github.com/kubernetes/kubernetes/pull/139870", reviewed: 2026-12-29}
- {minor: "1.37", kind: flag, name: container-hints, components: [kubelet], source: "https://github.com/kubernetes/kubernetes/pull/139870", reviewed: 2026-12-29}
- {minor: "1.37", kind: flag, name: containerd, components: [kubelet], source: "https://github.com/kubernetes/kubernetes/pull/139870", reviewed: 2026-12-29}
- {minor: "1.37", kind: flag, name: containerd-namespace, components: [kubelet], source: "https://github.com/kubernetes/kubernetes/pull/139870", reviewed: 2026-12-29}
- {minor: "1.37", kind: flag, name: enable-load-reader, components: [kubelet], source: "https://github.com/kubernetes/kubernetes/pull/139870", reviewed: 2026-12-29}
- {minor: "1.37", kind: flag, name: event-storage-age-limit, components: [kubelet], source: "https://github.com/kubernetes/kubernetes/pull/139870", reviewed: 2026-12-29}
- {minor: "1.37", kind: flag, name: event-storage-event-limit, components: [kubelet], source: "https://github.com/kubernetes/kubernetes/pull/139870", reviewed: 2026-12-29}
- {minor: "1.37", kind: flag, name: global-housekeeping-interval, components: [kubelet], source: "https://github.com/kubernetes/kubernetes/pull/139870", reviewed: 2026-12-29}
- {minor: "1.37", kind: flag, name: log-cadvisor-usage, components: [kubelet], source: "https://github.com/kubernetes/kubernetes/pull/139870", reviewed: 2026-12-29}
- {minor: "1.37", kind: flag, name: machine-id-file, components: [kubelet], source: "https://github.com/kubernetes/kubernetes/pull/139870", reviewed: 2026-12-29}
- {minor: "1.37", kind: flag, name: "storage-driver-*", components: [kubelet], source: "https://github.com/kubernetes/kubernetes/pull/139870", reviewed: 2026-12-29}
- {minor: "1.37", kind: flag, name: concurrent-service-syncs, components: [kube-controller-manager], source: "https://github.com/kubernetes/kubernetes/pull/138002", reviewed: 2026-12-29}
- {minor: "1.37", kind: gate, name: AnyVolumeDataSource, source: "https://github.com/kubernetes/kubernetes/pull/135336", reviewed: 2026-12-29}
- {minor: "1.37", kind: gate, name: SidecarContainers, source: "https://github.com/kubernetes/kubernetes/pull/137755", reviewed: 2026-12-29}
- {minor: "1.37", kind: gate, name: APIServerTracing, source: "https://github.com/kubernetes/kubernetes/pull/138907", reviewed: 2026-12-29}
- {minor: "1.37", kind: gate, name: BtreeWatchCache, source: "https://github.com/kubernetes/kubernetes/pull/138907", reviewed: 2026-12-29}
- {minor: "1.37", kind: gate, name: ConsistentListFromCache, source: "https://github.com/kubernetes/kubernetes/pull/138907", reviewed: 2026-12-29}
- {minor: "1.37", kind: gate, name: OrderedNamespaceDeletion, source: "https://github.com/kubernetes/kubernetes/pull/138907", reviewed: 2026-12-29}
- {minor: "1.37", kind: gate, name: ResilientWatchCacheInitialization, source: "https://github.com/kubernetes/kubernetes/pull/138907", reviewed: 2026-12-29}
- {minor: "1.37", kind: gate, name: RetryGenerateName, source: "https://github.com/kubernetes/kubernetes/pull/138907", reviewed: 2026-12-29}
- {minor: "1.37", kind: gate, name: StreamingCollectionEncodingToJSON, source: "https://github.com/kubernetes/kubernetes/pull/138907", reviewed: 2026-12-29}
- {minor: "1.37", kind: gate, name: StreamingCollectionEncodingToProtobuf, source: "https://github.com/kubernetes/kubernetes/pull/138907", reviewed: 2026-12-29}
- {minor: "1.37", kind: gate, name: RelaxedDNSSearchValidation, source: "https://github.com/kubernetes/kubernetes/pull/139217", reviewed: 2026-12-29}
- {minor: "1.37", kind: gate, name: GangScheduling, instead: "GenericWorkload takes its place.", source: "https://github.com/kubernetes/kubernetes/pull/139520", reviewed: 2026-12-29}
- {minor: "1.37", kind: gate, name: WorkloadAwarePreemption, instead: "GenericWorkload takes its place.", source: "https://github.com/kubernetes/kubernetes/pull/139520", reviewed: 2026-12-29}
- {minor: "1.37", kind: gate, name: PreventStaticPodAPIReferences, source: "https://github.com/kubernetes/kubernetes/pull/140226", reviewed: 2026-12-29}
- {minor: "1.37", kind: gate, name: PublicKeysECDSA, components: [kubeadm], instead: "Set encryptionAlgorithm in the ClusterConfiguration.", source: "https://github.com/kubernetes/kubernetes/pull/136016", reviewed: 2026-12-29}
- {minor: "1.37", kind: gate, name: NodeLocalCRISocket, components: [kubeadm], source: "https://github.com/kubernetes/kubernetes/pull/138645", reviewed: 2026-12-29}
- {minor: "1.37", kind: locked-gate, name: DRAPrioritizedList, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/139110", reviewed: 2026-12-29}
- {minor: "1.37", kind: locked-gate, name: HostnameOverride, value: "true", source: "https://github.com/kubernetes/kubernetes/pull/139116", reviewed: 2026-12-29}
- {minor: "1.37", kind: locked-gate, name: DeclarativeValidationTakeover, value: "false", source: "https://github.com/kubernetes/kubernetes/pull/139212", reviewed: 2026-12-29}
- {minor: "1.37", kind: locked-gate, name: DRAResourceClaimDeviceStatus, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/137546", reviewed: 2026-12-31}
- {minor: "1.37", kind: locked-gate, name: DRAExtendedResource, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/138488", reviewed: 2026-12-31}
- {minor: "1.37", kind: locked-gate, name: RelaxedServiceNameValidation, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/139282", reviewed: 2026-12-31}
- {minor: "1.37", kind: locked-gate, name: ClusterTrustBundle, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/139437", reviewed: 2026-12-31}
- {minor: "1.37", kind: locked-gate, name: ClusterTrustBundleProjection, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/139437", reviewed: 2026-12-31}
- {minor: "1.37", kind: locked-gate, name: WatchCacheInitializationPostStartHook, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/139452", reviewed: 2026-12-31}
- {minor: "1.37", kind: locked-gate, name: PodCertificateRequest, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/139579", reviewed: 2026-12-31}
- {minor: "1.37", kind: locked-gate, name: NodeDeclaredFeatures, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/139763", reviewed: 2026-12-31}
- {minor: "1.37", kind: locked-gate, name: HPAConfigurableTolerance, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/140107", reviewed: 2026-12-31}
- {minor: "1.37", kind: locked-gate, name: InPlacePodVerticalScalingInitContainers, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/140728", reviewed: 2026-12-31}
- {minor: "1.37", kind: locked-gate, name: PLEGOnDemandRelist, value: "true", likely: true, source: "https://github.com/kubernetes/kubernetes/pull/140805", reviewed: 2026-12-31}

# 1.38
- {minor: "1.38", kind: gate, name: DynamicResourceAllocation, source: "https://github.com/kubernetes/kubernetes/pull/141946", reviewed: 2026-12-25}

# Versions of configuration files
- {minor: "1.27", kind: config-version, name: kubeadm.k8s.io/v1beta2, components: [kubeadm], instead: "Convert it with `kubeadm config migrate` of the running version.", source: "https://github.com/kubernetes/kubernetes/pull/114540", reviewed: 2026-12-29}
- {minor: "1.37", kind: config-version, name: kubeadm.k8s.io/v1beta3, components: [kubeadm], instead: "Convert it with `kubeadm config migrate` of the running version.", source: "https://github.com/kubernetes/kubernetes/pull/136016", reviewed: 2026-12-29}
- {minor: "1.28", kind: config-version, name: kubescheduler.config.k8s.io/v1beta2, components: [kube-scheduler], instead: "Use kubescheduler.config.k8s.io/v1.", source: "https://github.com/kubernetes/kubernetes/pull/117649", reviewed: 2026-12-29}
- {minor: "1.29", kind: config-version, name: kubescheduler.config.k8s.io/v1beta3, components: [kube-scheduler], instead: "Use kubescheduler.config.k8s.io/v1.", source: "https://github.com/kubernetes/kubernetes/pull/119994", reviewed: 2026-12-29}

# Plugins that the scheduler's configuration file can no longer enable
- {minor: "1.29", kind: scheduler-plugin, name: SelectorSpread, components: [kube-scheduler], instead: "PodTopologySpread takes its place.", source: "https://github.com/kubernetes/kubernetes/pull/117720", reviewed: 2026-12-31}
- {minor: "1.32", kind: scheduler-plugin, name: AzureDiskLimits, components: [kube-scheduler], source: "https://github.com/kubernetes/kubernetes/pull/124003", reviewed: 2026-12-31}
- {minor: "1.32", kind: scheduler-plugin, name: CinderLimits, components: [kube-scheduler], source: "https://github.com/kubernetes/kubernetes/pull/124003", reviewed: 2026-12-31}
- {minor: "1.32", kind: scheduler-plugin, name: EBSLimits, components: [kube-scheduler], source: "https://github.com/kubernetes/kubernetes/pull/124003", reviewed: 2026-12-31}
- {minor: "1.32", kind: scheduler-plugin, name: GCEPDLimits, components: [kube-scheduler], source: "https://github.com/kubernetes/kubernetes/pull/124003", reviewed: 2026-12-31}

# In-tree cloud providers. The first row that applies counts.
- {minor: "1.26", kind: cloud-provider, name: openstack, components: [kube-apiserver, kube-controller-manager, kubelet], instead: "Run the provider's cloud-controller-manager and CSI driver first, and then set --cloud-provider=external.", source: "https://github.com/kubernetes/kubernetes/pull/67782", reviewed: 2026-12-25}
- {minor: "1.27", kind: cloud-provider, name: aws, components: [kube-apiserver, kube-controller-manager, kubelet], instead: "Run the provider's cloud-controller-manager and CSI driver first, and then set --cloud-provider=external.", source: "https://github.com/kubernetes/kubernetes/pull/115838", reviewed: 2026-12-25}
- {minor: "1.29", kind: cloud-provider, name: "*", keptBy: DisableCloudProviders=false, components: [kube-apiserver, kube-controller-manager, kubelet], instead: "Run the provider's cloud-controller-manager and CSI driver first, and then set --cloud-provider=external. The feature gate DisableCloudProviders=false puts this off.", source: "https://github.com/kubernetes/kubernetes/pull/117503", reviewed: 2026-12-31}
- {minor: "1.30", kind: cloud-provider, name: azure, components: [kube-apiserver, kube-controller-manager, kubelet], instead: "Run the provider's cloud-controller-manager and CSI driver first, and then set --cloud-provider=external.", source: "https://github.com/kubernetes/kubernetes/pull/122857", reviewed: 2026-12-31}
- {minor: "1.30", kind: cloud-provider, name: vsphere, components: [kube-apiserver, kube-controller-manager, kubelet], instead: "Run the provider's cloud-controller-manager and CSI driver first, and then set --cloud-provider=external.", source: "https://github.com/kubernetes/kubernetes/pull/122937", reviewed: 2026-12-31}
- {minor: "1.31", kind: cloud-provider, name: "*", components: [kube-apiserver, kube-controller-manager, kubelet], instead: "Run the provider's cloud-controller-manager and CSI driver first, and then set --cloud-provider=external.", source: "https://github.com/kubernetes/kubernetes/pull/124519", reviewed: 2026-12-31}

# etcd 3.6 comes with 1.34, and 3.7 with 1.37.
- {minor: "1.34", kind: flag, name: enable-v2, components: [etcd], source: "https://github.com/etcd-io/website/tree/82459793/content/en/docs/v3.7/upgrades", reviewed: 2026-12-25}
- {minor: "1.34", kind: flag, name: experimental-enable-v2v3, components: [etcd], source: "https://github.com/etcd-io/website/tree/82459793/content/en/docs/v3.7/upgrades", reviewed: 2026-12-25}
- {minor: "1.34", kind: flag, name: proxy, components: [etcd], source: "https://github.com/etcd-io/website/tree/82459793/content/en/docs/v3.7/upgrades", reviewed: 2026-12-25}
- {minor: "1.34", kind: flag, name: "proxy-*", components: [etcd], source: "https://github.com/etcd-io/website/tree/82459793/content/en/docs/v3.7/upgrades", reviewed: 2026-12-25}
- {minor: "1.37", kind: flag, name: "experimental-*", components: [etcd], instead: "Use the flag of the same name without `experimental-`, or the feature gate that etcd's upgrade guide names.", source: "https://github.com/etcd-io/website/tree/82459793/content/en/docs/v3.7/upgrades", reviewed: 2026-12-25}

# Fields of configuration files.
configs:
- id: proxy-mode
  minor: "1.26"
  objects:
  - &proxy
    apiVersion: v1
    kind: ConfigMap
    namespace: kube-system
    name: kube-proxy
    where: object.?data["config.conf"].orValue("").matches('(?m)^mode:\\s*"?userspace')
  severity: blocker
  message: kube-proxy 1.26 has no userspace mode, so it won't start and Services will stop working
  remedy: Set its mode to iptables, and restart kube-proxy on the running version first.
  source: https://github.com/kubernetes/kubernetes/pull/112133
  reviewed: 2026-12-29
- id: swap-behavior
  minor: "1.30"
  node: {}
  objects:
  - &kubelet
    apiVersion: v1
    kind: ConfigMap
    namespace: kube-system
    name: kubelet-config
    where: object.?data.kubelet.orValue("").matches('(?m)^\\s+swapBehavior:\\s*"?UnlimitedSwap')
  severity: blocker
  message: the kubelet of 1.30 refuses the swapBehavior UnlimitedSwap, so it won't start
  remedy: Set memorySwap.swapBehavior to NoSwap, or to LimitedSwap on nodes with cgroup v2.
  source: https://github.com/kubernetes/kubernetes/pull/122745
  reviewed: 2026-12-29
- id: pinned-etcd
  minor: "1.31"
  objects:
  - apiVersion: v1
    kind: ConfigMap
    namespace: kube-system
    name: kubeadm-config
    where: object.?data.ClusterConfiguration.orValue("").matches('(?m)^\\s+imageTag:\\s*"?v?3\\.(4\\.|5\\.(\\d|10)\\b)')
  severity: blocker
  message: it pins etcd below 3.5.11, which lacks the health endpoints that kubeadm 1.31 probes, so etcd will never turn ready
  remedy: Take etcd.local.imageTag out, or raise it to 3.5.11 or later.
  source: https://github.com/kubernetes/kubernetes/pull/124465
  reviewed: 2026-12-29
- id: pinned-etcd
  minor: "1.36"
  objects:
  - apiVersion: v1
    kind: ConfigMap
    namespace: kube-system
    name: kubeadm-config
    where: object.?data.ClusterConfiguration.orValue("").matches('(?m)^\\s+imageTag:\\s*"?v?3\\.[45]\\.')
  severity: warning
  message: it pins etcd below 3.6, and kubeadm 1.36 gives etcd only the flags of 3.6, so it may not start
  remedy: Take a snapshot of etcd, and bring it to 3.6 before the upgrade. Then take etcd.local.imageTag out.
  source: https://github.com/kubernetes/kubernetes/pull/135701
  reviewed: 2026-12-31
- id: ipvs-deprecated
  minor: "1.35"
  objects:
  - <<: *proxy
    where: object.?data["config.conf"].orValue("").matches('(?m)^mode:\\s*"?ipvs')
  severity: info
  message: kube-proxy's ipvs mode still works in 1.35, but is deprecated and will be removed
  remedy: Plan a move to the nftables mode, which needs Linux 5.13.
  source: https://github.com/kubernetes/kubernetes/pull/134539
  reviewed: 2026-12-29
- id: event-rate
  minor: "1.37"
  node: {}
  objects:
  - <<: *kubelet
    where: object.?data.kubelet.orValue("").matches('(?m)^eventRecordQPS:\\s*0\\s*$')
  severity: warning
  message: from 1.37 an eventRecordQPS of 0 means no limit, so kubelets may flood the API server with events
  remedy: Set eventRecordQPS to the rate that you want, such as 50.
  source: https://github.com/kubernetes/kubernetes/pull/117119
  reviewed: 2026-12-29
