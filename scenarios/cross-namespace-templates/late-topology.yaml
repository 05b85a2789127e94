description: A topology cannot be added to an existing Cluster
behaviour: cluster-templates
tags: [core]
steps:
  - apply: fixtures/local-class.yaml
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: DemoCluster, name: shop}}
  - patch: cluster/shop
    merge: {spec: {topology: {classRef: {name: standard}, version: v1.34.0}}}
    rejected: {code: 422, message: spec.topology.class}
  - absent: democlusters
