# What a release asks of a node. Of the rules that share an id, a node is reported under the first that it meets.
nodes:
- id: dockershim
  minor: "1.24"
  node: {about: runtime, runtime: docker, criSocket: dockershim}
  severity: blocker
  message: the kubelet of 1.24 has no dockershim, so it won't start
  remedy: Move each node to containerd or CRI-O first, or put cri-dockerd in front of Docker.
  source: https://github.com/kubernetes/kubernetes/pull/97252
  reviewed: 2026-12-25
- id: dockershim
  minor: "1.24"
  node: {about: runtime, runtime: docker, criSocket: '^$'}
  severity: warning
  message: the kubelet of 1.24 has no dockershim, so it won't start unless it reaches Docker through cri-dockerd
  remedy: Move each node to containerd or CRI-O first, or make sure that cri-dockerd is in use.
  source: https://github.com/kubernetes/kubernetes/pull/97252
  reviewed: 2026-12-25

- id: old-containerd
  minor: "1.26"
  node: {about: runtime, runtime: containerd, runtimeVersion: "<1.6.0"}
  severity: blocker
  message: the kubelet of 1.26 speaks only CRI v1, which containerd has from 1.6, so it won't register
  remedy: Upgrade containerd to 1.6 or later before the kubelet.
  source: https://github.com/kubernetes/kubernetes/pull/110618
  reviewed: 2026-12-25
- id: old-containerd
  minor: "1.38"
  node: {about: runtime, runtime: containerd, runtimeVersion: "<2.0.0"}
  severity: warning
  message: the kubelet of 1.38 is planned to need a call that containerd has only from 2.0, and then won't start
  remedy: Upgrade containerd to 2.2 or later before the kubelet.
  source: https://github.com/kubernetes/kubernetes/pull/139121
  reviewed: 2026-12-29
- id: old-containerd
  minor: "1.36"
  node: {about: runtime, runtime: containerd, runtimeVersion: "<2.2.0"}
  severity: warning
  message: containerd supports Kubernetes 1.36 only from its version 2.2
  remedy: Upgrade containerd to 2.2 or later. Version 2 drops CRI v1alpha2, and pulls of images in Docker's schema 1.
  source: https://github.com/containerd/containerd/blob/301026e58/RELEASES.md
  reviewed: 2026-12-25
- &containerdFor135
  id: old-containerd
  minor: "1.35"
  node: {about: runtime, runtime: containerd, runtimeVersion: "<1.7.0"}
  severity: warning
  message: containerd lists only its versions 1.7.28, 2.1.5, 2.2 and their later patches for Kubernetes 1.35
  remedy: Upgrade containerd, best to 2.2 or later, which 1.36 asks for.
  source: https://github.com/containerd/containerd/blob/301026e58/RELEASES.md
  reviewed: 2026-12-31
- <<: *containerdFor135
  node: {about: runtime, runtime: containerd, runtimeVersion: "<1.7.28 || >=2.0.0 <2.1.5"}
  severity: info

- id: nftables-kernel
  node: {about: os, kernel: "<5.13.0", labels: "kubernetes.io/os!=windows"}
  objects:
  - apiVersion: v1
    kind: ConfigMap
    namespace: kube-system
    name: kube-proxy
    where: object.?data["config.conf"].orValue("").matches('(?m)^mode:\\s*"?nftables')
  severity: warning
  message: kube-proxy's nftables mode wants Linux 5.13, so on older kernels it may not start again after the upgrade
  remedy: Upgrade these nodes' kernel, or set the mode to iptables.
  source: https://kubernetes.io/docs/reference/node/kernel-version-requirements/
  reviewed: 2026-12-31

- id: old-kernel
  platforms: [kubeadm]
  minor: "1.33"
  to: "1.33.x"
  node: {about: os, kernel: "<4.19.0", labels: "kubernetes.io/os!=windows"}
  severity: blocker
  message: kubeadm 1.33 checks the kernel in an upgrade and wants 4.19, so it will refuse
  remedy: >-
    Upgrade the kernel. If its vendor supports it with Kubernetes, as Red Hat does 4.18, run kubeadm with
    --ignore-preflight-errors=SystemVerification.
  source: https://github.com/kubernetes/kubernetes/pull/129401
  reviewed: 2026-12-29

