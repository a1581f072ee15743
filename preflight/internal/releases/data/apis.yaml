# API versions that k8s.io/api can't tell about: it has dropped their types, or never had them, or they are alpha.
# Every other beta API comes from that module's lifecycle data.
apis:
- {minor: "1.16", apiVersion: extensions/v1beta1, kind: PodSecurityPolicy, instead: policy/v1beta1, source: "https://kubernetes.io/docs/reference/using-api/deprecation-guide/", reviewed: 2026-12-29}
- {minor: "1.22", apiVersion: apiextensions.k8s.io/v1beta1, kind: CustomResourceDefinition, instead: apiextensions.k8s.io/v1, source: "https://kubernetes.io/docs/reference/using-api/deprecation-guide/", reviewed: 2026-12-29}
- {minor: "1.22", apiVersion: apiregistration.k8s.io/v1beta1, kind: APIService, instead: apiregistration.k8s.io/v1, source: "https://kubernetes.io/docs/reference/using-api/deprecation-guide/", reviewed: 2026-12-29}
- {minor: "1.25", apiVersion: policy/v1beta1, kind: PodSecurityPolicy, instead: Pod Security admission, source: "https://kubernetes.io/docs/reference/using-api/deprecation-guide/", reviewed: 2026-12-29}
- {minor: "1.25", apiVersion: autoscaling/v2beta1, kind: HorizontalPodAutoscaler, instead: autoscaling/v2, source: "https://kubernetes.io/docs/reference/using-api/deprecation-guide/", reviewed: 2026-12-29}
- {minor: "1.26", apiVersion: autoscaling/v2beta2, kind: HorizontalPodAutoscaler, instead: autoscaling/v2, source: "https://kubernetes.io/docs/reference/using-api/deprecation-guide/", reviewed: 2026-12-29}
- {minor: "1.35", apiVersion: storage.k8s.io/v1alpha1, kind: VolumeAttributesClass, instead: storage.k8s.io/v1, source: "https://github.com/kubernetes/kubernetes/pull/134625", reviewed: 2026-12-29}
- {minor: "1.35", apiVersion: storagemigration.k8s.io/v1alpha1, kind: StorageVersionMigration, clusterScoped: true, deleteFirst: true, source: "https://github.com/kubernetes/kubernetes/pull/134784", reviewed: 2026-12-29}
- {minor: "1.36", apiVersion: scheduling.k8s.io/v1alpha1, kind: Workload, source: "https://github.com/kubernetes/kubernetes/pull/136976", reviewed: 2026-12-29}
- {minor: "1.37", apiVersion: scheduling.k8s.io/v1alpha2, kind: Workload, deleteFirst: true, source: "https://github.com/kubernetes/kubernetes/pull/138572", reviewed: 2026-12-29}
- {minor: "1.37", apiVersion: scheduling.k8s.io/v1alpha2, kind: PodGroup, deleteFirst: true, source: "https://github.com/kubernetes/kubernetes/pull/138572", reviewed: 2026-12-29}
