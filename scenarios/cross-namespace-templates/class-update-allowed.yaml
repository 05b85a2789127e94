description: A class may change its bootstrap kind, and lose a worker class that nobody uses
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
steps:
  - apply: ../fixtures/catalog.yaml
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop}
      spec:
        topology:
          classRef: {name: standard, namespace: "${{ namespaces.catalog }}"}
          version: v1.34.0
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - patch: {kind: clusterclass, name: standard, namespace: catalog}
    json:
      - {op: replace, path: /spec/workers/machineDeployments/0/bootstrap/templateRef/kind, value: OtherConfigTemplate}
  - patch: {kind: clusterclass, name: standard, namespace: catalog}
    json:
      - {op: remove, path: /spec/workers}
  - expect: {kind: clusterclass, name: standard, namespace: catalog}
    cel: object.status.observedGeneration == object.metadata.generation
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
