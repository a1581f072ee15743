# Documented traps of a release or a path.
issues:
- id: kubelet-before-api-servers
  platforms: [kubeadm]
  minor: "1.31"
  minManagers: 2
  severity: warning
  message: >-
    a kubelet of 1.31 can't list Services from an API server of 1.30, so one that is upgraded before the other managers'
    API servers may start no pods
  remedy: Run `kubeadm upgrade` on every manager first, and only then upgrade their kubelets.
  source: https://github.com/kubernetes/kubernetes/issues/127316
  reviewed: 2026-12-25
- &healthCheckJob
  id: no-node-for-health-check
  platforms: [kubeadm]
  to: "1.30.0"
  allCordoned: true
  severity: blocker
  message: kubeadm of this version waits for a health-check Job, and every node is cordoned, so `kubeadm upgrade apply` will fail
  remedy: Choose a later patch, or uncordon a node until `kubeadm upgrade apply` has run, or pass --ignore-preflight-errors=CreateJob.
  source: https://github.com/kubernetes/kubeadm/issues/3050
  reviewed: 2026-12-29
- <<: *healthCheckJob
  to: "1.30.1"
  severity: warning
- id: etcd-patch-first
  platforms: [kubeadm]
  minor: "1.34"
  workload: {image: '(^|/)etcd:', versions: ">=3.5.0 <3.5.26", namespace: ^kube-system$}
  severity: warning
  message: >-
    1.34 brings etcd 3.6, and from a version before 3.5.26 that step can fail or bring removed members back, which costs
    the quorum
  remedy: >-
    Take a snapshot of etcd. Then bring every member to the latest 3.5 first, with a later patch of the running
    Kubernetes minor or with etcd.local.imageTag in kubeadm-config, which must come out again afterwards.
  source: &etcdGuides https://github.com/etcd-io/website/tree/82459793/content/en/docs/v3.7/upgrades
  reviewed: 2026-12-25
- id: etcd-patch-first
  platforms: [kubeadm]
  minor: "1.37"
  workload: {image: '(^|/)etcd:', versions: ">=3.5.0 <3.6.11", namespace: ^kube-system$}
  severity: warning
  message: 1.37 brings etcd 3.7, whose upgrade guide asks for 3.6.11 or later on every member first
  remedy: Take a snapshot of etcd. Then bring every member to the latest 3.6 first, with a later patch of the running Kubernetes minor.
  source: *etcdGuides
  reviewed: 2026-12-25

# Each bound is the newest CoreDNS that kubeadm of these versions is known to install.
- &coreDNSAhead
  id: coredns-ahead
  platforms: [kubeadm]
  to: "<1.33.0"
  workload: {image: &coreDNS '(^|/)coredns:', versions: ">1.11.4", namespace: ^kube-system$}
  severity: warning
  message: >-
    its CoreDNS is newer than the one that the target's kubeadm installs, so `kubeadm upgrade apply` will stop at its
    check CoreDNSMigration
  remedy: >-
    Compare with `kubeadm config images list` of the target. To keep your CoreDNS, pass
    --ignore-preflight-errors=CoreDNSMigration,CoreDNSUnsupportedPlugins, and from 1.32 --skip-phases=addon/coredns.
  source: &coreDNSChecks https://github.com/kubernetes/kubernetes/blob/05f9e500/cmd/kubeadm/app/phases/upgrade/preflight.go, and a run of v1.34.3
  reviewed: 2026-12-31
- <<: *coreDNSAhead
  to: "1.33.x"
  workload: {image: *coreDNS, versions: ">1.12.0", namespace: ^kube-system$}
- <<: *coreDNSAhead
  to: "1.34.x"
  workload: {image: *coreDNS, versions: ">1.12.1", namespace: ^kube-system$}
- <<: *coreDNSAhead
  to: ">=1.35.0 <1.37.0"
  workload: {image: *coreDNS, versions: ">1.14.2", namespace: ^kube-system$}
- <<: *coreDNSAhead
  to: "1.37.x"
  workload: {image: *coreDNS, versions: ">1.14.6", namespace: ^kube-system$}
