description: Within one item of a map list, each field has its own owner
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
      spec: {infrastructureRef: *own, availabilityGates: [{conditionType: A, polarity: Positive}]}
    manager: bob
  - expect: cluster/shop
    match: {spec: {availabilityGates: {$exact: [{conditionType: A, polarity: Positive}]}}}
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec: {infrastructureRef: *own, availabilityGates: [{conditionType: A, polarity: Negative}]}
    manager: alice
    rejected: {code: 409, message: 'availabilityGates[conditionType="A"].polarity'}
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec: {infrastructureRef: *own, availabilityGates: [{conditionType: A, polarity: Negative}]}
    manager: alice
    force: true
  - expect: cluster/shop
    match: {spec: {availabilityGates: {$exact: [{conditionType: A, polarity: Negative}]}}}
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec: {infrastructureRef: *own}
    manager: alice
  - expect: cluster/shop
    match: {spec: {availabilityGates: {$exact: [{conditionType: A}]}}}
