# The minors whose changes the other files hold. A target that is not here, or is partial, gets a warning.
kubernetes:
- {minor: "1.24", source: "https://github.com/kubernetes/sig-release/tree/e8dfc805/releases/release-1.24", reviewed: 2026-12-29}
- {minor: "1.25", source: "https://github.com/kubernetes/sig-release/tree/e8dfc805/releases/release-1.25", reviewed: 2026-12-29}
- {minor: "1.26", source: "https://github.com/kubernetes/sig-release/tree/e8dfc805/releases/release-1.26", reviewed: 2026-12-29}
- {minor: "1.27", source: "https://github.com/kubernetes/sig-release/tree/e8dfc805/releases/release-1.27", reviewed: 2026-12-29}
- {minor: "1.28", source: "https://github.com/kubernetes/sig-release/tree/e8dfc805/releases/release-1.28", reviewed: 2026-12-29}
- {minor: "1.29", source: "https://github.com/kubernetes/sig-release/tree/e8dfc805/releases/release-1.29", reviewed: 2026-12-29}
- {minor: "1.30", source: "https://github.com/kubernetes/sig-release/tree/e8dfc805/releases/release-1.30", reviewed: 2026-12-29}
- {minor: "1.31", source: "https://github.com/kubernetes/sig-release/tree/e8dfc805/releases/release-1.31", reviewed: 2026-12-29}
- {minor: "1.32", source: "https://github.com/kubernetes/sig-release/tree/e8dfc805/releases/release-1.32", reviewed: 2026-12-29}
- {minor: "1.33", source: "https://github.com/kubernetes/sig-release/tree/e8dfc805/releases/release-1.33", reviewed: 2026-12-29}
- {minor: "1.34", source: "https://github.com/kubernetes/sig-release/tree/e8dfc805/releases/release-1.34", reviewed: 2026-12-29}
- {minor: "1.35", source: "https://github.com/kubernetes/sig-release/tree/e8dfc805/releases/release-1.35", reviewed: 2026-12-29}
- {minor: "1.36", source: "https://github.com/kubernetes/sig-release/tree/e8dfc805/releases/release-1.36", reviewed: 2026-12-29}
- {minor: "1.37", source: "https://github.com/kubernetes/sig-release/tree/e8dfc805/releases/release-1.37", reviewed: 2026-12-29}
- minor: "1.38"
  partial: only its first alpha and its planned removals were reviewed
  source: https://github.com/kubernetes/kubernetes/blob/master/CHANGELOG/CHANGELOG-1.38.md
  reviewed: 2026-12-25

# What each platform's upgrade does. One without a row keeps the node's runtime and system, and the user's flags.
platforms:
- platform: kubeadm
  kubeadm: true
  flags: both
  ownFlags: [insecure-port, port, pod-infra-container-image, experimental-initial-corrupt-check, experimental-watch-progress-notify-interval]
  fragileFlags:
  - admission-control-config-file
  - audit-policy-file
  - authentication-config
  - authentication-token-webhook-config-file
  - authorization-config
  - encryption-provider-config
  - oidc-issuer-url
  settingsIn: extraArgs in the ConfigMap kube-system/kubeadm-config
  source: https://kubernetes.io/docs/tasks/administer-cluster/kubeadm/kubeadm-reconfigure/
  reviewed: 2026-12-25
- platform: talos
  brings: [runtime, os]
  flags: both
  ownFlags: [cloud-provider, insecure-port, port]
  settingsIn: extraArgs in the machine configuration
  source: https://github.com/siderolabs/go-kubernetes/blob/0caf1f2/kubernetes/upgrade/checks.go
  reviewed: 2026-12-25
- platform: kops
  brings: [runtime]
  flags: both
  ownFlags: [cloud-provider, cloud-config, insecure-port, insecure-bind-address, logtostderr, alsologtostderr, log-file]
  settingsIn: the cluster's spec, with `kops edit cluster`
  source: Shakedown's model of the platform
  reviewed: 2026-12-29
- {platform: rke2, brings: [runtime], flags: node-args, source: "https://github.com/rancher/rke2-docs/tree/9477b7b1/docs/release-notes", reviewed: 2026-12-29}
- {platform: k3s, brings: [runtime], flags: node-args, source: Shakedown's model of the platform, reviewed: 2026-12-29}
- {platform: harvester, brings: [runtime, os], flags: platform, source: Shakedown's model of the platform, reviewed: 2026-12-29}
- {platform: openshift, brings: [runtime, os], flags: platform, source: Shakedown's model of the platform, reviewed: 2026-12-29}
- {platform: tkgi, brings: [runtime, os], flags: platform, source: Shakedown's model of the platform, reviewed: 2026-12-29}
- platform: eks
  brings: [runtime, os]
  flags: platform
  rollback: within 7 days of an upgrade in place
  source: https://docs.aws.amazon.com/eks/latest/userguide/rollback-cluster.html
  reviewed: 2026-12-31
- {platform: gke, brings: [runtime, os], flags: platform, source: "https://cloud.google.com/kubernetes-engine/docs/deprecations/migrate-containerd-2", reviewed: 2026-12-25}
- platform: aks
  brings: [runtime, os]
  flags: platform
  catchesUp: true
  source: https://learn.microsoft.com/azure/aks/upgrade-aks-cluster
  reviewed: 2026-12-31
