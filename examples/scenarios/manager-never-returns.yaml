# The last manager is drained for its turn, and never comes back. The upgrade must finish on the other two.
version: 1
name: manager-never-returns
labels: [upgrade]
cluster: {kind: {version: 1.33.4, managers: 3, workers: 1}}
steps:
  - id: turn
    upgrade: {to: 1.34.3}
    during:
      at: {node: 3, phase: drained}
      steps:
        - destroy: {node: $turn.node}
        - expect: {preflight: {blocker: etcd-quorum}}
