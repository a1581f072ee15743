# What a release takes from workloads.
volumes:
- {minor: "1.25", type: flocker, provisioner: kubernetes.io/flocker, instead: "Move the data to a volume that a CSI driver provides.", source: "https://github.com/kubernetes/kubernetes/pull/111618", reviewed: 2026-12-29}
- {minor: "1.25", type: quobyte, provisioner: kubernetes.io/quobyte, instead: "Move the data to a volume that a CSI driver provides.", source: "https://github.com/kubernetes/kubernetes/pull/111619", reviewed: 2026-12-29}
- {minor: "1.25", type: storageos, provisioner: kubernetes.io/storageos, instead: "Move the data to a volume that a CSI driver provides.", source: "https://github.com/kubernetes/kubernetes/pull/111620", reviewed: 2026-12-29}
- {minor: "1.26", type: glusterfs, provisioner: kubernetes.io/glusterfs, instead: "Move the data to a volume that a CSI driver provides.", source: "https://github.com/kubernetes/kubernetes/pull/112015", reviewed: 2026-12-29}
- {minor: "1.31", type: cephfs, provisioner: kubernetes.io/cephfs, instead: "Mount the same file system through the Ceph CSI driver cephfs.csi.ceph.com, with a new PersistentVolume.", source: "https://github.com/kubernetes/kubernetes/pull/124544", reviewed: 2026-12-29}
- {minor: "1.31", type: rbd, provisioner: kubernetes.io/rbd, instead: "Mount the same image through the Ceph CSI driver rbd.csi.ceph.com, with a new PersistentVolume.", source: "https://github.com/kubernetes/kubernetes/pull/124546", reviewed: 2026-12-29}
- {minor: "1.33", type: gitRepo, keptBy: GitRepoVolumeDriver=true, instead: "Clone the repository into an emptyDir from an init container.", source: "https://github.com/kubernetes/kubernetes/pull/129923", reviewed: 2026-12-29}
- {minor: "1.36", type: gitRepo, instead: "Clone the repository into an emptyDir from an init container.", source: "https://github.com/kubernetes/kubernetes/pull/136400", reviewed: 2026-12-29}

# These go on working through their CSI driver: by default from the first row, and without a way back from the second.
- {minor: "1.24", platforms: ["!openshift"], type: cinder, provisioner: kubernetes.io/cinder, driver: cinder.csi.openstack.org, source: "https://github.com/kubernetes/kubernetes/pull/107462", reviewed: 2026-12-25}
- {minor: "1.23", platforms: ["!openshift"], type: awsElasticBlockStore, provisioner: kubernetes.io/aws-ebs, driver: ebs.csi.aws.com, keptBy: CSIMigrationAWS=false, source: "https://github.com/kubernetes/kubernetes/pull/111479", reviewed: 2026-12-25}
- {minor: "1.25", platforms: ["!openshift"], type: awsElasticBlockStore, provisioner: kubernetes.io/aws-ebs, driver: ebs.csi.aws.com, source: "https://github.com/kubernetes/kubernetes/pull/111479", reviewed: 2026-12-25}
- {minor: "1.25", platforms: ["!openshift", "!gke"], type: gcePersistentDisk, provisioner: kubernetes.io/gce-pd, driver: pd.csi.storage.gke.io, source: "https://github.com/kubernetes/kubernetes/pull/111301", reviewed: 2026-12-25}
- {minor: "1.25", platforms: ["!openshift", "!aks"], type: azureDisk, provisioner: kubernetes.io/azure-disk, driver: disk.csi.azure.com, source: "https://github.com/kubernetes/kubernetes/pull/110491", reviewed: 2026-12-25}
- {minor: "1.24", platforms: ["!openshift", "!aks"], type: azureFile, provisioner: kubernetes.io/azure-file, driver: file.csi.azure.com, keptBy: CSIMigrationAzureFile=false, source: "https://github.com/kubernetes/kubernetes/pull/105070", reviewed: 2026-12-25}
- {minor: "1.27", platforms: ["!openshift", "!aks"], type: azureFile, provisioner: kubernetes.io/azure-file, driver: file.csi.azure.com, source: "https://github.com/kubernetes/kubernetes/pull/114953", reviewed: 2026-12-25}
- {minor: "1.25", platforms: ["!openshift"], type: vsphereVolume, provisioner: kubernetes.io/vsphere-volume, driver: csi.vsphere.vmware.com, keptBy: CSIMigrationvSphere=false, source: "https://github.com/kubernetes/kubernetes/pull/103523", reviewed: 2026-12-25}
- {minor: "1.27", platforms: ["!openshift"], type: vsphereVolume, provisioner: kubernetes.io/vsphere-volume, driver: csi.vsphere.vmware.com, source: "https://github.com/kubernetes/kubernetes/pull/116610", reviewed: 2026-12-25}
- {minor: "1.31", type: portworxVolume, provisioner: kubernetes.io/portworx-volume, driver: pxd.portworx.com, keptBy: CSIMigrationPortworx=false, source: "https://github.com/kubernetes/kubernetes/pull/129297", reviewed: 2026-12-25}
- {minor: "1.33", type: portworxVolume, provisioner: kubernetes.io/portworx-volume, driver: pxd.portworx.com, source: "https://github.com/kubernetes/kubernetes/pull/129297", reviewed: 2026-12-25}

