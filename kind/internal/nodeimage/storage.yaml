# The default StorageClass of an offline cluster, and its provisioner. A volume is a folder on the node of its first pod.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: standard
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: rancher.io/local-path
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: Namespace
metadata: {name: local-path-storage}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: local-path-storage, name: provisioner}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: local-path-provisioner}
rules:
  - {apiGroups: [""], resources: [nodes, persistentvolumeclaims, configmaps, pods/log], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [persistentvolumes, pods, events], verbs: [get, list, watch, create, patch, update, delete]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: local-path-provisioner}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: local-path-provisioner}
subjects: [{kind: ServiceAccount, namespace: local-path-storage, name: provisioner}]
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: local-path-storage, name: local-path-config}
data:
  config.json: '{"nodePathMap": [{"node": "DEFAULT_PATH_FOR_NON_LISTED_NODES", "paths": ["/var/local-path-provisioner"]}]}'
  setup: mkdir -m 0777 -p "$VOL_DIR"
  teardown: rm -rf "$VOL_DIR"
  helperPod.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {name: helper}
    spec:
      containers: [{name: helper, image: "localhost/shakedown/storage:v1", imagePullPolicy: Never}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: local-path-storage, name: local-path-provisioner}
spec:
  selector: {matchLabels: {app: local-path-provisioner}}
  template:
    metadata: {labels: {app: local-path-provisioner}}
    spec:
      serviceAccountName: provisioner
      terminationGracePeriodSeconds: 1
      tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
      containers:
        - name: provisioner
          image: localhost/shakedown/storage:v1
          imagePullPolicy: Never
          args: [start, --service-account-name=provisioner, --helper-image=localhost/shakedown/storage:v1]
          env: [{name: POD_NAMESPACE, value: local-path-storage}]