- id: corefile-plugins
  platforms: [kubeadm]
  objects:
  - apiVersion: v1
    kind: ConfigMap
    namespace: kube-system
    name: coredns
    where: >-
      object.?data.Corefile.orValue("").matches('(?m)^[ \\t]+(acl|any|auto|bind|bufsize|debug|dnstap|etcd|file|grpc|header|metadata|minimal|secondary|template|view|whoami)(\\s|$)')
  severity: warning
  message: >-
    its Corefile has a plugin that kubeadm can't migrate, so if the target brings another CoreDNS, `kubeadm upgrade
    apply` will stop at its check CoreDNSUnsupportedPlugins
  remedy: >-
    Make sure that the new CoreDNS takes the plugin as it is written, and pass
    --ignore-preflight-errors=CoreDNSUnsupportedPlugins.
  source: *coreDNSChecks
  reviewed: 2026-12-31

- id: kube-proxy-selector
  platforms: [talos]
  objects:
  - apiVersion: apps/v1
    kind: DaemonSet
    namespace: kube-system
    name: kube-proxy
    where: '!has(object.spec.selector.matchLabels) || !("tier" in object.spec.selector.matchLabels)'
  severity: warning
  message: >-
    its selector is not the one that Talos writes and can't be changed, so `talosctl upgrade-k8s` will stop at it, unless
    the machine configuration turns kube-proxy off
  remedy: Delete the DaemonSet just before the upgrade, which then makes it anew. Changes to Services don't reach the nodes in between.
  source: https://github.com/siderolabs/talos/issues/11973
  reviewed: 2026-12-25
- id: cordon-times-out
  platforms: [talos]
  node: {osImage: 'Talos \(v1\.9\.2\)'}
  severity: warning
  message: on some nodes of Talos v1.9.2 the cordon step of `talosctl upgrade` times out, and the upgrade stops there
  remedy: Upgrade one worker first to see whether your nodes are affected. If they are, drain each with kubectl beforehand.
  source: https://github.com/siderolabs/talos/issues/10258
  reviewed: 2026-12-25

- id: bootstrap-marker
  platforms: [openshift]
  from: "<4.16.0"
  to: ">=4.16.0"
  objects:
  - {apiVersion: v1, kind: ConfigMap, namespace: kube-system, name: bootstrap, absent: true}
  # Every install leaves this one, so it shows that the namespace's ConfigMaps were read.
  - {apiVersion: v1, kind: ConfigMap, namespace: kube-system, name: cluster-config-v1}
  severity: warning
  message: the install never marked its bootstrap as complete, and the API server operators of 4.16 wait for that mark, so the update will hang
  remedy: >-
    If the bootstrap machine is long gone, write the mark with
    `oc -n kube-system create configmap bootstrap --from-literal=status=complete`.
  source: https://github.com/okd-project/okd/issues/2036
  reviewed: 2026-12-25

- id: hardened-profile
  platforms: [rke2]
  minor: "1.25"
  objects:
  - {apiVersion: policy/v1beta1, kind: PodSecurityPolicy, clusterScoped: true, name: global-restricted-psp}
  severity: warning
  message: this cluster seems to run a CIS profile, which needs steps by hand on the way to 1.25
  remedy: >-
    Set profile to cis-1.23 on every node without restarting RKE2, and label the namespace of the
    system-upgrade-controller as privileged for Pod Security.
  source: https://github.com/rancher/rke2-docs/blob/9477b7b1/docs/known_issues.md
  reviewed: 2026-12-29
- id: bundled-ingress-nginx
  platforms: [rke2]
  minor: "1.37"
  workload: &bundledNginx {image: 'rancher/nginx-ingress-controller', namespace: ^kube-system$}
  severity: warning
  message: RKE2 has announced that its community releases drop the ingress-nginx chart in 1.37
  remedy: Move to Traefik, which RKE2 ships in its place, before the upgrade.
  source: &rke2Notes https://github.com/rancher/rke2-docs/tree/9477b7b1/docs/release-notes
  reviewed: 2026-12-29
- id: bundled-ingress-nginx
  platforms: [rke2]
  minor: "1.36"
  workload: *bundledNginx
  severity: info
  message: from 1.36 RKE2's core image archive holds Traefik in place of ingress-nginx, which gets no more updates
  remedy: Without access to a registry, also load the archive rke2-images-ingress-nginx on every node before the upgrade.
  source: *rke2Notes
  reviewed: 2026-12-29
