web:
  replicas: 2
  cpu: 100m
  minAvailable: 1
  # Where set, an autoscaler owns the replicas.
  minReplicas: null
db:
  replicas: 2
  tag: "1"
agent:
  nodeSelector: {}
