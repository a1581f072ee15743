# Add-ons, each with the table of its own project. A row covers the versions up to the next row's.
# Nearly every upper bound means "not tested", so only a row under failures makes a blocker.
addOns:
- name: Argo CD
  images: [argoproj/argocd, argocd]
  note: On a newer Kubernetes some of its diffs fail with "field not declared in schema".
  source: https://github.com/argoproj/argo-cd/blob/v3.5.1/docs/operator-manual/tested-kubernetes-versions.md, and at earlier tags
  reviewed: 2026-12-29
  versions:
  - {version: "2.6", kubernetes: "1.22-1.24"}
  - {version: "2.7", kubernetes: "1.23-1.26"}
  - {version: "2.8", kubernetes: "1.24-1.27"}
  - {version: "2.9", kubernetes: "1.25-1.28"}
  - {version: "2.10", kubernetes: "1.25-1.28"}
  - {version: "2.11", kubernetes: "1.25-1.29"}
  - {version: "2.12", kubernetes: "1.26-1.29"}
  - {version: "2.13", kubernetes: "1.27-1.30"}
  - {version: "2.14", kubernetes: "1.28-1.31"}
  - {version: "3.0", kubernetes: "1.29-1.32"}
  - {version: "3.1", kubernetes: "1.31-1.34"}
  - {version: "3.2", kubernetes: "1.31-1.34"}
  - {version: "3.3", kubernetes: "1.32-1.35"}
  - {version: "3.4", kubernetes: "1.32-1.35"}
  - {version: "3.5", kubernetes: "1.33-1.36"}

- name: AWS Load Balancer Controller
  images: [aws-load-balancer-controller, eks/aws-load-balancer-controller]
  openEnded: true
  source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/225f44568/docs/deploy/installation.md
  reviewed: 2026-12-29
  versions:
  - {version: "2.0", kubernetes: "1.15-1.21"}
  - {version: "2.2", kubernetes: "1.16-1.21"}
  - {version: "2.4", kubernetes: "1.19+"}
  - {version: "2.5", kubernetes: "1.22+"}
  failures:
  - versions: "<2.4.0"
    minor: "1.22"
    message: it needs Kubernetes 1.21 or earlier
    fixed: "2.4"
    source: https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/225f44568/docs/deploy/installation.md
    reviewed: 2026-12-29

- name: Amazon EBS CSI driver
  images: [aws-ebs-csi-driver, ebs-csi-driver/aws-ebs-csi-driver]
  source: https://github.com/kubernetes-sigs/aws-ebs-csi-driver/blob/429e202e/README.md
  reviewed: 2026-12-29

- name: Amazon VPC CNI
  images: [amazon-k8s-cni]
  openEnded: true
  oneMinorAtATime: true
  note: EKS doesn't upgrade it with the cluster.
  source: https://github.com/aws/amazon-vpc-cni-k8s/blob/b52188387/README.md
  reviewed: 2026-12-29
  versions:
  - {version: "1.13.4", kubernetes: "1.24-1.28"}
  - {version: "1.14.1", kubernetes: "1.24-1.29"}
  - {version: "1.16.0", kubernetes: "1.24-1.30"}
  - {version: "1.16.4", kubernetes: "1.24-1.31"}
  - {version: "1.17.1", kubernetes: "1.24+"}

- name: Calico
  images: [calico/node]
  versionIn: {apiVersion: crd.projectcalico.org/v1, kind: ClusterInformation, clusterScoped: true, path: spec.calicoVersion}
  source: https://github.com/tigera/docs/tree/f2a276243/calico_versioned_docs, and its history
  reviewed: 2026-12-29
  versions:
  - {version: "3.24", kubernetes: "1.22-1.25"}
  - {version: "3.25", kubernetes: "1.23-1.28"}
  - {version: "3.26", kubernetes: "1.24-1.28"}
  - {version: "3.27", kubernetes: "1.27-1.29"}
  - {version: "3.28", kubernetes: "1.27-1.30"}
  - {version: "3.29", kubernetes: "1.29-1.32"}
  - {version: "3.30", kubernetes: "1.31-1.35"}
  - {version: "3.31", kubernetes: "1.32-1.35"}
  - {version: "3.32", kubernetes: "1.34-1.36"}
  failures:
  - versions: "<3.23.0"
    minor: "1.25"
    message: it lists EndpointSlices through an API that 1.25 removes, so its pods never turn Ready
    fixed: "3.23"
    source: https://github.com/projectcalico/calico/issues/6990
    reviewed: 2026-12-25

