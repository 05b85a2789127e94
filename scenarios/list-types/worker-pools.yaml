description: Two teams each add a worker pool to one Cluster, and both are built
behaviour: list-types
tags: [core]
namespaces: [catalog]
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - capture: democontrolplanes
    path: metadata.name
    as: controlPlane
  - name: new workers may wait for a provisioned control plane
    patch: democontrolplane/${{ vars.controlPlane }}
    subresource: status
    merge: {status: {version: v1.34.0}}
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec: {topology: {workers: {machineDeployments: [{class: general, name: pool2, replicas: 0}]}}}
    manager: data-team
  - expect: machinedeployments
    count: 2
  - name: the first manager applies its part again
    apply: ../fixtures/shop.yaml
  - expect: cluster/shop
    match: {spec: {topology: {workers: {machineDeployments: [{name: pool1}, {name: pool2}]}}}}
  - name: the second drops its pool
    apply: {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: shop}}
    manager: data-team
  - expect: machinedeployments
    count: 1
    all: {metadata: {name: {$regex: ^shop-pool1-}}}
