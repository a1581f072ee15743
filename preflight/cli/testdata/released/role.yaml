apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: released
rules:
- apiGroups:
  - ""
  resources:
  - limitranges
  - namespaces
  - nodes
  - persistentvolumeclaims
  - persistentvolumes
  - pods
  - replicationcontrollers
  - resourcequotas
  - services
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resourceNames:
  - admin-acks
  - admin-gates
  - cluster-autoscaler-status
  - coreos-bootimages
  - openshift-install
  resources:
  - configmaps
  verbs:
  - list
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  verbs:
  - list
  - watch
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - list
  - watch
- apiGroups:
  - apiregistration.k8s.io
  resources:
  - apiservices
  verbs:
  - list
  - watch
- apiGroups:
  - apiserver.openshift.io
  resources:
  - apirequestcounts
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  - replicasets
  - statefulsets
  verbs:
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - cronjobs
  - jobs
  verbs:
  - list
  - watch
- apiGroups:
  - certificates.k8s.io
  resources:
  - certificatesigningrequests
  verbs:
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters
  - machinedeployments
  - machines
  verbs:
  - list
  - watch
- apiGroups:
  - config.openshift.io
  resources:
  - clusteroperators
  - clusterversions
  - infrastructures
  verbs:
  - list
  - watch
- apiGroups:
  - controlplane.cluster.x-k8s.io
  resources:
  - kubeadmcontrolplanes
  verbs:
  - list
  - watch
- apiGroups:
  - harvesterhci.io
  resources:
  - addons
  - schedulevmbackups
  - settings
  - upgrades
  - versions
  - virtualmachinebackups
  verbs:
  - list
  - watch
- apiGroups:
  - infrastructure.cluster.x-k8s.io
  resources:
  - awsmachinetemplates
  - azuremachinetemplates
  - gcpmachinetemplates
  - metal3machinetemplates
  - openstackmachinetemplates
  - vspheremachinetemplates
  verbs:
  - list
  - watch
- apiGroups:
  - karpenter.k8s.aws
  resources:
  - ec2nodeclasses
  verbs:
  - list
  - watch
- apiGroups:
  - karpenter.sh
  resources:
  - nodepools
  verbs:
  - list
  - watch
- apiGroups:
  - kubevirt.io
  resources:
  - kubevirts
  - virtualmachineinstances
  - virtualmachines
  verbs:
  - list
  - watch
- apiGroups:
  - longhorn.io
  resources:
  - instancemanagers
  - nodes
  - replicas
  - settings
  - volumeattachments
  - volumes
  verbs:
  - list
  - watch
- apiGroups:
  - machine.openshift.io
  resources:
  - machines
  - machinesets
  verbs:
  - list
  - watch
- apiGroups:
  - machineconfiguration.openshift.io
  resources:
  - machineconfigpools
  - machineconfigs
  verbs:
  - list
  - watch
- apiGroups:
  - management.cattle.io
  resources:
  - managedcharts
  verbs:
  - list
  - watch
- apiGroups:
  - metal3.io
  resources:
  - provisionings
  verbs:
  - list
  - watch
- apiGroups:
  - operator.openshift.io
  resources:
  - machineconfigurations
  verbs:
  - list
  - watch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - list
  - watch
- apiGroups:
  - rke.cattle.io
  resources:
  - rkecontrolplanes
  verbs:
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - list
  - watch
- apiGroups:
  - storage.k8s.io
  resources:
  - csinodes
  - volumeattachments
  verbs:
  - list
  - watch
- apiGroups:
  - upgrade.cattle.io
  resources:
  - plans
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: released
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: released
subjects:
- kind: ServiceAccount
  name: released
  namespace: default