- name: cert-manager
  images: [jetstack/cert-manager-controller, cert-manager-controller]
  oneMinorAtATime: true
  source: https://github.com/cert-manager/website/blob/776e5dba/content/docs/releases/README.md
  reviewed: 2026-12-29
  versions:
  - {version: "1.5", kubernetes: "1.16-1.22"}
  - {version: "1.6", kubernetes: "1.17-1.22"}
  - {version: "1.7", kubernetes: "1.18-1.23"}
  - {version: "1.8", kubernetes: "1.19-1.24"}
  - {version: "1.9", kubernetes: "1.20-1.24"}
  - {version: "1.10", kubernetes: "1.20-1.26"}
  - {version: "1.11", kubernetes: "1.21-1.27"}
  - {version: "1.12", kubernetes: "1.22-1.32"}
  - {version: "1.13", kubernetes: "1.21-1.27"}
  - {version: "1.14", kubernetes: "1.24-1.31"}
  - {version: "1.15", kubernetes: "1.25-1.32"}
  - {version: "1.16", kubernetes: "1.25-1.32"}
  - {version: "1.17", kubernetes: "1.29-1.33"}
  - {version: "1.18", kubernetes: "1.29-1.33"}
  - {version: "1.19", kubernetes: "1.31-1.35"}
  - {version: "1.20", kubernetes: "1.32-1.35"}
  - {version: "1.21", kubernetes: "1.33-1.36"}

- name: Cilium
  images: [cilium/cilium, cilium]
  oneMinorAtATime: true
  source: https://github.com/cilium/cilium/blob/v1.18.14/Documentation/network/kubernetes/compatibility.rst, and earlier copies of that page
  reviewed: 2026-12-29
  versions:
  - {version: "1.15", kubernetes: "1.26-1.29"}
  - {version: "1.16", kubernetes: "1.27-1.30"}
  - {version: "1.17", kubernetes: "1.29-1.32"}
  - {version: "1.18", kubernetes: "1.30-1.33"}

- name: CloudNativePG
  images: [cloudnative-pg/cloudnative-pg, cloudnative-pg]
  oneMinorAtATime: true
  source: https://github.com/cloudnative-pg/cloudnative-pg/blob/a95a534db/docs/src/supported_releases.md
  reviewed: 2026-12-29
  versions:
  - {version: "1.17", kubernetes: "1.22-1.24"}
  - {version: "1.18", kubernetes: "1.23-1.27"}
  - {version: "1.19", kubernetes: "1.23-1.26"}
  - {version: "1.20", kubernetes: "1.24-1.27"}
  - {version: "1.21", kubernetes: "1.25-1.28"}
  - {version: "1.22", kubernetes: "1.26-1.28"}
  - {version: "1.23", kubernetes: "1.27-1.29"}
  - {version: "1.24", kubernetes: "1.28-1.31"}
  - {version: "1.25", kubernetes: "1.29-1.32"}
  - {version: "1.26", kubernetes: "1.30-1.33"}
  - {version: "1.27", kubernetes: "1.31-1.33"}
  - {version: "1.28", kubernetes: "1.32-1.35"}
  - {version: "1.29", kubernetes: "1.33-1.35"}
  - {version: "1.30", kubernetes: "1.34-1.36"}

- name: Cluster API provider RKE2
  images: [cluster-api-provider-rke2-controlplane]
  source: https://github.com/rancher/cluster-api-provider-rke2/issues/760
  reviewed: 2026-12-29
  failures:
  - versions: "<0.21.1"
    minor: "1.34"
    platforms: [rke2]
    message: it finds control-plane nodes by the label node-role.kubernetes.io/master, which RKE2 1.34 no longer sets, so the rollout waits for ever
    fixed: "0.21.1"
    source: https://github.com/rancher/turtles/issues/1894
    reviewed: 2026-12-29

