description: Two managers that apply the same atomic list share it
behaviour: list-types
tags: [core]
steps:
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec:
        infrastructureRef: &own {apiGroup: infrastructure.cluster.x-k8s.io, kind: DemoCluster, name: shop}
        clusterNetwork: {pods: {cidrBlocks: [10.1.0.0/16]}}
    manager: alice
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec: {infrastructureRef: *own, clusterNetwork: {pods: {cidrBlocks: [10.1.0.0/16]}}}
    manager: bob
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec: {infrastructureRef: *own}
    manager: alice
  - expect: cluster/shop
    match: {spec: {clusterNetwork: {pods: {cidrBlocks: {$exact: [10.1.0.0/16]}}}}}
