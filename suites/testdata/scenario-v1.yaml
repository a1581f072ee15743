# Every kind of watch and step of version 1. Each later build must read it.
version: 1
name: sample
description: Nothing runs it.
labels: [nightly]
cluster: {kind: {version: 1.34.3, managers: 3, workers: 2}}
scope: {namespaces: [shop], nodes: kubernetes.io/os, maxUnavailable: 2}
preflight: {config: preflight.yaml}
monitoring:
  prometheus: http://127.0.0.1:9090
  alertmanager: http://127.0.0.1:9093
  receiver: 127.0.0.1:9758
  watchdog: Watchdog
  tokenFile: token
  rules: [rules.yaml]
  scrape: ["shop/web:metrics"]
  speed: 30
timeout: 2h
setup:
  - helm: {chart: ./chart, namespace: shop, release: shop, values: [values.yaml], set: {replicas: 2}}
  - manifests: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: sample}}]}
watch:
  - name: a URL
    http: {url: "https://shop.example/", method: POST, body: "{}", headers: {Accept: text/plain}, status: [200, 204]}
    allow: {total: 5s, longest: 2s}
    abortAfter: 30s
  - name: a Service
    http: {service: "shop/web:80", path: /healthz, headerFiles: {X-Key: key}, status: 200, contains: ok, timeout: 1s}
  - {name: pods, ready: {workload: shop/statefulset/db, atLeast: 2}}
  - {name: a query, promql: {query: "shop:error_ratio", below: 0.01, allowEmpty: true}}
  - {name: alerts, alerts: {silent: 'severity="critical"'}}
  - {name: writes, writes: {namespace: shop}}
  - {name: a command, run: [./check.sh], every: 5s, timeout: 20s, goodWithin: 1m}
steps:
  - roll: {pool: general, atOnce: 2, drainWithin: 10m, outFor: 30s, readyWithin: 5m}
  - {id: zone, drain: {zone: any, count: 2, pods: app=web, wait: false, persistent: true}}
  - heal: {id: zone}
  - cordon: {nodes: pool=general, hosting: shop/deployment/web}
  - pause: {role: manager}
  - partition: {node: $zone.node}
  - heal: {}
  - {id: lost, destroy: {role: manager}}
  - expect: {preflight: {blocker: etcd-quorum, mentions: [$lost.node]}}
  - expect: {alert: ManagerDown, for: lost, labels: {node: $lost.node}, firesWithin: 20m, resolvesWithin: 5m, allow: [Other]}
  - boot: {version: 1.29.4}
  - create: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: fault}}]}
  - patch: {apiVersion: apps/v1, kind: Deployment, name: web, merge: {spec: {replicas: 0}}}
  - chaosMesh: {kind: PodChaos, spec: {action: pod-kill, mode: one, selector: {labelSelectors: {app: web}}}}
  - command: {name: fail over, run: [./failover.sh], undo: [./failback.sh], confirm: [./is-over.sh]}
  - wait: 1m
  - expect: {name: orders still work, run: [./smoke.sh], within: 2m}
