# A manager is lost at some point of a real upgrade, and replaced before the upgrade goes on.
# The seed picks the point. `chaos run --sweep` tries all twenty.
version: 1
name: manager-lost-any-time
labels: [upgrade]
cluster: {kind: {version: 1.33.4, managers: 3, workers: 2}}
setup:
  - manifests: {files: [manifests/web.yaml], namespace: demo}
watch:
  - name: web answers
    http: {service: "demo/web:80", timeout: 3s}
    allow: {total: 2m, longest: 1m}
  - name: the API takes writes, and loses none
    writes: {namespace: demo}
    allow: {total: 3m, longest: 1m}
steps:
  - upgrade: {to: 1.34.3}
    during:
      at: any
      steps:
        - {id: lost, destroy: {role: manager}}
        - expect: {preflight: {blocker: etcd-quorum}}
        - heal: {id: lost}