- name: cluster-autoscaler
  images: [autoscaling/cluster-autoscaler, cluster-autoscaler]
  follows: true
  note: From 1.35 its role must let it list and watch the claims, slices and classes of resource.k8s.io.
  source: https://github.com/kubernetes/autoscaler/blob/55c37cd5eb/cluster-autoscaler/README.md
  reviewed: 2026-12-29
  failures:
  - versions: "<1.25.0"
    minor: "1.25"
    message: it lists PodDisruptionBudgets through an API that 1.25 removes, so it stops scaling
    fixed: "1.25"
    source: https://github.com/kubernetes/autoscaler/pull/4990
    reviewed: 2026-12-25

- name: CoreDNS
  images: [coredns/coredns, coredns]
  advisory: true
  source: the versions that kubeadm installs, by https://github.com/coredns/deployment/blob/7853d4a/kubernetes/CoreDNS-k8s_version.md and Kubernetes' release notes
  reviewed: 2026-12-29
  versions:
  - {version: "1.11.3", kubernetes: "1.24-1.32"}
  - {version: "1.12.0", kubernetes: "1.24-1.33"}
  - {version: "1.12.1", kubernetes: "1.24-1.34"}
  - {version: "1.14.2", kubernetes: "1.24-1.36"}
  - {version: "1.14.6", kubernetes: "1.24-1.37"}

- name: external-dns
  images: [external-dns/external-dns, external-dns]
  openEnded: true
  source: https://github.com/kubernetes-sigs/external-dns/blob/2bf1bf8af/README.md
  reviewed: 2026-12-29
  versions:
  - {version: "0.5", kubernetes: "1.16-1.21"}
  - {version: "0.10", kubernetes: "1.19-1.32"}
  - {version: "0.18", kubernetes: "1.21+"}
  failures:
  - versions: "<0.10.0"
    minor: "1.22"
    message: it reads Ingresses through an API that 1.22 removes
    fixed: "0.10"
    source: https://github.com/kubernetes-sigs/external-dns/blob/2bf1bf8af/README.md
    reviewed: 2026-12-29

- name: external-secrets
  images: [external-secrets/external-secrets, external-secrets]
  oneMinorAtATime: true
  source: https://github.com/external-secrets/external-secrets/blob/cc5bfbc22/docs/introduction/stability-support.md
  reviewed: 2026-12-29
  versions:
  - {version: "0.5", kubernetes: "1.19-1.24"}
  - {version: "0.7", kubernetes: "1.19-1.26"}
  - {version: "0.8", kubernetes: "1.19-1.28"}
  - {version: "0.9", kubernetes: "1.19-1.30"}
  - {version: "0.10", kubernetes: "1.19-1.31"}
  - {version: "0.14", kubernetes: "1.32"}
  - {version: "0.17", kubernetes: "1.33"}
  - {version: "0.20", kubernetes: "1.34"}
  - {version: "2.0", kubernetes: "1.34-1.35"}
  - {version: "2.7", kubernetes: "1.35"}
  - {version: "2.8", kubernetes: "1.35-1.36"}
  - {version: "2.9", kubernetes: "1.36"}

- name: Flux
  images: [fluxcd/source-controller, fluxcd/kustomize-controller, fluxcd/helm-controller]
  versionInLabel: true
  openEnded: true
  note: Run `flux migrate` before you upgrade it.
  source: https://github.com/fluxcd/flux2/blob/v2.9.0/cmd/flux/check.go, and at earlier tags
  reviewed: 2026-12-29
  versions:
  - {version: "2.0", kubernetes: "1.24+"}
  - {version: "2.1", kubernetes: "1.25+"}
  - {version: "2.2", kubernetes: "1.26+"}
  - {version: "2.3", kubernetes: "1.28+"}
  - {version: "2.5", kubernetes: "1.30+"}
  - {version: "2.6", kubernetes: "1.31+"}
  - {version: "2.7", kubernetes: "1.32+"}
  - {version: "2.8", kubernetes: "1.33+"}

- name: Gatekeeper
  images: [openpolicyagent/gatekeeper, open-policy-agent/gatekeeper]
  source: https://github.com/open-policy-agent/gatekeeper/blob/dd8507eb97/docs/Release_Management.md
  reviewed: 2026-12-29

