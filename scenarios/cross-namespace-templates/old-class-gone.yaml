description: A Cluster cannot move away from a class that cannot be read
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
steps:
  - apply: fixtures/local-class.yaml
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec:
        topology:
          classRef: {name: standard, namespace: "${{ namespaces.catalog }}"}
          version: v1.34.0
  - patch: cluster/shop
    merge: {spec: {topology: {classRef: {namespace: null}}}}
    rejected: {code: 422, message: could not be retrieved}
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "False", reason: ReconcileFailed}]}}
