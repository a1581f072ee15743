{apiVersion: v1, kind: Node, metadata: {name: a}}
---
{apiVersion: v1, kind: Node, metadata: {name: b}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: scratch}
provisioner: disk.csi.example
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: Pod
metadata: {namespace: shop, name: scratch}
spec:
  containers: [{name: main, image: "scratch:1"}]
  volumes:
  - name: work
    ephemeral:
      volumeClaimTemplate:
        spec: {storageClassName: scratch, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {namespace: shop, name: uploads}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {namespace: shop, name: first, finalizers: [shakedown.test/keep]}
spec:
  nodeName: a
  containers: [{name: main, image: "web:1"}]
  volumes: [{name: uploads, persistentVolumeClaim: {claimName: uploads}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata: {namespace: shop, name: second, annotations: {shakedown.test/behaviour: attaches}}
spec:
  nodeName: b
  containers: [{name: main, image: "web:1"}]
  volumes: [{name: uploads, persistentVolumeClaim: {claimName: uploads}}]