- name: ingress-nginx
  images: [ingress-nginx/controller, ingress-nginx/controller-chroot, nginx-ingress-controller]
  retired: true
  note: The project was retired in March 2026 and gets no more fixes, so plan a move to another controller.
  source: https://github.com/kubernetes/ingress-nginx/blob/dbb11b92d/README.md
  reviewed: 2026-12-29
  versions:
  - {version: "1.3", kubernetes: "1.20-1.24"}
  - {version: "1.4", kubernetes: "1.22-1.25"}
  - {version: "1.5", kubernetes: "1.23-1.25"}
  - {version: "1.6", kubernetes: "1.23-1.26"}
  - {version: "1.7", kubernetes: "1.24-1.27"}
  - {version: "1.9", kubernetes: "1.25-1.28"}
  - {version: "1.9.6", kubernetes: "1.25-1.29"}
  - {version: "1.10", kubernetes: "1.26-1.29"}
  - {version: "1.10.1", kubernetes: "1.26-1.30"}
  - {version: "1.12", kubernetes: "1.28-1.32"}
  - {version: "1.13", kubernetes: "1.29-1.33"}
  - {version: "1.14", kubernetes: "1.30-1.34"}
  - {version: "1.15", kubernetes: "1.31-1.35"}

- name: Istio
  images: [istio/pilot, pilot]
  labels: app=istiod
  oneMinorAtATime: true
  source: https://istio.io/latest/docs/releases/supported-releases/; from 1.27, as https://endoflife.date/istio quotes it
  reviewed: 2026-12-29
  versions:
  - {version: "1.13", kubernetes: "1.20-1.23"}
  - {version: "1.14", kubernetes: "1.21-1.24"}
  - {version: "1.15", kubernetes: "1.22-1.25"}
  - {version: "1.17", kubernetes: "1.23-1.26"}
  - {version: "1.18", kubernetes: "1.24-1.27"}
  - {version: "1.19", kubernetes: "1.25-1.28"}
  - {version: "1.20", kubernetes: "1.25-1.29"}
  - {version: "1.21", kubernetes: "1.26-1.29"}
  - {version: "1.22", kubernetes: "1.27-1.30"}
  - {version: "1.24", kubernetes: "1.28-1.31"}
  - {version: "1.25", kubernetes: "1.29-1.32"}
  - {version: "1.26", kubernetes: "1.29-1.33"}
  - {version: "1.28", kubernetes: "1.30-1.34"}
  - {version: "1.29", kubernetes: "1.31-1.35"}
  - {version: "1.30", kubernetes: "1.32-1.36"}

- name: Karpenter
  images: [karpenter/controller]
  note: Before 1.1, its objects must be migrated to the v1 APIs on 1.0.
  source: https://github.com/aws/karpenter-provider-aws/blob/1d927085d/hack/docs/compatibilitymatrix_gen/compatibility.yaml
  reviewed: 2026-12-29
  versions:
  - {version: "0.21", kubernetes: "1.21-1.24"}
  - {version: "0.25", kubernetes: "1.21-1.25"}
  - {version: "0.28", kubernetes: "1.23-1.27"}
  - {version: "0.31", kubernetes: "1.23-1.28"}
  - {version: "0.34", kubernetes: "1.23-1.29"}
  - {version: "0.37", kubernetes: "1.23-1.30"}
  - {version: "1.0", kubernetes: "1.25-1.30"}
  - {version: "1.0.5", kubernetes: "1.25-1.31"}
  - {version: "1.2", kubernetes: "1.25-1.32"}
  - {version: "1.5", kubernetes: "1.26-1.33"}
  - {version: "1.6", kubernetes: "1.26-1.34"}
  - {version: "1.9", kubernetes: "1.26-1.35"}
  - {version: "1.13", kubernetes: "1.26-1.36"}
  - {version: "1.14", kubernetes: "1.26-1.36"}
  failures:
  - minor: "1.33"
    objects:
    - apiVersion: karpenter.k8s.aws/v1
      kind: EC2NodeClass
      clusterScoped: true
      where: object.spec.?amiSelectorTerms.orValue([]).exists(term, term.?alias.orValue("").startsWith("al2@"))
    message: an alias al2@ finds no Amazon Linux 2 image for 1.33 or later, so no node of that class is launched
    remedy: Change the alias to al2023@ or bottlerocket@ first. That replaces the class's nodes.
    source: https://github.com/aws/karpenter-provider-aws/blob/1d927085d/pkg/providers/amifamily/ami.go
    reviewed: 2026-12-29

