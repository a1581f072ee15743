# A worker freezes. Until its pod is taken out of the Service, about half of the requests hang.
version: 1
name: web-outlives-a-worker
labels: [node]
cluster: {kind: {managers: 1, workers: 2}}
scope:
  namespaces: [demo]
setup:
  - manifests: {files: [manifests/web.yaml]}
watch:
  - name: web answers
    http: {service: "demo/web:80", timeout: 1s}
    allow: {total: 60s}
steps:
  - id: frozen
    pause: {hosting: demo/deployment/web}
  - expect: {preflight: {finding: node-health, mentions: [$frozen.node]}}
  - expect: {name: web is whole on the other worker, ready: {workload: demo/deployment/web, atLeast: 2}}
  - heal: {id: frozen}
  - expect: {preflight: {verdict: go}}
