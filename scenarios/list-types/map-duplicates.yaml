description: A map list refuses two items with one key
behaviour: list-types
tags: [core]
steps:
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec:
        infrastructureRef: &own {apiGroup: infrastructure.cluster.x-k8s.io, kind: DemoCluster, name: shop}
        availabilityGates: [{conditionType: A}, {conditionType: A}]
    manager: alice
    rejected: {code: 500, message: duplicate entries}
  - create:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec: {infrastructureRef: *own, availabilityGates: [{conditionType: A}, {conditionType: A}]}
    rejected: {code: 422, message: Duplicate value}
  - absent: clusters