- name: KEDA
  images: [kedacore/keda, keda]
  source: https://github.com/kedacore/keda-docs/blob/a55c5d34/content/docs/2.20/operate/cluster.md
  reviewed: 2026-12-29
  versions:
  - {version: "2.7", kubernetes: "1.17-1.25"}
  - {version: "2.9", kubernetes: "1.23-1.25"}
  - {version: "2.10", kubernetes: "1.24-1.26"}
  - {version: "2.11", kubernetes: "1.25-1.27"}
  - {version: "2.12", kubernetes: "1.26-1.28"}
  - {version: "2.13", kubernetes: "1.27-1.29"}
  - {version: "2.15", kubernetes: "1.28-1.30"}
  - {version: "2.16", kubernetes: "1.29-1.31"}
  - {version: "2.17", kubernetes: "1.30-1.32"}
  - {version: "2.18", kubernetes: "1.31-1.33"}
  - {version: "2.19", kubernetes: "1.32-1.34"}
  - {version: "2.20", kubernetes: "1.33-1.35"}
  failures:
  - versions: "<2.9.0"
    minor: "1.26"
    message: it writes HorizontalPodAutoscalers through an API that 1.26 removes, so it stops scaling
    fixed: "2.9"
    source: https://github.com/kedacore/keda/blob/v2.8.2/controllers/keda/hpa.go
    reviewed: 2026-12-25

- name: Knative
  images: [knative.dev/serving/cmd/controller, knative.dev/eventing/cmd/controller]
  versionInLabel: true
  oneMinorAtATime: true
  note: Its controllers exit on a Kubernetes below their minimum, so upgrade the cluster first.
  source: https://github.com/knative/community/blob/9a14bdf/mechanics/RELEASE-SCHEDULE.md
  reviewed: 2026-12-29
  versions:
  - {version: "1.4", kubernetes: "1.22+"}
  - {version: "1.8", kubernetes: "1.23+"}
  - {version: "1.9", kubernetes: "1.24+"}
  - {version: "1.11", kubernetes: "1.25+"}
  - {version: "1.12", kubernetes: "1.26+"}
  - {version: "1.13", kubernetes: "1.27+"}
  - {version: "1.14", kubernetes: "1.28+"}
  - {version: "1.16", kubernetes: "1.29+"}
  - {version: "1.17", kubernetes: "1.30+"}
  - {version: "1.18", kubernetes: "1.31+"}
  - {version: "1.19", kubernetes: "1.32+"}
  - {version: "1.21", kubernetes: "1.33+"}
  - {version: "1.22", kubernetes: "1.34+"}
  - {version: "1.24", kubernetes: "1.35+"}

- name: kube-prometheus
  images: [prometheus-operator/prometheus-operator, prometheus-operator]
  labels: app.kubernetes.io/part-of=kube-prometheus
  # Its version is in no image, so it is told from the operator that each release has.
  channels:
  - {from: "0.62", version: "0.12"}
  - {from: "0.67", version: "0.13"}
  - {from: "0.76", version: "0.14"}
  - {from: "0.83", version: "0.15"}
  - {from: "0.85", version: "0.16"}
  - {from: "0.89", version: "0.17"}
  - {from: "0.92", version: "0.18"}
  source: https://github.com/prometheus-operator/kube-prometheus/blob/4d719f1d/README.md, and at earlier tags
  reviewed: 2026-12-29
  versions:
  - {version: "0.12", kubernetes: "1.24-1.25"}
  - {version: "0.13", kubernetes: "1.26-1.28"}
  - {version: "0.14", kubernetes: "1.26-1.31"}
  - {version: "0.15", kubernetes: "1.31-1.33"}
  - {version: "0.16", kubernetes: "1.32-1.34"}
  - {version: "0.17", kubernetes: "1.33-1.35"}
  - {version: "0.18", kubernetes: "1.33-1.36"}

- name: kube-proxy
  images: [kube-proxy]
  follows: true
  advisory: true
  source: https://kubernetes.io/releases/version-skew-policy/
  reviewed: 2026-12-29

