# Two replicas under a budget stay up while each worker is drained in turn.
version: 1
name: web-survives-a-roll
labels: [drain]
cluster: {kind: {managers: 1, workers: 2}}
scope:
  namespaces: [demo]
setup:
  - manifests: {files: [manifests/web.yaml, manifests/budget.yaml]}
watch:
  - name: web keeps a pod
    ready: {workload: demo/deployment/web}
    abortAfter: 30s
  - name: the API takes writes
    writes: {}
    allow: {total: 10s}
steps:
  - roll: {drainWithin: 2m}
  - expect: {name: web is whole, ready: {workload: demo/deployment/web, atLeast: 2}}