nodeLabels:
- minor: "1.24"
  platforms: [kubeadm]
  removes: node-role.kubernetes.io/master
  instead: Select on node-role.kubernetes.io/control-plane, which these nodes have already.
  source: https://github.com/kubernetes/kubernetes/pull/107533
  reviewed: 2026-12-29
- minor: "1.24"
  platforms: [kubeadm]
  addsTaint: node-role.kubernetes.io/control-plane
  beside: node-role.kubernetes.io/master
  instead: Add a toleration for node-role.kubernetes.io/control-plane, and keep the one for the old taint until 1.25.
  source: https://github.com/kubernetes/kubernetes/pull/107533
  reviewed: 2026-12-29
- minor: "1.34"
  platforms: [rke2]
  removes: node-role.kubernetes.io/master
  newNodesOnly: true
  instead: Select on node-role.kubernetes.io/control-plane, which these nodes have already.
  source: https://github.com/rancher/rke2/issues/7042
  reviewed: 2026-12-29

features:
- id: master-label-in-calico
  platforms: [kubeadm]
  minor: "1.24"
  objects:
  - apiVersion: crd.projectcalico.org/v1
    kind: BGPPeer
    clusterScoped: true
    where: >-
      [object.spec.?nodeSelector.orValue(""), object.spec.?peerSelector.orValue("")].exists(s,
      s.contains("node-role.kubernetes.io/master") && !s.contains("node-role.kubernetes.io/control-plane"))
  severity: warning
  message: >-
    it selects nodes by the label node-role.kubernetes.io/master, which kubeadm 1.24 takes off them, so these BGP
    sessions will end and their routes with them
  remedy: Select on node-role.kubernetes.io/control-plane, which these nodes have already.
  source: https://github.com/kubernetes/kubernetes/pull/107533
  reviewed: 2026-12-29
- id: master-label-in-calico
  platforms: [kubeadm]
  minor: "1.24"
  objects:
  - apiVersion: crd.projectcalico.org/v1
    kind: IPPool
    clusterScoped: true
    where: object.spec.?nodeSelector.orValue("").contains("node-role.kubernetes.io/master")
  severity: warning
  message: >-
    it selects nodes by the label node-role.kubernetes.io/master, which kubeadm 1.24 takes off them, so their new pods
    will get addresses from another pool or from none
  remedy: Select on node-role.kubernetes.io/control-plane, which these nodes have already.
  source: https://github.com/kubernetes/kubernetes/pull/107533
  reviewed: 2026-12-29
- id: docker-socket
  platforms: [eks, gke, aks, tkgi]
  minor: "1.24"
  node: {runtime: docker}
  workload: {hostPath: 'docker(shim)?\.sock$'}
  severity: warning
  message: it mounts Docker's socket, and nodes of 1.24 run containerd, so nothing will answer there
  remedy: Move it to containerd's socket, or to a version that doesn't need Docker.
  source: https://github.com/kubernetes/kubernetes/pull/97252
  reviewed: 2026-12-25
- id: token-secrets
  minor: "1.24"
  severity: info
  message: from 1.24 a new ServiceAccount gets no token Secret, so scripts that wait for one will hang
  remedy: Have them use `kubectl create token`, or make the Secret themselves. Existing Secrets stay.
  source: https://github.com/kubernetes/kubernetes/pull/108309
  reviewed: 2026-12-31
