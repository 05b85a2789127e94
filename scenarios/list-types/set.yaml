description: Each value of a set has its own owners
behaviour: list-types
tags: [core]
# The CRDs have no set of their own, but every object's finalizers are one.
steps:
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop, finalizers: [example.test/a, example.test/both]}
      spec:
        infrastructureRef: &own {apiGroup: infrastructure.cluster.x-k8s.io, kind: DemoCluster, name: shop}
    manager: alice
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop, finalizers: [example.test/both, example.test/b]}
      spec: {infrastructureRef: *own}
    manager: bob
  - expect: cluster/shop
    cel: >-
      object.metadata.finalizers.filter(f, f.startsWith("example.test/"))
        == ["example.test/a", "example.test/both", "example.test/b"]
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec: {infrastructureRef: *own}
    manager: alice
  - expect: cluster/shop
    cel: >-
      object.metadata.finalizers.filter(f, f.startsWith("example.test/"))
        == ["example.test/both", "example.test/b"]
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec: {infrastructureRef: *own}
    manager: bob
