description: Two tenants of one class each get their own objects, and one can leave
behaviour: cluster-templates
tags: [core]
namespaces: [catalog, other]
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      metadata: {name: shop, namespace: other}
      spec:
        topology:
          classRef: {name: standard, namespace: "${{ namespaces.catalog }}"}
          version: v1.34.0
          controlPlane: {replicas: 1}
          workers:
            machineDeployments:
              - {class: general, name: pool1, replicas: 0}
  - expect: {kind: cluster, name: shop, namespace: other}
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - expect: {kind: demomachinetemplates, namespace: other}
    count: 2
  - capture: demomachinetemplates
    path: metadata.uid
    each: true
    as: uids
  - delete: {kind: cluster, name: shop, namespace: other}
  - absent: {kind: demomachinetemplates, namespace: other}
  - expect: demomachinetemplates
    count: 2
    cel: objects.all(o, o.metadata.uid == vars.uids[o.metadata.name])
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