- id: cgroup-v1
  minor: "1.35"
  node: {about: os, kernel: "<4.5.0", labels: "kubernetes.io/os!=windows", withoutFlag: fail-cgroupv1}
  unless: &optedOut
  - apiVersion: v1
    kind: ConfigMap
    namespace: kube-system
    name: kubelet-config
    where: object.?data.kubelet.orValue("").matches('(?m)^failCgroupV1:\\s*false')
  severity: blocker
  message: this kernel has no cgroup v2, and the kubelet of 1.35 refuses cgroup v1, so it won't start
  remedy: &toV2 >-
    Move these nodes to a system that boots with cgroup v2; `stat -fc %T /sys/fs/cgroup` then prints cgroup2fs. To put that
    off, set failCgroupV1 to false in the kubelet's configuration, and have kubeadm ignore SystemVerification.
  source: https://github.com/kubernetes/kubernetes/pull/134298
  reviewed: 2026-12-25
- id: cgroup-v1
  minor: "1.35"
  node: {about: os, cgroups: v1, withoutFlag: fail-cgroupv1}
  unless: *optedOut
  severity: blocker
  message: the kubelet of 1.35 refuses cgroup v1, so it won't start
  remedy: *toV2
  source: https://github.com/kubernetes/kubernetes/pull/134298
  reviewed: 2026-12-25
- id: cgroup-v1
  minor: "1.35"
  node:
    about: os
    cgroups: not-v2
    withoutFlag: fail-cgroupv1
    osImage: &usuallyV1 '^(Ubuntu (1\d|20)\.|Debian GNU/Linux (9|10)\b|Amazon Linux 2$|(Red Hat Enterprise|CentOS|Rocky|Oracle) ?\D*[78]\b|AlmaLinux 8|SUSE Linux Enterprise Server (12|15( SP[1-5])?$))'
  unless: *optedOut
  severity: warning
  message: this system boots with cgroup v1 unless it was told otherwise, and the kubelet of 1.35 won't start on that
  remedy: *toV2
  source: https://kubernetes.io/docs/concepts/architecture/cgroups/
  reviewed: 2026-12-25
- &ignoreCheck
  id: cgroup-v1
  platforms: [kubeadm]
  minor: "1.35"
  node: {about: os, cgroups: v1}
  severity: warning
  message: failCgroupV1 lets the kubelet of 1.35 run on cgroup v1, but kubeadm's own check will still refuse it
  remedy: Run kubeadm with --ignore-preflight-errors=SystemVerification, and plan the move to cgroup v2.
  source: https://github.com/kubernetes/kubernetes/pull/134744
  reviewed: 2026-12-29
- <<: *ignoreCheck
  node: {about: os, cgroups: not-v2, osImage: *usuallyV1}
- id: cgroup-v1
  platforms: [gke]
  minor: "1.35"
  node: {cgroups: v1}
  severity: warning
  message: GKE 1.35 has no cgroup v1, so a node pool that is set to it must change first
  remedy: Move the pool to cgroup v2 in its node system configuration, and try your workloads on it.
  source: https://cloud.google.com/kubernetes-engine/docs/how-to/migrate-cgroupv2
  reviewed: 2026-12-25

- id: limited-swap
  minor: "1.30"
  node: {about: os, cgroups: not-v2, osImage: *usuallyV1}
  objects:
  - apiVersion: v1
    kind: ConfigMap
    namespace: kube-system
    name: kubelet-config
    where: object.?data.kubelet.orValue("").matches('(?m)^\\s+swapBehavior:\\s*"?LimitedSwap')
  severity: warning
  message: the kubelet of 1.30 won't start with the swapBehavior LimitedSwap on cgroup v1, which these systems boot with
  remedy: Set memorySwap.swapBehavior to NoSwap, or move these nodes to cgroup v2.
  source: https://github.com/kubernetes/kubernetes/pull/123738
  reviewed: 2026-12-31