- id: pod-security-policies
  minor: "1.25"
  objects:
  - apiVersion: policy/v1beta1
    kind: PodSecurityPolicy
    clusterScoped: true
    where: '!object.metadata.name.matches("^(eks\\.privileged|gce\\..*)$")'
  together: true
  severity: warning
  message: 1.25 has no PodSecurityPolicy, so pods will get in unchecked and without the defaults that policies gave them
  remedy: Label each namespace for Pod Security admission, and put those defaults into the pods' own specs.
  source: https://github.com/kubernetes/kubernetes/pull/109798
  reviewed: 2026-12-25
- id: seccomp-annotation
  minor: "1.27"
  workload: {annotation: 'seccomp\.security\.alpha\.kubernetes\.io', withoutField: seccompProfile}
  severity: warning
  message: it asks for a seccomp profile only in an annotation, which 1.27 ignores, so its new pods will run without one
  remedy: Set securityContext.seccompProfile in its template.
  source: https://github.com/kubernetes/kubernetes/pull/114947
  reviewed: 2026-12-29
- id: time-zone-in-schedule
  minor: "1.29"
  objects:
  - apiVersion: batch/v1
    kind: CronJob
    where: object.spec.?schedule.orValue("").contains("TZ=")
  severity: warning
  message: its schedule names a time zone, which 1.29 refuses in a new CronJob, so it will run on but can't be created again
  remedy: Move the time zone to spec.timeZone.
  source: https://github.com/kubernetes/kubernetes/pull/116252
  reviewed: 2026-12-29
- id: static-pod-references
  platforms: [kubeadm, generic, rke2, k3s, kops, talos]
  minor: "1.34"
  node: {}
  severity: info
  message: >-
    the kubelet of 1.34 won't run a static pod that refers to a Secret, ConfigMap, claim or ServiceAccount, and the API
    doesn't show such pods
  remedy: If you have static pods of your own, make sure that `kubectl get pods` shows each of them.
  source: https://github.com/kubernetes/kubernetes/pull/131837
  reviewed: 2026-12-31
- id: device-driver-rbac
  minor: "1.36"
  objects:
  - {apiVersion: resource.k8s.io/v1, kind: DeviceClass, clusterScoped: true}
  together: true
  severity: warning
  message: from 1.36 a DRA driver needs further permissions to update the status of its claims
  remedy: Upgrade each driver to a release whose role has them, on the subresource resourceclaims/driver.
  source: https://github.com/kubernetes/kubernetes/pull/134947
  reviewed: 2026-12-31
- id: flex-volume
  platforms: [kubeadm]
  minor: "1.36"
  workload: {volume: flexVolume}
  severity: warning
  message: it uses a flexVolume, and kubeadm 1.36 no longer gives the controller manager those drivers, so one that attaches will fail
  remedy: Move to a CSI driver, or run a controller manager image of your own with the drivers' folder mounted.
  source: https://github.com/kubernetes/kubernetes/pull/136423
  reviewed: 2026-12-29
- id: external-ips
  minor: "1.36"
  objects:
  - apiVersion: v1
    kind: Service
    where: size(object.spec.?externalIPs.orValue([])) > 0
  together: true
  severity: info
  message: spec.externalIPs still works in 1.36, but is deprecated and will be turned off
  remedy: Plan a move to a Service of type LoadBalancer, or to the Gateway API.
  source: https://github.com/kubernetes/kubernetes/pull/137293
  reviewed: 2026-12-29
- id: selinux-mount
  minor: "1.37"
  node: {osImage: 'Red Hat|Fedora|Rocky|AlmaLinux|CentOS|Oracle Linux|Bottlerocket'}
  objects:
  - apiVersion: storage.k8s.io/v1
    kind: CSIDriver
    clusterScoped: true
    where: object.spec.?seLinuxMount.orValue(false)
  severity: warning
  message: >-
    1.37 mounts this driver's volumes with one SELinux label, so where SELinux is on, pods with different labels that
    share a volume won't start on one node
  remedy: >-
    Look for such pods in the kubelets' metric volume_manager_selinux_volume_context_mismatch_warnings_total, and give
    them securityContext.seLinuxChangePolicy Recursive.
  source: https://github.com/kubernetes/kubernetes/pull/139956
  reviewed: 2026-12-29