- name: kube-state-metrics
  images: [kube-state-metrics/kube-state-metrics, kube-state-metrics]
  advisory: true
  source: https://github.com/kubernetes/kube-state-metrics/blob/v2.20.0/README.md, and at earlier tags
  reviewed: 2026-12-29
  versions:
  - {version: "2.5", kubernetes: "1.24"}
  - {version: "2.7", kubernetes: "1.25"}
  - {version: "2.8", kubernetes: "1.26"}
  - {version: "2.10", kubernetes: "1.27"}
  - {version: "2.11", kubernetes: "1.28"}
  - {version: "2.12", kubernetes: "1.29"}
  - {version: "2.13", kubernetes: "1.30"}
  - {version: "2.14", kubernetes: "1.31"}
  - {version: "2.15", kubernetes: "1.32"}
  - {version: "2.17", kubernetes: "1.33"}
  - {version: "2.18", kubernetes: "1.34"}
  - {version: "2.19", kubernetes: "1.35"}
  - {version: "2.20", kubernetes: "1.36"}

- name: KubeVirt
  images: [kubevirt/virt-operator, virt-operator]
  versionIn: {apiVersion: kubevirt.io/v1, kind: KubeVirt, path: status.observedKubeVirtVersion}
  oneMinorAtATime: true
  source: https://github.com/kubevirt/sig-release/blob/9157c79/releases/k8s-support-matrix.md, and its history
  reviewed: 2026-12-29
  versions:
  - {version: "1.2", kubernetes: "1.27-1.29"}
  - {version: "1.3", kubernetes: "1.28-1.30"}
  - {version: "1.4", kubernetes: "1.29-1.31"}
  - {version: "1.5", kubernetes: "1.30-1.32"}
  - {version: "1.6", kubernetes: "1.31-1.33"}
  - {version: "1.7", kubernetes: "1.32-1.34"}
  - {version: "1.8", kubernetes: "1.33-1.35"}
  - {version: "1.9", kubernetes: "1.34-1.36"}

- name: Kyverno
  images: [kyverno/kyverno, kyverno]
  source: https://github.com/kyverno/website/blob/7c0814a5/src/content/docs/docs/installation/releases.md, and its history
  reviewed: 2026-12-29
  versions:
  - {version: "1.9", kubernetes: "1.24-1.26"}
  - {version: "1.11", kubernetes: "1.25-1.28"}
  - {version: "1.12", kubernetes: "1.26-1.29"}
  - {version: "1.13", kubernetes: "1.28-1.31"}
  - {version: "1.14", kubernetes: "1.29-1.32"}
  - {version: "1.15", kubernetes: "1.30-1.33"}
  - {version: "1.16", kubernetes: "1.31-1.34"}
  - {version: "1.17", kubernetes: "1.32-1.35"}
  - {version: "1.18", kubernetes: "1.33-1.35"}

- name: Linkerd
  images: [linkerd/controller]
  oneMinorAtATime: true
  channels:
  - {prefix: stable-}
  - {prefix: enterprise-}
  - {prefix: edge-, from: "24.2.4", version: "2.15"}
  - {prefix: edge-, from: "24.8.2", version: "2.16"}
  - {prefix: edge-, from: "24.11.8", version: "2.17"}
  - {prefix: edge-, from: "25.4.4", version: "2.18"}
  - {prefix: edge-, from: "25.10.7", version: "2.19"}
  - {prefix: edge-, from: "26.6.3", version: "2.20"}
  source: https://github.com/linkerd/website/blob/93f00175/linkerd.io/content/docs/reference/k8s-versions.md
  reviewed: 2026-12-29
  versions:
  - {version: "2.11", kubernetes: "1.17-1.23"}
  - {version: "2.12", kubernetes: "1.21-1.24"}
  - {version: "2.13", kubernetes: "1.21-1.28"}
  - {version: "2.15", kubernetes: "1.22-1.29"}
  - {version: "2.17", kubernetes: "1.22-1.31"}
  - {version: "2.18", kubernetes: "1.22-1.32"}
  - {version: "2.19", kubernetes: "1.22-1.35"}
  - {version: "2.20", kubernetes: "1.31-1.35"}