- id: oom-kills-container
  minor: "1.28"
  node:
    cgroups: not-v1
    osImage: '^(Ubuntu 2[2-9]\.|Debian GNU/Linux 1[1-9]\b|Amazon Linux 2023|Container-Optimized OS|(Red Hat Enterprise|CentOS|Rocky|Alma) ?\D*9\b)'
  severity: info
  message: from 1.28, on cgroup v2, a container that runs out of memory is killed whole, and not only one of its processes
  remedy: Look at workloads whose child processes are killed now. From 1.32 the kubelet's singleProcessOOMKill undoes this.
  source: https://github.com/kubernetes/kubernetes/pull/117793
  reviewed: 2026-12-31

- id: amazon-linux-2
  platforms: [eks]
  minor: "1.33"
  node: &staysOnAmazonLinux2
    <<: &amazonLinux2 {osImage: '^Amazon Linux 2$', labels: "eks.amazonaws.com/compute-type notin (fargate,hybrid)"}
    nextImageFamily: '^(al2|custom|)$'
  severity: blocker
  message: EKS has no Amazon Linux 2 image for 1.33 or later, so these nodes can't be upgraded
  remedy: >-
    Move them to Amazon Linux 2023 or Bottlerocket first: in new node groups or, if they are Karpenter's, by changing
    the image in their EC2NodeClass. Amazon Linux 2023 is set up by nodeadm in place of bootstrap.sh, and has cgroup v2.
  source: https://github.com/awslabs/amazon-eks-ami/blob/81fec2e8/README.md
  reviewed: 2026-12-25
- id: amazon-linux-2
  platforms: [eks]
  minor: "1.35"
  node: *staysOnAmazonLinux2
  severity: warning
  message: an image of your own on Amazon Linux 2 boots with cgroup v1, and the kubelet of 1.35 won't start on that
  remedy: Build the new image on Amazon Linux 2023, or set failCgroupV1 to false in its kubelet's configuration.
  source: https://github.com/kubernetes/kubernetes/pull/134298
  reviewed: 2026-12-25
- id: amazon-linux-2
  platforms: [eks]
  minor: "1.33"
  node: *amazonLinux2
  severity: info
  message: their EC2NodeClass names another system now, so Karpenter's new nodes won't have Amazon Linux 2
  remedy: Let Karpenter replace them before the upgrade, so that only one thing changes at a time.
  source: https://github.com/awslabs/amazon-eks-ami/blob/81fec2e8/README.md
  reviewed: 2026-12-31
- id: reserved-label
  platforms: [eks]
  node: {replaced: true, labels: eks.amazonaws.com/nodegroup, labelKey: '^node-role\.kubernetes\.io/'}
  severity: warning
  message: a kubelet may not give itself this label, so if the node group's own settings hold it, new nodes will never join
  remedy: >-
    Look at the node group's labels with `aws eks describe-nodegroup`, and take this one out if it is there. A label that
    was put on with kubectl does no such harm, but the new nodes won't have it.
  source: https://github.com/terraform-aws-modules/terraform-aws-eks/issues/3283
  reviewed: 2026-12-25

- id: windows-server
  platforms: [aks]
  minor: "1.33"
  node: {osImage: Windows Server 2019}
  severity: blocker
  message: AKS has no Windows Server 2019 image for 1.33 or later, so these nodes can't be upgraded
  remedy: Move the workloads to a new node pool with a later Windows Server first. Their images must be built for it.
  source: &aksSystems https://github.com/MicrosoftDocs/azure-aks-docs/blob/fb060abe6/articles/aks/upgrade-os-version.md
  reviewed: 2026-12-29
- id: windows-server
  platforms: [aks]
  minor: "1.37"
  node: {osImage: Windows Server 2022}
  severity: blocker
  message: AKS has no Windows Server 2022 image for 1.37 or later, so these nodes can't be upgraded
  remedy: Move the workloads to a new node pool with a later Windows Server first.
  source: *aksSystems
  reviewed: 2026-12-29
