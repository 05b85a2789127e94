description: A merge patch replaces even a map list
behaviour: list-types
tags: [core]
steps:
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec:
        infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: DemoCluster, name: shop}
        availabilityGates: [{conditionType: A}]
    manager: alice
  - patch: cluster/shop
    merge: {spec: {availabilityGates: [{conditionType: B}]}}
  - expect: cluster/shop
    match: {spec: {availabilityGates: {$exact: [{conditionType: B}]}}}
