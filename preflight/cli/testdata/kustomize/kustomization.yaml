namespace: shop
resources: [cart.yaml]
replicas:
  - {name: cart, count: 2}
