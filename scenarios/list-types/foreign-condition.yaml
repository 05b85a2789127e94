description: The controller leaves another manager's condition alone when it changes its own
behaviour: list-types
tags: [core]
namespaces: [catalog]
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      status:
        conditions:
          - {type: BackedUp, status: "True", reason: Done, message: "", lastTransitionTime: "2025-01-01T00:00:00Z"}
    subresource: status
    manager: backup
  - patch: cluster/shop
    merge: {spec: {paused: true}}
  - expect: cluster/shop
    match:
      status:
        conditions:
          - {type: TopologyReconciled, reason: Paused}
          - {type: BackedUp, status: "True"}
  - patch: cluster/shop
    merge: {spec: {paused: false}}
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