- name: Longhorn
  images: [longhornio/longhorn-manager, longhorn-manager]
  oneMinorAtATime: true
  source: https://github.com/longhorn/website/tree/0f622500/content/docs, each version's best-practices.md
  reviewed: 2026-12-29
  versions:
  - {version: "1.6", kubernetes: "1.26-1.28"}
  - {version: "1.6.4", kubernetes: "1.29-1.31"}
  - {version: "1.7", kubernetes: "1.26-1.28"}
  - {version: "1.7.1", kubernetes: "1.27-1.30"}
  - {version: "1.7.3", kubernetes: "1.30-1.32"}
  - {version: "1.8", kubernetes: "1.29-1.31"}
  - {version: "1.8.1", kubernetes: "1.30-1.32"}
  - {version: "1.8.2", kubernetes: "1.31-1.33"}
  - {version: "1.9", kubernetes: "1.30-1.33"}
  - {version: "1.9.2", kubernetes: "1.31-1.33"}
  - {version: "1.10", kubernetes: "1.30-1.33"}
  - {version: "1.11", kubernetes: "1.32-1.35"}
  - {version: "1.11.3", kubernetes: "1.34-1.36"}
  - {version: "1.12", kubernetes: "1.33-1.36"}

- name: metrics-server
  images: [metrics-server/metrics-server, metrics-server]
  source: https://github.com/kubernetes-sigs/metrics-server/blob/5ed5d3a2/README.md
  reviewed: 2026-12-29
  versions:
  - {version: "0.3", kubernetes: "1.8-1.21"}
  - {version: "0.4", kubernetes: "1.8+"}
  - {version: "0.6", kubernetes: "1.25+"}
  - {version: "0.7", kubernetes: "1.27+"}
  - {version: "0.8", kubernetes: "1.31+"}
  - {version: "0.9", kubernetes: "1.34+"}

- name: prometheus-operator
  images: [prometheus-operator/prometheus-operator, prometheus-operator]
  openEnded: true
  source: https://github.com/prometheus-operator/prometheus-operator/blob/6adcebc50/Documentation/getting-started/compatibility.md
  reviewed: 2026-12-29
  versions:
  - {version: "0.39", kubernetes: "1.16+"}
  - {version: "0.84", kubernetes: "1.25+"}

- name: Rancher
  images: [rancher/rancher]
  oneMinorAtATime: true
  note: Helm refuses to install or upgrade its chart on a Kubernetes that the chart doesn't list.
  source: https://github.com/rancher/rancher/blob/v2.15.0/chart/Chart.yaml, and at earlier tags
  reviewed: 2026-12-29
  versions:
  - {version: "2.7", kubernetes: "1.16-1.24"}
  - {version: "2.7.2", kubernetes: "1.16-1.25"}
  - {version: "2.7.5", kubernetes: "1.16-1.26"}
  - {version: "2.7.11", kubernetes: "1.16-1.27"}
  - {version: "2.8.3", kubernetes: "1.16-1.28"}
  - {version: "2.9", kubernetes: "1.16-1.30"}
  - {version: "2.10", kubernetes: "1.16-1.31"}
  - {version: "2.11", kubernetes: "1.16-1.32"}
  - {version: "2.12", kubernetes: "1.16-1.33"}
  - {version: "2.13", kubernetes: "1.16-1.34"}
  - {version: "2.14", kubernetes: "1.16-1.35"}
  - {version: "2.15", kubernetes: "1.16-1.36"}

- name: Rook
  images: [rook/ceph]
  oneMinorAtATime: true
  source: https://github.com/rook/rook/blob/v1.20.6/Documentation/Getting-Started/Prerequisites/prerequisites.md, and at earlier tags
  reviewed: 2026-12-29
  versions:
  - {version: "1.14", kubernetes: "1.25-1.29"}
  - {version: "1.14.2", kubernetes: "1.25-1.30"}
  - {version: "1.15", kubernetes: "1.26-1.31"}
  - {version: "1.16", kubernetes: "1.27-1.32"}
  - {version: "1.17", kubernetes: "1.28-1.32"}
  - {version: "1.17.2", kubernetes: "1.28-1.33"}
  - {version: "1.18", kubernetes: "1.29-1.33"}
  - {version: "1.18.3", kubernetes: "1.29-1.34"}
  - {version: "1.19", kubernetes: "1.30-1.35"}
  - {version: "1.20", kubernetes: "1.31-1.36"}

