description: A Cluster may come before its class, and is built once that appears
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
steps:
  - apply: ../fixtures/shop.yaml
    warns: {$regex: "${{ namespaces.catalog }}/standard.*does not exist"}
  - expect: cluster/shop
    match:
      status:
        conditions:
          - type: TopologyReconciled
            status: "False"
            reason: ReconcileFailed
            message: {$regex: "${{ namespaces.catalog }}/standard"}
  - absent: democlusters
  - name: until then it cannot be updated
    patch: cluster/shop
    merge: {metadata: {labels: {team: a}}}
    rejected: {code: 422, message: {$regex: 'spec\.topology\.class.*not found'}}
  - apply: ../fixtures/catalog.yaml
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - expect: machinedeployments
    count: 1
