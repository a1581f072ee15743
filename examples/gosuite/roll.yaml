version: 1
name: the-shop-survives-a-roll
labels: [shop, drain]
scope:
  namespaces: [shop]
watch:
  - name: one pod stays Ready
    ready: {workload: shop/deployment/web}
steps:
  - roll: {drainWithin: 2m}
