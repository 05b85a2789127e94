description: A Cluster takes down its workers, then its control plane, then its infrastructure
behaviour: cluster-templates
tags: [core]
namespaces: [catalog]
steps:
  - apply: [../fixtures/catalog.yaml, ../fixtures/shop.yaml]
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "True", reason: ReconcileSucceeded}]}}
  - expect: cluster/shop
    match: {metadata: {finalizers: [cluster.cluster.x-k8s.io]}}
  - capture: machinedeployments
    path: metadata.name
    as: workers
  - capture: democontrolplanes
    path: metadata.name
    as: controlPlane
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: MachineDeployment
      metadata: {name: "${{ vars.workers }}", finalizers: [example.test/hold]}
    manager: holder
  - apply:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta2
      kind: DemoControlPlane
      metadata: {name: "${{ vars.controlPlane }}", finalizers: [example.test/hold]}
    manager: holder
  - delete: cluster/shop
    wait: false
  - expect: cluster/shop
    match: {status: {conditions: [{type: TopologyReconciled, status: "False", reason: Deleting}]}}
  - expect: machinedeployments
    all: &going {metadata: {deletionTimestamp: {$present: true}}}
  - expect: democontrolplanes
    all: &untouched {metadata: {deletionTimestamp: {$absent: true}}}
  - apply:
      apiVersion: cluster.x-k8s.io/v1beta2
      kind: MachineDeployment
      metadata: {name: "${{ vars.workers }}"}
    manager: holder
  - expect: democontrolplanes
    all: *going
  - expect: democlusters
    all: *untouched
  - apply:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta2
      kind: DemoControlPlane
      metadata: {name: "${{ vars.controlPlane }}"}
    manager: holder
  - absent: cluster/shop
  - absent: democlusters
  - absent: demomachinetemplates
  - absent: democonfigtemplates
  - name: the class keeps its templates
    expect: {kind: demomachinetemplates, namespace: catalog}
    names: [cp-vm, worker-vm]
