description: No owner reference crosses a namespace
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - capture: cluster/shop
    path: metadata.uid
    as: cluster
  - capture: {kind: clusterclass, name: standard, namespace: catalog}
    path: metadata.uid
    as: class
  - expect: democlusters
    all: &controlled
      metadata:
        ownerReferences: [{kind: Cluster, uid: "${{ vars.cluster }}", controller: true, blockOwnerDeletion: true}]
  - expect: democontrolplanes
    all: *controlled
  - expect: demomachinetemplates
    all: &owned
      metadata:
        ownerReferences:
          $exact: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: shop, uid: "${{ vars.cluster }}"}]
  - expect: democonfigtemplates
    all: *owned
  - expect: machinedeployments
    all: *owned
  - expect: {kind: demomachinetemplates, namespace: catalog}
    all: &source
      metadata:
        ownerReferences:
          $exact: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, name: standard, uid: "${{ vars.class }}"}]
  - expect: {kind: democonfigtemplates, namespace: catalog}
    all: *source
  - expect: {kind: democlustertemplates, namespace: catalog}
    all: *source
  - expect: {kind: democontrolplanetemplates, namespace: catalog}
    all: *source
  - expect: cluster/shop
    match: {metadata: {ownerReferences: []}}
  - expect: {kind: clusterclass, name: standard, namespace: catalog}
    match: {metadata: {ownerReferences: []}}
