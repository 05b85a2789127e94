description: A copy that is edited by hand is replaced
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - capture: {kind: demomachinetemplates, labels: {topology.cluster.x-k8s.io/deployment-name: pool1}}
    path: metadata.name
    as: old
  - patch: demomachinetemplate/${{ vars.old }}
    merge: {spec: {template: {spec: {size: huge}}}}
  - name: templates need not be watched, so touch the Cluster
    patch: cluster/shop
    merge: {metadata: {annotations: {example.test/touched: "true"}}}
  - expect: {kind: demomachinetemplates, labels: {topology.cluster.x-k8s.io/deployment-name: pool1}}
    count: 1
    all: {spec: {template: {spec: {size: small}}}}
    cel: objects[0].metadata.name != vars.old
  - capture: {kind: demomachinetemplates, labels: {topology.cluster.x-k8s.io/deployment-name: pool1}}
    path: metadata.name
    as: new
  - expect: machinedeployments
    all: {spec: {template: {spec: {infrastructureRef: {name: "${{ vars.new }}"}}}}}
