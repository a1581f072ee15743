# The shop's own alert must page once when the shop has no pod, and resolve when it is back.
version: 1
name: shop-pages-when-it-is-down
cluster: {kind: {managers: 1, workers: 2}}
scope:
  namespaces: [shop]
monitoring: {rules: [alerts/rules.yaml], speed: 30}
setup:
  - helm: {chart: ./chart, namespace: shop}
steps:
  - patch: {apiVersion: apps/v1, kind: Deployment, name: web, merge: {spec: {replicas: 0}}}
  - expect: {alert: ShopDown, labels: {deployment: web}, firesWithin: 10m, resolvesWithin: 10m}
