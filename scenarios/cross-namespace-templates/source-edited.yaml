description: An edit to a source template rotates its copies at once
behaviour: cluster-templates
tags: [extended]
namespaces: [catalog]
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - capture: {kind: demomachinetemplates, labels: {topology.cluster.x-k8s.io/deployment-name: pool1}}
    path: metadata.name
    as: old
  - patch: {kind: demomachinetemplate, name: worker-vm, namespace: catalog}
    merge: {spec: {template: {spec: {size: huge}}}}
  - expect: {kind: demomachinetemplates, labels: {topology.cluster.x-k8s.io/deployment-name: pool1}}
    count: 1
    all: {spec: {template: {spec: {size: huge}}}}
    cel: objects[0].metadata.name != vars.old
  - capture: {kind: demomachinetemplates, labels: {topology.cluster.x-k8s.io/deployment-name: pool1}}
    path: metadata.name
    as: new
  - expect: machinedeployments
    all: {spec: {template: {spec: {infrastructureRef: {name: "${{ vars.new }}"}}}}}
