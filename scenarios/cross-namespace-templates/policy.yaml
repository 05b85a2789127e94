description: An admission policy restricts the namespaces that classes may come from
behaviour: cluster-templates
tags: [core]
namespaces: [catalog, mirror]
steps:
  - apply: [../fixtures/catalog.yaml, fixtures/mirror.yaml, fixtures/local-class.yaml]
  - apply: fixtures/policy.yaml
  - create:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: unlisted}
      spec:
        topology:
          classRef: {name: standard, namespace: "${{ namespaces.mirror }}"}
          version: v1.34.0
    rejected: &denied {code: 422, message: classes may not be used from that namespace}
  - apply: ../fixtures/shop.yaml
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - patch: cluster/shop
    merge: {spec: {topology: {classRef: {namespace: "${{ namespaces.mirror }}"}}}}
    rejected: *denied
  - create:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: omitted}
      spec:
        topology:
          classRef: {name: standard}
          version: v1.34.0
  - create:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: spelled-out}
      spec:
        topology:
          classRef: {name: standard, namespace: "${{ namespace }}"}
          version: v1.34.0
  - create:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: plain}
      spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: DemoCluster, name: plain}}
  - expect: democlusters
    count: 3
