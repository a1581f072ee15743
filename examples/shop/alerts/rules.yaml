groups:
- name: shop
  rules:
  - alert: ShopDown
    expr: kube_deployment_status_replicas_available{namespace="shop", deployment="web"} == 0
    for: 5m
    labels: {severity: critical}