- id: new-system
  platforms: [aks]
  minor: "1.37"
  node: {labels: kubernetes.azure.com/os-sku=Ubuntu2204}
  severity: blocker
  message: the OS SKU Ubuntu2204 ends with 1.36, so these nodes can't be upgraded
  remedy: Change the pool's OS SKU to Ubuntu or Ubuntu2404 first, with `az aks nodepool update --os-sku`.
  source: *aksSystems
  reviewed: 2026-12-29
- id: new-system
  platforms: [aks]
  minor: "1.35"
  node: {osImage: '^Ubuntu 22\.04', labels: kubernetes.azure.com/os-sku!=Ubuntu2204}
  severity: info
  message: with 1.35 these nodes move to Ubuntu 24.04 and containerd 2
  remedy: Try a pool with the OS SKU Ubuntu2404 first. Ubuntu2204 keeps the old system until 1.36.
  source: *aksSystems
  reviewed: 2026-12-29
- id: new-system
  platforms: [aks]
  minor: "1.32"
  node: {osImage: 'Mariner|Azure Linux 2'}
  severity: info
  message: with 1.32 these nodes move to Azure Linux 3.0
  remedy: Try a pool with the OS SKU AzureLinux3 first.
  source: *aksSystems
  reviewed: 2026-12-29
- id: new-system
  platforms: [aks]
  minor: "1.25"
  node: {osImage: '^Ubuntu 18\.04'}
  severity: info
  message: with 1.25 these nodes move to Ubuntu 22.04 and cgroup v2, where old Java, .NET and Node.js runtimes misjudge their memory limit
  remedy: Make sure that each runtime knows cgroup v2.
  source: &aksMemory https://github.com/MicrosoftDocs/SupportArticles-docs/blob/main/support/azure/azure-kubernetes/create-upgrade-delete/aks-memory-saturation-after-upgrade.md
  reviewed: 2026-12-25
- id: new-system
  platforms: [gke]
  minor: "1.33"
  node: {runtime: containerd, runtimeVersion: "<2.0.0", labels: "kubernetes.io/os!=windows"}
  severity: info
  message: with 1.33 these nodes move to containerd 2, which drops CRI v1alpha2 and images in Docker's schema 1, and to cgroup v2
  remedy: Read the cluster's deprecation insights in the console. They name the clients and images that are affected.
  source: https://cloud.google.com/kubernetes-engine/docs/deprecations/migrate-containerd-2
  reviewed: 2026-12-25

- &containerdClient
  id: containerd-client
  platforms: [gke]
  minor: "1.33"
  node: {runtime: containerd, runtimeVersion: "<2.0.0"}
  workload: {hostPath: 'containerd\.sock$'}
  severity: info
  message: it mounts containerd's socket, and the new nodes' containerd 2 no longer answers CRI v1alpha2 there
  remedy: Make sure that its version speaks CRI v1.
  source: https://github.com/containerd/containerd/blob/301026e58/RELEASES.md
  reviewed: 2026-12-31
- <<: *containerdClient
  platforms: [aks]
  minor: "1.35"

- &oldJava
  id: old-java
  platforms: [aks]
  minor: "1.25"
  node: {osImage: '^Ubuntu 18\.04'}
  workload:
    image: '(jdk|jre|java|temurin|corretto)[^/:]*:(8u(\d\d?|[12]\d\d|3[0-6]\d)|11\.0\.(\d|1[0-5])|9|1[0234])(\D|$)'
  severity: warning
  message: its Java doesn't know cgroup v2, which the new nodes have, so it will size its heap by the node and be killed at its limit
  remedy: Move to Java 8u372, 11.0.16, 15 or later, or set the heap's size with -Xmx.
  source: *aksMemory
  reviewed: 2026-12-25
- <<: *oldJava
  platforms: [eks]
  minor: "1.33"
  node: *amazonLinux2
- <<: *oldJava
  platforms: []
  minor: "1.35"
  node: {cgroups: v1}
