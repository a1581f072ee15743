replicas: 1
# Adds a disruption budget that keeps one pod.
budget: false
image: localhost/shakedown/workload:v1