- name: Strimzi
  images: [strimzi/operator]
  note: Kafka must leave ZooKeeper before 0.46.
  source: https://github.com/strimzi/strimzi.github.io/blob/6632c6db1/_data/releases.yaml
  reviewed: 2026-12-29
  versions:
  - {version: "0.29", kubernetes: "1.16-1.24"}
  - {version: "0.31", kubernetes: "1.16-1.25"}
  - {version: "0.33", kubernetes: "1.19-1.26"}
  - {version: "0.35", kubernetes: "1.19-1.27"}
  - {version: "0.37", kubernetes: "1.21-1.28"}
  - {version: "0.39", kubernetes: "1.21-1.29"}
  - {version: "0.40", kubernetes: "1.23-1.29"}
  - {version: "0.41", kubernetes: "1.23-1.30"}
  - {version: "0.43", kubernetes: "1.23-1.31"}
  - {version: "0.44", kubernetes: "1.25-1.31"}
  - {version: "0.45.1", kubernetes: "1.25-1.33"}
  - {version: "0.45.2", kubernetes: "1.25-1.35"}
  - {version: "0.46", kubernetes: "1.25-1.33"}
  - {version: "0.48", kubernetes: "1.27-1.34"}
  - {version: "0.50", kubernetes: "1.27-1.35"}
  - {version: "0.51", kubernetes: "1.30-1.35"}
  - {version: "1.0", kubernetes: "1.30-1.36"}
  - {version: "1.2", kubernetes: "1.30-1.36"}
  failures:
  # The first row finds one operator without the variable among several. The second needs no sight of its arguments.
  - &strimziVersion
    versions: "<0.45.1"
    minor: "1.33"
    objects:
    - apiVersion: apps/v1
      kind: Deployment
      own: true
      mentions: cluster_operator_run
      where: >-
        object.spec.template.spec.containers.exists(c, c.?args.orValue([]).exists(a, a.contains("cluster_operator_run"))) &&
        !object.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == "STRIMZI_KUBERNETES_VERSION"))
    message: it can't read the version that 1.33 reports, so the operator crashes at its next start
    fixed: "0.45.1"
    remedy: Or set STRIMZI_KUBERNETES_VERSION on the operator.
    source: https://github.com/strimzi/strimzi-kafka-operator/issues/11386
    reviewed: 2026-12-25
  - <<: *strimziVersion
    objects: []
    unless:
    - apiVersion: apps/v1
      kind: Deployment
      own: true
      mentions: STRIMZI_KUBERNETES_VERSION
      where: >-
        object.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == "STRIMZI_KUBERNETES_VERSION"))

- name: Velero
  images: [velero/velero, velero]
  source: https://github.com/vmware-tanzu/velero/blob/d30d389b5/README.md
  reviewed: 2026-12-29
  versions:
  - {version: "1.14", kubernetes: "1.18+"}
  - {version: "1.18", kubernetes: "1.18+"}

# Copies that a platform installs and upgrades itself. They are not the user's to fix.
shipped:
- {platforms: [kubeadm, talos, kops, tkgi], addOns: [CoreDNS, kube-proxy], source: &model "Shakedown's model of the platform", reviewed: 2026-12-29}
- {image: '(^|/)rancher/(mirrored-|hardened-|nginx-ingress-controller)', namespace: '^(kube-system|calico-system|ingress-nginx)$', source: *model, reviewed: 2026-12-29}
- {platforms: [harvester], namespace: '^(harvester|cattle|longhorn|kube)-', source: *model, reviewed: 2026-12-29}
- {platforms: [openshift], namespace: '^openshift-', except: [openshift-operators], source: *model, reviewed: 2026-12-29}
- {platforms: [kops], labels: app.kubernetes.io/managed-by=kops, source: *model, reviewed: 2026-12-29}
- {platforms: [gke, aks, tkgi], labels: addonmanager.kubernetes.io/mode, source: *model, reviewed: 2026-12-29}
- {platforms: [gke], image: 'gke\.gcr\.io/|/gke-release/', source: *model, reviewed: 2026-12-29}
- {platforms: [aks], image: '^mcr\.microsoft\.com/', source: *model, reviewed: 2026-12-29}
- {platforms: [gke, aks], addOns: [CoreDNS, kube-proxy], source: *model, reviewed: 2026-12-29}
