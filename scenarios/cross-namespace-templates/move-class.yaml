description: A Cluster may move to a compatible class elsewhere, and only the copies that differ rotate
behaviour: cluster-templates
tags: [core]
namespaces: [catalog, mirror]
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - capture: {kind: demomachinetemplates, labels: {topology.cluster.x-k8s.io/deployment-name: pool1}}
    path: metadata.name
    as: old
  - capture: democonfigtemplates
    path: metadata.uid
    as: bootstrap
  - apply: fixtures/mirror.yaml
  - patch: cluster/shop
    merge: {spec: {topology: {classRef: {namespace: "${{ namespaces.mirror }}"}}}}
  - expect: {kind: demomachinetemplates, labels: {topology.cluster.x-k8s.io/deployment-name: pool1}}
    count: 1
    all: {spec: {template: {spec: {size: medium}}}}
    cel: objects[0].metadata.name != vars.old
  - capture: {kind: demomachinetemplates, labels: {topology.cluster.x-k8s.io/deployment-name: pool1}}
    path: metadata.name
    as: new
  - expect: machinedeployments
    all: {spec: {template: {spec: {infrastructureRef: {name: "${{ vars.new }}"}}}}}
  - expect: democonfigtemplates
    all: {metadata: {uid: "${{ vars.bootstrap }}"}}
  - name: the first class is free now
    delete: {kind: clusterclass, name: standard, namespace: catalog}
