# This fails as it stands: with one replica and no budget, the shop is down while its node is drained.
version: 1
name: shop-survives-a-roll
cluster: {kind: {managers: 1, workers: 2}}
scope:
  namespaces: [shop]
setup:
  - helm: {chart: ./chart, namespace: shop, set: {replicas: 1, budget: false}}
watch:
  - name: the shop answers
    http: {service: "shop/web:80"}
steps:
  - roll: {drainWithin: 2m}
