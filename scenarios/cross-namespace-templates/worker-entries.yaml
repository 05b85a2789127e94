description: A worker entry brings its deployment and two copies, and takes them away again
behaviour: cluster-templates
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
  - patch: cluster/shop
    json:
      - {op: add, path: /spec/topology/workers/machineDeployments/-, value: {class: general, name: pool2, replicas: 0}}
  - expect: machinedeployments
    count: 2
  - expect: demomachinetemplates
    count: 3
  - patch: cluster/shop
    json:
      - {op: remove, path: /spec/topology/workers/machineDeployments/0}
      - {op: replace, path: /spec/topology/workers/machineDeployments/0/replicas, value: 2}
  - expect: machinedeployments
    count: 1
    all: {metadata: {name: {$regex: ^shop-pool2-}}, spec: {replicas: 2}}
  - expect: democonfigtemplates
    count: 1
    all: {metadata: {name: {$regex: ^shop-pool2-}}}
  - absent: {kind: demomachinetemplates, labels: {topology.cluster.x-k8s.io/deployment-name: pool1}}
