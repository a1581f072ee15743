# A budget that allows no eviction holds a drain, and preflight says so beforehand.
version: 1
name: a-budget-holds-a-drain
labels: [drain, budget]
cluster: {kind: {managers: 1, workers: 2}}
scope:
  namespaces: [demo]
setup:
  - manifests: {files: [manifests/web.yaml]}
watch:
  - name: web keeps a pod
    ready: {workload: demo/deployment/web}
steps:
  - id: budget
    create:
      objects:
        - apiVersion: policy/v1
          kind: PodDisruptionBudget
          metadata: {name: web}
          spec: {maxUnavailable: 0, selector: {matchLabels: {app: web}}}
  - expect: {preflight: {blocker: pdb-headroom, mentions: [demo/web]}}
  - id: drain
    drain: {hosting: demo/deployment/web, wait: false}
  - expect: {preflight: {finding: node-cordoned, mentions: [$drain.node]}}
  - wait: 3s
  - expect: {name: nothing was evicted, ready: {workload: demo/deployment/web, atLeast: 2}, within: 2s}
  - heal: {id: drain}
  - heal: {id: budget}
  - expect: {preflight: {verdict: go}}
