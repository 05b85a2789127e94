description: Two managers each own their items of a map list
behaviour: list-types
tags: [core]
steps:
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec:
        infrastructureRef: &own {apiGroup: infrastructure.cluster.x-k8s.io, kind: DemoCluster, name: shop}
        availabilityGates: [{conditionType: A}]
    manager: alice
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec: {infrastructureRef: *own, availabilityGates: [{conditionType: B}]}
    manager: bob
  - expect: cluster/shop
    match: {spec: {availabilityGates: {$exact: [{conditionType: A}, {conditionType: B}]}}}
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec: {infrastructureRef: *own}
    manager: alice
  - expect: cluster/shop
    match: {spec: {availabilityGates: {$exact: [{conditionType: B}]}}}
