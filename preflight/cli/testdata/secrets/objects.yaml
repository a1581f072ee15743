# The test puts a secret for each SECRET, and podspec.yaml for each of its marks.
apiVersion: v1
kind: Node
metadata: {name: edge, annotations: {
  rke2.io/node-args: '["server","--token","SECRET","--kubelet-arg","key=SECRET","--etcd-arg=password=SECRET"]',
  rke2.io/node-env: '{"RKE2_TOKEN":"SECRET"}', k3s.io/node-args: SECRET}}
---
apiVersion: v1
kind: Pod
metadata:
  name: kube-apiserver-edge
  namespace: kube-system
spec: PODSPEC
status:
  phase: Pending
  message: SECRET
  containerStatuses: [{name: a, restartCount: 9, lastState: {terminated: {message: SECRET}}, state: {waiting: {message: SECRET}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: deployment-1
  namespace: vault
spec: {selector: {matchLabels: {a: b}}, template: {metadata: {annotations: {key: SECRET}}, spec: PODSPEC}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: replicaset-1
  namespace: vault
spec: {selector: {matchLabels: {a: b}}, template: {metadata: {annotations: {key: SECRET}}, spec: PODSPEC}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: statefulset-1
  namespace: vault
spec: {selector: {matchLabels: {a: b}}, template: {metadata: {annotations: {key: SECRET}}, spec: PODSPEC}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: daemonset-1
  namespace: vault
spec: {selector: {matchLabels: {a: b}}, template: {metadata: {annotations: {key: SECRET}}, spec: PODSPEC}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: job-1
  namespace: vault
spec: {template: {metadata: {annotations: {key: SECRET}}, spec: PODSPEC}}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: cronjob-1
  namespace: vault
spec: {jobTemplate: {metadata: {annotations: {key: SECRET}}, spec: {template: {metadata: {annotations: {key: SECRET}}, spec: PODSPEC}}}}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata:
  name: revision-1
  namespace: vault
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: statefulset-1, controller: true}]
data: {spec: {template: {metadata: {annotations: {key: SECRET}}, spec: PODSPEC}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: hpa-1
  namespace: vault
spec: {metrics: [{type: External, external: {metric: {name: SECRET}}}]}
status: {conditions: [{type: ScalingActive, status: "False", message: SECRET}]}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: account-1
  namespace: vault
secrets: [{name: SECRET}]
---
apiVersion: v1
kind: Namespace
metadata:
  name: vault
spec: {}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kubeadm-config
  namespace: kube-system
data:
  other: SECRET
  ClusterConfiguration: |
    apiVersion: kubeadm.k8s.io/v1beta4
    apiServer: {extraArgs: [{name: oidc-client-secret, value: SECRET}], extraEnvs: [{name: A, value: SECRET}]}
    etcd: {local: {extraArgs: {initial-cluster-token: SECRET}}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kubelet-config
  namespace: kube-system
data: {kubelet: "staticPodURLHeader: {Authorization: [SECRET]}"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kube-proxy
  namespace: kube-system
data: {config.conf: "featureGates: [SECRET", kubeconfig.conf: "token: SECRET"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-config-v1
  namespace: kube-system
data: {install-config: "pullSecret: SECRET"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-autoscaler-status
  namespace: kube-system
data: {other: SECRET}
---
apiVersion: v1
kind: Event
metadata:
  name: event-1
  namespace: default
reason: CgroupV1
message: SECRET
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: class-1
parameters: {restuserkey: SECRET}
mountOptions: [password=SECRET]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: driver-1
spec: {tokenRequests: [{audience: SECRET}]}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: volume-1
spec: {mountOptions: [password=SECRET], flexVolume: {driver: d, options: {password: SECRET}}}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: devices-1
spec: {config: [{opaque: {driver: d, parameters: {licence: SECRET}}}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: claims-1
  namespace: vault
spec: {spec: {devices: {config: [{opaque: {driver: d, parameters: {licence: SECRET}}}]}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: policy-1
spec: {auditAnnotations: [{key: a, valueExpression: SECRET}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: webhook-1
webhooks: [{name: a, clientConfig: {url: "https://user:SECRET@example.test/SECRET"}}]
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata:
  name: managers-1
  namespace: vault
spec:
  kubeadmConfigSpec:
    clusterConfiguration: {apiServer: {extraArgs: {oidc-client-secret: SECRET}}}
    joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {token: SECRET}}, discovery: {bootstrapToken: {token: SECRET}}}
    files: [{path: /etc/key, content: SECRET}]
    preKubeadmCommands: [login SECRET]
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata:
  name: workers-1
  namespace: vault
spec:
  template:
    spec:
      clusterConfiguration: {apiServer: {extraArgs: {oidc-client-secret: SECRET}}}
      joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {token: SECRET}}, discovery: {bootstrapToken: {token: SECRET}}}
      files: [{path: /etc/key, content: SECRET}]
      preKubeadmCommands: [login SECRET]
---
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata:
  name: plan-1
  namespace: vault
spec:
  channel: "https://user:SECRET@example.test/stable"
  prepare: {image: a, args: [SECRET]}
  upgrade: {image: a, args: [SECRET], envs: [{name: A, value: SECRET}]}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: pool-1
spec: {template: {metadata: {annotations: {key: SECRET}}, spec: {}}}
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: claim-1
spec: {kubelet: {key: SECRET}}
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: nodeclass-1
spec: {userData: SECRET}
